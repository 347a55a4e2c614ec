"""Questions that are answered within the cells of a grid on Z."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from akci import ci_test
from akci.stats import retest
from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from akci.stats.fit.residuals import residual_blocks
from akci.stats.fit.stack import Stack
from akci.stats.misfit.centring import centred_on_grid, left_in_cells
from questions import holds_its_level, pvalues, shared


def centre(x, y, *given):
    x, y, *given = (Column(np.asarray(values, float), False, 0) for values in (x, y, *given))
    basis = smooth_basis(given, x.n)
    pair = tuple(blocks[0] for blocks in residual_blocks([x, y], Stack([basis] * 2), quick=False))
    return pair, centred_on_grid(pair, basis), given


def test_centring_equals_subtracting_group_means():
    rng = np.random.default_rng(0)
    (x, y, z), group = rng.normal(size=(3, 4800)), rng.integers(4, size=4800)
    pair, centred, given = centre(x + np.sin(9 * z), y, z, group)
    cells = [given[0].bins(50), group]
    for before, after in zip(pair, centred, strict=True):
        features = pd.DataFrame(before.features.T.astype(float)).groupby(cells)
        expected = before.features.T - features.transform("mean")
        np.testing.assert_allclose(after.features.T, expected, atol=1e-5)
        assert after.size - before.size == pytest.approx(features.ngroups, rel=0.1)


def test_wider_cells_tell_what_a_grid_leaves_of_a_jump():
    a, b = np.random.default_rng(0).normal(size=(2, 60_000))
    given = [Column(values, False, 0) for values in (a, b)]
    jump = pd.Series(1.0 * (a + 0.7 * b > 0.3))
    left = jump - jump.groupby([column.bins(50) for column in given]).transform("mean")
    rows = np.array([jump, jump], np.float32)
    assert left_in_cells(rows, smooth_basis(given, len(a))) == pytest.approx(left @ left, rel=0.2)


@pytest.mark.parametrize(("n", "width"), [(300, 1), (5000, 2), (50_000, 3)])
def test_too_few_rows_get_no_grid(n, width):
    assert centre(*np.random.default_rng(0).normal(size=(2 + width, n)))[1] is None


@pytest.mark.parametrize("signal", [lambda a: abs(a % 1.2 - 0.6), lambda a: a > 0.4])
def test_a_fine_grid_keeps_level_and_power_and_mostly_spares_growth(signal):
    question = mock.Mock(wraps=shared(signal, 1))
    with mock.patch.object(retest, "growing_bases", wraps=retest.growing_bases) as growth:
        assert holds_its_level(question, 4000, 200)
        found = pvalues(question, 4000, 50, effect=0.06) < 0.05
    assert found.sum() >= stats.binom.ppf(0.001, 50, 0.9)
    assert growth.call_count < question.call_count / 5


def test_many_small_strata_cost_no_power_where_a_few_terms_fit():
    found = 0
    for seed in range(40):
        rng = np.random.default_rng([13, seed])
        z, (a, b) = rng.integers(-2, 3, size=(300, 4)), rng.normal(size=(2, 300))
        signal = z[:, 0] * z[:, 1] + z[:, 2] ** 2
        found += ci_test(signal + a, signal + b + 0.25 * a, z).pvalue < 0.05
    assert found >= stats.binom.ppf(0.001, 40, 0.9)


def test_a_jump_that_cuts_through_the_cells_is_no_dependence():
    assert holds_its_level(shared(lambda a, b: 1.0 * (a + b > 0.3), 2), 60_000, 12)
