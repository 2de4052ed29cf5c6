"""The figure of a model of one or two columns."""

import io

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def table(*columns):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    every = {
        "x": rng.normal(2 * y),
        "z": rng.normal(y),
        "u": np.array(["$a$", "b", "c"])[rng.integers(0, 2, 200) + y],
        "v": np.array(["p", "q"])[rng.integers(0, 2, 200)],
    }
    return {name: every[name] for name in columns} | {"y": np.array(["no", "yes"])[y]}


@pytest.mark.parametrize("columns", ["x", "u", "xz", "xu", "ux", "uv"])
@pytest.mark.parametrize("name", ["auto", "qda", "tan", "neighbors"])
def test_every_model_is_drawn_with_and_without_its_rows(name, columns):
    rows = table(*columns)
    model = br.fit(rows, model=name)
    for data, count in (None, 0), (rows, 200):
        figure = br.plot(model, data, review=0.2)
        dots = [c for c in figure.axes[-1].collections if type(c).__name__ == "PathCollection"]
        assert sum(len(own.get_offsets()) for own in dots) == count
        assert figure.axes[-1].get_xlabel() == columns[0]
    figure.savefig(io.BytesIO(), format="svg")


def test_the_densities_and_the_regions_are_those_of_the_rule():
    """With means 1 and 5 and the variance 1, a cost of e^4 moves the boundary from 3 to 2."""
    model = br.fit({"x": [0.0, 2.0, 4.0, 6.0], "y": ["a", "a", "b", "b"]}, model="lda")
    densities = br.plot(model, costs={"b": np.exp(4)}).axes[0]
    x, height = densities.lines[1].get_data()
    assert height == approx(norm.pdf(x, 5))
    tints = densities.collections[0].get_array()[0]
    assert x[(tints != tints[0]).any(axis=1).argmax()] == approx(2, abs=x[1] - x[0])


def test_the_boundary_in_a_plane_is_where_the_posteriors_meet_the_costs():
    model = br.fit(table("x", "z"), model="qda")
    boundary = br.plot(model, costs={"yes": 3}).axes[0].collections[1].get_paths()[0].vertices
    assert model.predict_proba(boundary)[:, 1] == approx(0.25, abs=1e-3)


def test_a_label_in_another_case_is_drawn_as_its_class():
    rows = table("x", "z")
    model = br.fit(rows, model="lda")

    def colours(labels):
        drawn = br.plot(model, rows | {"y": labels}).axes[0].collections
        return [own.get_facecolor().tolist() for own in drawn]

    assert colours(np.char.upper(rows["y"])) == colours(rows["y"])
