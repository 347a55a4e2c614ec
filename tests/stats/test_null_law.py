import numpy as np
import pytest
from scipy import special, stats

from akci.stats.null_law import tail_probability


def test_p_two_is_chi_squared_for_an_array_of_sizes():
    statistic, sizes = np.array([0.0, 3.0, 80.0]), np.array([1, 4, 9])
    assert tail_probability(statistic, sizes) == pytest.approx(stats.chi2.sf(statistic, sizes))


@pytest.mark.parametrize("n_witnesses", [1, 2, 5, 40])
def test_the_table_matches_chi_squared_far_into_the_tail(n_witnesses):
    tails = np.r_[0.999, 0.9, 0.5, 10.0 ** -np.arange(1, 290, 12)]
    found = tail_probability(stats.chi2.isf(tails, n_witnesses), n_witnesses, p=2 + 1e-12)
    np.testing.assert_allclose(found, tails, rtol=1e-5)


def test_two_absolute_values_match_their_closed_form():
    # |a| + |b| = √2 max(|c|, |d|), where (c, d) is (a, b) turned by 45 degrees.
    statistic = np.linspace(0, 50, 101)
    one = special.erfc(statistic / 2)
    np.testing.assert_allclose(tail_probability(statistic, 2, p=1), one * (2 - one), rtol=1e-5)


def test_a_large_p_has_the_tail_of_the_largest_coordinate():
    radius = np.array([6.0, 10.0, 20.0])
    expected = 5 * 2 * stats.norm.sf(radius)
    np.testing.assert_allclose(tail_probability(radius**100, 5, p=100), expected, rtol=1e-3)


@pytest.mark.parametrize(("n_witnesses", "p"), [(5, 1), (30, 1), (3, 1.5), (5, 3), (10, 20)])
def test_the_table_matches_simulation(n_witnesses, p):
    draws = 100_000
    normal = np.random.default_rng(0).standard_normal((draws, n_witnesses))
    tails = np.array([0.9, 0.5, 0.05, 0.01, 0.001])
    quantiles = np.quantile((np.abs(normal) ** p).sum(axis=1), 1 - tails)
    error = np.abs(tail_probability(quantiles, n_witnesses, p) - tails)
    assert (error < 4 * np.sqrt(tails * (1 - tails) / draws)).all()


@pytest.mark.parametrize("p", [1, 2, 3.5])
def test_the_tail_falls_from_one_to_zero(p):
    tail = tail_probability(np.r_[0, np.geomspace(1e-6, 1e9, 2000), np.inf], 5, p)
    assert (tail[0], tail[-1]) == (1, 0)
    assert tail.max() <= 1
    assert np.diff(tail).max() < 1e-8
