"""Statistics and kernels against their formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from bayesrule.data.batch import Sparse
from bayesrule.stats.cuts import Binner, mdl_boundaries
from bayesrule.stats.dependence import information
from bayesrule.stats.histogram import Histogram
from bayesrule.stats.moments import Moments
from bayesrule.stats.scatter import Scatter
from bayesrule.stats.sums import Sums

seeds = given(st.integers(0, 2**31))


def one_class(rows):
    return np.zeros(rows, np.int32), np.ones(rows), 1


@seeds
def test_moments_and_co_moments_add_across_gaps_far_from_zero(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((60, 3)) < 0.2, np.nan, rng.normal(size=(60, 3)))
    cut = int(rng.integers(1, 60))
    parts = [(part + 1e8, *one_class(len(part))) for part in np.split(values, [cut])]
    moments = Moments.of(*parts[0]) + Moments.of(*parts[1])
    np.testing.assert_allclose(moments.variance[0], np.nanvar(values, axis=0), rtol=1e-6)
    scatter = Scatter.of(*parts[0]) + Scatter.of(*parts[1])
    found = scatter.products[0] / (scatter.weight[0] - 1)
    np.testing.assert_allclose(found, pd.DataFrame(values).cov(), atol=1e-6)


def test_moments_of_more_columns_than_one_strip():
    values = np.random.default_rng(0).normal(size=(20, 1300))
    np.testing.assert_allclose(Moments.of(values, *one_class(20)).variance[0], values.var(axis=0))


def test_sums_of_rows_longer_than_the_buffer():
    rng = np.random.default_rng(0)
    dense = rng.poisson(1, (30, 5000)) * 1.0
    truth = rng.integers(3, size=30)
    weights = rng.random(30)
    sums, negative = Sums.of(Sparse.of(sparse.csr_array(dense)), truth.astype(np.int32), weights, 3)
    np.testing.assert_allclose(sums.total, dense.T @ (np.eye(3)[truth] * weights[:, None]))
    assert not negative


def test_a_rounded_histogram_does_not_depend_on_its_pieces():
    values = np.random.default_rng(0).standard_cauchy(30_000)
    whole = Histogram.of(values, *one_class(30_000))
    a, b, c = (Histogram.of(part, *one_class(len(part))) for part in np.split(values, [10, 9000]))
    middles, counts = (c + (a + b)).in_order()
    np.testing.assert_array_equal(middles, whole.in_order()[0])
    np.testing.assert_array_equal(counts, whole.in_order()[1])
    assert len(middles) <= 4096
    assert middles[counts.cumsum().searchsorted(22_500)] == pytest.approx(
        np.quantile(values, 0.75), rel=0.01
    )


@given(st.lists(st.floats(-10, 10), max_size=70, unique=True))
def test_bins_are_a_sorted_search(cuts):
    cuts = np.sort(cuts)
    values = np.r_[cuts, np.linspace(-11, 11, 300), np.inf, -np.inf]
    codes = Binner([cuts]).codes(np.append(values, np.nan)[:, None])[:, 0]
    assert codes.tolist() == [*(np.searchsorted(cuts, values, "right") + 1), 0]


@pytest.mark.parametrize(("rows", "cut"), [(2, True), (3, False)])
def test_mdl_cuts_only_when_the_gain_pays(rows, cut):
    # (2, 0 | 0, 2): 4 bits gained, log2(3) + log2(7) - 2 = 2.4 paid. (3, 1 | 1, 3): 1.5 for 6.9.
    counts = np.array([[rows, rows - 2], [rows - 2, rows]], float)
    assert mdl_boundaries(counts).tolist() == [1] * cut


def test_information_is_half_the_g_statistic():
    table = np.random.default_rng(0).integers(1, 30, (3, 4, 2)).astype(float)
    tests = [stats.chi2_contingency(table[:, :, c], lambda_="log-likelihood") for c in (0, 1)]
    assert information(table) == pytest.approx((sum(t.statistic for t in tests) / 2, 12))
