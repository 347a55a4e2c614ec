import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import least_squares

from akci import ci_test
from akci.stats.column import Column
from akci.stats.fit import scales
from akci.stats.fit.basis import smooth_basis
from akci.stats.fit.outliers import steadied
from questions import OUTLIERS, dropouts, holds_its_level, pvalues


@pytest.mark.parametrize(
    ("name", "n", "draws"),
    [
        ("a tenth drop out", 1000, 60),
        ("wrong units", 4000, 50),
        ("long delays", 5000, 50),
        ("one typo each", 100, 100),
    ],
)
def test_holds_its_level_and_finds_dependence_among_outliers(name, n, draws):
    assert holds_its_level(OUTLIERS[name], n, draws)
    assert (pvalues(OUTLIERS[name], n, 5, effect=9 / n**0.5) < 0.05).all()


def test_the_fit_is_that_of_scipys_huber_loss():
    rng = np.random.default_rng(0)
    design = np.c_[np.ones(2000), rng.normal(size=(2000, 3))]
    values = design @ [0, 1, -1, 2] + 0.2 * rng.standard_cauchy(2000)
    basis = smooth_basis([Column(z, False, 0) for z in design.T[1:]], 2000)
    found = steadied(np.float32([values]), 0, basis, 4)

    # The median size of this noise is 0.2, and a row pulls with twice that at most.
    weights = least_squares(lambda w: design @ w - values, np.zeros(4), loss="huber", f_scale=0.4).x
    ours = np.linalg.lstsq(design, found.values - found.noise)[0]
    assert_allclose(ours[1:] / ours[1], weights[1:] / weights[1], rtol=0.003)
    assert (found.outliers.weights[abs(values - design @ weights) > 4] < 0.1).all()


@pytest.mark.parametrize("formula", [lambda a, b, c: a, lambda a, b, c: abs(a + b) + c])
def test_values_that_follow_a_formula_but_for_a_few_adjustments_hold_the_level(formula):
    def question(rng, n, _):
        z, adjustments = rng.normal(size=(n, 3)), rng.normal(size=(2, n))
        return *(formula(*z.T) + adjustments * (rng.random((2, n)) < 0.15)), z

    assert holds_its_level(question, 300, 40)


@pytest.mark.parametrize(("flagged", "shifted", "alpha"), [(5, 5, 0.001), (500, 20, 0.05)])
def test_a_dependence_that_lies_in_the_outliers_is_found(flagged, shifted, alpha):
    def question(rng, n, _):
        z, rows = rng.normal(size=(n, 2)), rng.permutation(n)
        return rows < flagged, 2 * z.sum(axis=1) + rng.normal(size=n) + 15 * (rows < shifted), z

    assert (pvalues(question, 1000, 30) < alpha).sum() >= stats.binom.ppf(0.001, 30, 0.98)


def test_amounts_that_depend_on_each_other_are_found_among_many_zeros():
    assert (pvalues(dropouts(0.3, 1), 1000, 10, effect=0.35) < 0.01).all()


def test_a_misfit_that_no_single_witness_shows_is_noticed(monkeypatch):
    # A plain fit leaves such a misfit, on which the pooled statistic rejects half of these nulls.
    monkeypatch.setattr(scales, "_HEAVY_RAW", 0)
    assert holds_its_level(dropouts(0.1, 3), 3000, 40)


@pytest.mark.parametrize("name", OUTLIERS)
def test_units_and_sides_do_not_matter(name):
    x, y, z = OUTLIERS[name](np.random.default_rng(1), 600)
    assert ci_test(5 - 3 * y, x / 7, z).pvalue == pytest.approx(ci_test(x, y, z).pvalue, rel=0.02)
