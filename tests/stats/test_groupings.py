import numpy as np
import pytest

from akci import ci_test
from questions import (
    GROUPED,
    holds_its_level,
    pvalues,
)


@pytest.mark.parametrize("n", [1000, 20_000])
@pytest.mark.parametrize("name", GROUPED)
def test_a_level_for_each_of_many_values_is_no_dependence(name, n):
    # On a long table the fault is that a subsample rejects every time, which few draws show.
    draws, dependent = (60, 4) if n < 5000 else (6, 2)
    assert holds_its_level(GROUPED[name], n, draws)
    assert (pvalues(GROUPED[name], n, dependent, effect=10 / n**0.5) < 0.05).all()


def with_levels(x_and_y):
    """`x_and_y(first, second, other, noises)` gets the levels of two crossed sets of groups."""

    def draw(rng, n, effect):
        groups, other = rng.integers(n // 10, size=(2, n)), rng.normal(size=n)
        levels = np.take_along_axis(rng.normal(size=(2, n)), groups, axis=1)
        return *x_and_y(*levels, other, rng.normal(size=(2, n))), np.c_[groups.T, other]

    return draw


@pytest.mark.parametrize(
    "x_and_y",
    [
        pytest.param(lambda a, b, _, noises: a + b + noises, id="crossed"),
        pytest.param(lambda a, _, z, noises: a * (1 + z / 2) + noises, id="slopes"),
        pytest.param(lambda a, _, z, noises: [a + z, 2 * a - z], id="no noise"),
        pytest.param(lambda a, *_: [a, np.tanh(a)], id="only levels"),
    ],
)
def test_groups_may_be_crossed_or_differ_in_slope_or_leave_no_noise(x_and_y):
    assert holds_its_level(with_levels(x_and_y), 2000, 40)


@pytest.mark.parametrize("size", [2, 10])
def test_a_treatment_within_subjects_is_found_as_by_a_paired_test(size):
    def question(rng, n, effect):
        subject, treated = np.arange(n) // size, np.arange(n) % 2
        level = 3 * rng.normal(size=n)[subject]
        return treated, level + effect * treated + rng.normal(size=n), subject

    assert holds_its_level(question, 400, 60)
    # A t-test within subjects would expect a score of 6.
    assert (pvalues(question, 400, 5, effect=0.6) < 0.01).all()


def test_a_curve_is_found_beside_the_levels_of_pairs():
    level, x, noise = np.random.default_rng(0).normal(size=(3, 400))
    subject = np.arange(400) // 2
    assert ci_test(x, 2 * level[subject] + x**2 + noise, subject).pvalue < 1e-3


def test_families_of_two_are_no_dependence_on_a_short_table():
    assert holds_its_level(GROUPED["families of two"], 200, 40)


def by_group(shape):
    """Thirty groups, each with its own level and its own multiple of the `shape` of a column."""

    def draw(rng, n, effect):
        group, (z, a, b) = rng.integers(30, size=n), rng.normal(size=(3, n))
        level, height = rng.normal(size=(2, 30))[:, group]
        signal = level + height * shape(z)
        return signal + a, signal + b + effect * a, np.c_[group, z]

    return draw


def test_slopes_that_differ_between_groups_are_fitted():
    assert holds_its_level(by_group(np.positive), 400, 40)
    assert (pvalues(by_group(np.positive), 400, 5, effect=0.3) < 0.05).all()


def test_curves_that_differ_between_groups_are_no_dependence():
    assert holds_its_level(by_group(lambda z: np.exp(z) / 2), 1000, 40)
