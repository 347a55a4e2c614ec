import numpy as np
import pandas as pd
import pytest

from akci import Oracle
from akci.stats.column import Column
from akci.stats.nearness.layout import Layout
from questions import FLAGS, holds_its_level, pvalues


@pytest.mark.parametrize("name", FLAGS)
def test_holds_its_level_and_keeps_its_power_under_a_rule_on_many_flags(name):
    assert holds_its_level(FLAGS[name], 4000, 50)
    assert (pvalues(FLAGS[name], 4000, 8, effect=0.1) < 0.01).all()


@pytest.mark.parametrize("name", ["three categories", "80 combinations, delays"])
def test_combinations_of_a_few_rows_hold_the_level(name):
    assert holds_its_level(FLAGS[name], 300, 100)


def test_faint_interactions_of_categories_cost_no_power_on_a_long_table():
    assert (pvalues(FLAGS["three categories"], 12_000, 8, effect=0.05) < 0.05).all()


def test_the_residuals_have_no_mean_in_any_combination_of_levels_and_no_slope():
    x, _, z = FLAGS["three categories"](np.random.default_rng(0), 1000)
    residuals = pd.Series(Oracle(np.c_[x, z]).residuals(0, [1, 2, 3, 4]))
    assert residuals.groupby([*z.T[:3]]).mean().abs().max() < 1e-5 < residuals.std()
    assert abs(np.corrcoef(residuals, z[:, 3])[0, 1]) < 1e-5


@pytest.mark.parametrize("name", ["80 combinations", "80 combinations, delays"])
def test_large_levels_of_combinations_hide_no_weak_dependence(name):
    assert (pvalues(FLAGS[name], 2000, 12, effect=0.15) < 0.05).all()


def test_a_jump_beside_the_combinations_holds_the_level_on_a_short_table():
    def question(rng, n, _):
        codes, others = rng.integers(5, size=(n, 2)), rng.normal(size=(n, 2))
        signal = 2 * (others.sum(axis=1) > 0.4) + rng.normal(size=(5, 5))[*codes.T]
        return *(signal + rng.normal(size=(2, n))), np.c_[codes, others]

    assert holds_its_level(question, 300, 80)


@pytest.mark.parametrize("width", [2, 7, 8, 12, 40])
def test_the_curve_keeps_each_combination_of_flags_together(width):
    rng = np.random.default_rng(width)
    flags = (rng.random((3000, width)) < 1.5 / width)[rng.integers(300, size=3000)]
    curve = Layout(tuple(Column(1.0 * flag, False, 0) for flag in flags.T), 3000).curve
    changes = np.diff(flags[curve], axis=0).any(axis=1).sum()
    assert changes + 1 == len(np.unique(flags, axis=0))
