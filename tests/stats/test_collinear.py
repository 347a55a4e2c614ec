"""The difference between columns that nearly coincide, against the one that made them."""

import numpy as np
import pytest
from scipy import stats

from akci import ci_test
from akci.stats.column import Column
from akci.stats.nearness.collinear import minor_axes
from questions import REPEATED, change_of_price, holds_its_level

TWINS = {
    "normal": lambda a, change: (a, a + change),
    "a share": lambda a, change: (np.exp(a), np.exp(a + change)),
    "an amount": lambda a, change: (np.exp(a), 7 - 3 * (np.exp(a) + change)),
    "two powers": lambda a, change: (np.exp(a), np.exp(-0.5 * (a + 5 * change))),
}


def axes_of(*z):
    return list(minor_axes([Column(values, False, 0) for values in z]).values())


@pytest.mark.parametrize("kind", TWINS)
@pytest.mark.parametrize("seed", range(3))
def test_the_axis_follows_the_change(kind, seed):
    a, change, other = np.random.default_rng(seed).normal(size=(3, 2000))
    (across,) = axes_of(*TWINS[kind](a, 0.02 * change), other)
    assert abs(stats.spearmanr(across, change).statistic) > 0.98


@pytest.mark.parametrize("visits", [3, 5])
def test_the_axes_span_every_change_between_visits(visits):
    start, *changes = np.random.default_rng(visits).normal(size=(visits, 2000))
    axes = axes_of(*np.cumsum([start, *0.05 * np.array(changes)], axis=0))
    assert len(axes) == visits - 1
    unexplained = np.linalg.lstsq(np.transpose(axes), np.transpose(changes))[1] / 2000
    assert np.all(unexplained < 0.02)


def test_there_is_none_without_a_small_difference():
    a, b = np.random.default_rng(0).lognormal(size=(2, 500))
    assert not axes_of(a)
    assert not axes_of(a, b)
    assert not axes_of(a, 2 * a)


@pytest.mark.parametrize("changed", [0.002, 0.1, 0.9])
def test_a_price_that_seldom_changes_gives_a_finite_axis(changed):
    rng = np.random.default_rng(0)
    before = rng.lognormal(size=1000).round(1)
    after = before + (rng.random(1000) < changed) * rng.normal(size=1000) * 0.3
    (across,) = axes_of(before, after)
    assert np.isfinite(across).all()


@pytest.mark.parametrize(
    "question", [change_of_price(0.03, 2), *REPEATED.values()], ids=["rise in a price", *REPEATED]
)
def test_a_signal_in_small_differences_is_no_dependence_and_hides_none(question):
    assert holds_its_level(question, 1000, 60)
    for seed in range(10):
        assert ci_test(*question(np.random.default_rng(seed), 1000, 0.2)).pvalue < 0.05


@pytest.mark.filterwarnings("error")
def test_columns_that_coincide_to_any_degree_give_a_pvalue_and_no_warning():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        a, b, change, *noises = rng.normal(size=(5, 400))
        z = np.c_[a, b, a + b, 2 * a + 1, a + change * 10.0 ** -rng.integers(1, 9)]
        assert 0 <= ci_test(*(np.sign(a - b) + 0.3 * noise for noise in noises), z).pvalue <= 1
