import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.integrate import quad
from scipy.stats import chi2, multivariate_normal, norm

import bayesrule as br


def two(first, second, prior=0.5):
    return br.Problem({"a": (prior, first), "b": (1 - prior, second)})


def gaussian(mean, variances, mixing=None):
    mixing = np.eye(len(mean)) if mixing is None else mixing
    return multivariate_normal(mixing @ mean, mixing * variances @ mixing.T, allow_singular=True)


@pytest.mark.parametrize("size", [2, 3, 50])
@pytest.mark.parametrize("variance", [1.0001, 4, 1e4, 1e10])
@pytest.mark.parametrize("prior", [0.5, 0.9])
def test_equal_means(size, variance, prior):
    radius = (size * np.log(variance) + 2 * np.log(prior / (1 - prior))) / (1 - 1 / variance)
    expected = prior * chi2.sf(radius, size) + (1 - prior) * chi2.cdf(radius / variance, size)
    problem = two(gaussian(np.zeros(size), 1), gaussian(np.zeros(size), variance), prior)
    assert problem.error() == approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("distance", [1e-9, 1, 30, 70])
@pytest.mark.parametrize("wobble", [0, 1e-15])
def test_equal_covariances(distance, wobble):
    mixing = np.random.default_rng(0).normal(size=(3, 3))
    first, second = gaussian([0, 0, 0], 1, mixing), gaussian([distance, 0, 0], 1 + wobble, mixing)
    assert two(first, second).error() == approx(norm.sf(distance / 2), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(20))
def test_a_difference_on_one_axis_is_a_problem_on_a_line(seed):
    random = np.random.default_rng(seed)
    mean = 10 ** random.uniform(-3, 1.4)
    scale = 10 ** (random.normal() * random.choice([1e-3, 1, 3]))
    prior = random.uniform(0.01, 0.99)
    plane = two(gaussian([0, 0], 1), gaussian([mean, 0], [scale**2, 1]), prior)
    line = two(norm(), norm(mean, scale), prior)
    assert plane.confusion() == approx(line.confusion(), rel=1e-8, abs=1e-300)


@pytest.mark.parametrize("seed", range(12))
def test_a_parabolic_boundary(seed):
    """Equal variances on the second axis make the ratio linear there, so it integrates exactly."""
    random = np.random.default_rng(seed)
    mean, step, scale = random.normal(), 10 ** random.uniform(-2, 1), 10 ** random.uniform(-3, 0.5)

    def lost(z):
        x = mean + scale * z
        ratio = norm.logpdf(x, mean, scale) - norm.logpdf(x)
        from_first = np.exp(norm.logsf(step / 2 - ratio / step) - x * x / 2) * scale
        return (from_first + norm.cdf(-step / 2 - ratio / step) * np.exp(-z * z / 2)) / 2

    z = np.linspace(-12, 12, 400_001) / min(scale, 1) ** 0.1
    expected = np.trapezoid(lost(z), z) / np.sqrt(2 * np.pi)
    problem = two(gaussian([0, 0], 1), gaussian([mean, step], [scale**2, 1]))
    assert problem.error() == approx(expected, rel=1e-8, abs=0)


def test_identical_classes_and_a_zero_prior():
    same = gaussian([1, 2], [2, 3])
    assert two(same, same).confusion().tolist() == [[0, 1], [0, 1]]
    assert two(same, same, 0.7).error() == approx(0.3)
    assert two(same, gaussian([0, 0], 1), 1).error() == 0


@pytest.mark.parametrize(("size", "gap"), [(2, 2), (2, 20), (6, 3)])
def test_three_classes_in_a_row(size, gap):
    classes = {i: (1 / 3, gaussian(np.full(size, i * gap / size**0.5), 1)) for i in range(3)}
    assert br.Problem(classes).error() == approx(4 / 3 * norm.sf(gap / 2), rel=1e-3, abs=0)


def test_a_mixture_in_a_plane():
    pair = [(0.5, gaussian([-2, 0], 1)), (0.5, gaussian([2, 0], 1))]
    expected, _ = quad(lambda x: min(norm.pdf(x), (norm.pdf(x + 2) + norm.pdf(x - 2)) / 2), 0, 9)
    assert two(pair, gaussian([0, 0], 1)).error() == approx(expected, rel=1e-3)


def test_a_singular_covariance_is_refused():
    with pytest.raises(br.InputError, match="not positive definite"):
        two(gaussian([0, 0], [1, 0]), stats.multivariate_normal([0, 0]))
