"""Skewed amounts with noise in proportion, some of which Z forces to 0."""

import numpy as np
import pytest

from akci import ci_test
from akci.stats.column import Column
from questions import PROPORTIONAL, holds_its_level, pvalues


@pytest.mark.parametrize("name", PROPORTIONAL)
def test_holds_its_level_and_finds_dependence(name):
    assert holds_its_level(PROPORTIONAL[name], 600, 60)
    assert (pvalues(PROPORTIONAL[name], 600, 3, effect=0.5) < 0.05).all()


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (-30, 1000)])
def test_a_lognormal_column_is_scaled_to_its_logarithm(unit, offset):
    logarithm = np.random.default_rng(0).normal(size=300)
    scaled = Column(unit * np.exp(logarithm) + offset, False, 0).scaled
    assert abs(np.corrcoef(scaled, logarithm)[0, 1]) > 0.999


def test_amounts_that_a_hidden_switch_turns_off_together_are_dependent():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1000, 3))
    switch = z[:, 0] + 0.3 * rng.normal(size=1000) > 0
    assert ci_test(*(switch * rng.lognormal(2, 0.3, (2, 1000))), z).pvalue < 1e-4


def test_a_switch_with_its_own_chance_for_each_subject_is_no_boundary():
    rng, subject = np.random.default_rng(0), np.arange(500) // 4
    switch = 2.5 * rng.normal(size=500)[subject] > rng.logistic(size=500)
    assert ci_test(*(switch * rng.lognormal(0, 0.5, (2, 500))), subject).pvalue < 0.01


def test_the_rows_on_which_only_x_is_zero_still_tell_the_levels_of_y():
    def question(rng, n, _):
        subject, (level, z, a, b) = np.arange(n) // 8, rng.normal(size=(4, n))
        return (z > 1) * (10 + level[subject] + a / 2), level[subject] + b / 2, np.c_[subject, z]

    assert holds_its_level(question, 500, 20)
