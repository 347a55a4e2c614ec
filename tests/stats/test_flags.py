import numpy as np
import pytest

from akci.stats.column import Column
from akci.stats.nearness.layout import Layout
from questions import FLAGS, holds_its_level, pvalues


@pytest.mark.parametrize("name", ["any of eight flags", "two of eight flags"])
def test_holds_its_level_and_keeps_its_power_under_a_rule_on_many_flags(name):
    assert holds_its_level(FLAGS[name], 4000, 50)
    assert (pvalues(FLAGS[name], 4000, 8, effect=0.1) < 0.01).all()


@pytest.mark.parametrize("width", [2, 7, 8, 12, 40])
def test_the_curve_keeps_each_combination_of_flags_together(width):
    rng = np.random.default_rng(width)
    flags = (rng.random((3000, width)) < 1.5 / width)[rng.integers(300, size=3000)]
    curve = Layout(tuple(Column(1.0 * flag, False, 0) for flag in flags.T), 3000).curve
    changes = np.diff(flags[curve], axis=0).any(axis=1).sum()
    assert changes + 1 == len(np.unique(flags, axis=0))
