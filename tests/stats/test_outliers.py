import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from akci import ci_test
from akci.stats.fit import scales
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
    functions = np.linalg.qr(design)[0].T
    plain = values - functions @ values @ functions
    found = steadied(*(np.float32(a) for a in ([values], [plain], functions)), 0)

    # The median size of this noise is 0.2, and a row pulls with twice that at most.
    weights = least_squares(lambda w: design @ w - values, np.zeros(4), loss="huber", f_scale=0.4).x
    ours = np.linalg.lstsq(design, found.values - found.noise)[0]
    assert_allclose(ours[1:] / ours[1], weights[1:] / weights[1], rtol=0.003)
    assert (found.core[abs(values - design @ weights) > 4] < 0.1).all()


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
