import numpy as np
import pytest

from akci.stats.column import Column
from akci.stats.spectrum import peaks, shared_in_waves
from questions import PERIODIC, given, holds_its_level, most_rejections, pvalues, shared


@pytest.mark.parametrize("name", PERIODIC)
def test_a_signal_that_repeats_is_no_dependence_and_hides_none(name):
    assert holds_its_level(PERIODIC[name], 1000, 30)
    assert (pvalues(PERIODIC[name], 1000, 4, effect=0.25) < 0.05).all()


def test_a_sawtooth_whose_slowest_wave_the_basis_fits_is_still_found():
    question = shared(lambda a: 2 * a % 1, 1, noise=0.02)
    assert holds_its_level(question, 300, 30)


def test_a_daily_cycle_that_a_subsample_cannot_resolve_is_no_dependence():
    def time_of_day(rng, n):
        days, other = rng.uniform(0, 700, n), rng.normal(size=n)
        return np.c_[days, other], np.sin(2 * np.pi * days) + other

    assert holds_its_level(given(time_of_day), 20_000, 6)


@pytest.mark.parametrize("period", [2, 4, 7])
def test_a_cycle_of_a_few_rows_is_no_dependence_on_a_long_table(period):
    question = given(lambda _, n: (np.arange(n), np.arange(n) % period == 0))
    assert holds_its_level(question, 10_000, 5)


@pytest.mark.parametrize("seed", range(12))
def test_the_highest_peak_is_at_the_frequency_of_a_wave(seed):
    rng = np.random.default_rng(seed)
    columns = [Column(rng.normal(size=500), False, 0) for _ in range(3)]
    frequency = rng.uniform(3, 7, 3) * rng.choice([-1, 1], 3) * (rng.permutation(3) <= seed % 3)
    wave = np.sin(frequency @ [column.raw for column in columns] + seed)
    found = peaks(wave + 0.5 * rng.normal(size=500), columns)[0].frequency
    assert min(abs(found - frequency).max(), abs(found + frequency).max()) < 1


def test_noise_seldom_has_a_peak():
    rng = np.random.default_rng(0)
    columns = [Column(rng.normal(size=500), False, 0) for _ in range(3)]
    found = sum(bool(peaks(rng.standard_t(3, 500), columns)) for _ in range(200))
    assert found <= most_rejections(200, alpha=0.02)


@pytest.mark.parametrize("days", [1000, 3000, 12_000])
def test_waves_account_for_most_of_the_part_of_a_product_that_they_make(days):
    rng = np.random.default_rng(0)
    day, (a, b) = 1.0 * rng.integers(days, size=3000), rng.normal(size=(2, 3000))
    week = 4 * ((day % 7 == 0) - 1 / 7)
    shown = shared_in_waves(week + a, b - a - week, Column(day, False, 0))
    # The side lobes of each peak sink into the noise. The noises' own product would add a half.
    assert 0.7 < shown / (-week @ week) < 1.05


def test_only_values_that_lie_evenly_on_a_grid_with_few_rows_each_tick():
    rng = np.random.default_rng(0)
    days = np.arange(1000.0)
    sampled = rng.choice(days, 200)
    for values in (days, rng.permutation(days) * 86_400 + 1e9, days[days % 7 < 5], sampled):
        assert Column(values, False, 0).ticks
    for values in (rng.uniform(size=1000), rng.normal(size=1000).round(3), days // 5):
        assert not Column(values, False, 0).ticks
