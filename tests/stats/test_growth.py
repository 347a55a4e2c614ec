from unittest import mock

import numpy as np
import pytest

from akci.stats import retest
from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from akci.stats.fit.residuals import derived_block
from akci.stats.growth.stages import growing_bases
from akci.stats.misfit.signs import bias_in_spread
from akci.stats.witnesses.grid import witness_grid
from questions import (
    CURVED,
    DIFFUSE,
    OBLIQUE,
    RULES,
    SPIKES,
    TIME_AND_PLACE,
    holds_its_level,
    most_rejections,
    pvalues,
    shared,
)


def test_a_basis_that_fits_seldom_grows():
    with mock.patch.object(retest, "growing_bases", wraps=retest.growing_bases) as growth:
        pvalues(shared(lambda a, b, c: a + b * c, 3), 1000, 200)
    assert growth.call_count <= most_rejections(200)


@pytest.mark.parametrize("n", [250, 1000])
@pytest.mark.parametrize("name", CURVED)
def test_holds_its_level_where_the_signal_bends_along_a_curved_surface(name, n):
    assert holds_its_level(CURVED[name], n, 40)


@pytest.mark.parametrize("name", RULES)
def test_holds_its_level_where_the_signal_follows_rules(name):
    assert holds_its_level(RULES[name], 1000, 80)


@pytest.mark.parametrize("name", OBLIQUE | SPIKES)
def test_holds_its_level_and_finds_dependence_across_oblique_planes_and_spikes(name):
    question = (OBLIQUE | SPIKES)[name]
    assert holds_its_level(question, 1000, 60)
    assert (pvalues(question, 1000, 5, effect=0.3) < 0.05).all()


@pytest.mark.parametrize("name", DIFFUSE | TIME_AND_PLACE)
def test_holds_its_level_and_finds_dependence_where_a_signal_takes_many_terms(name):
    question = (DIFFUSE | TIME_AND_PLACE)[name]
    assert holds_its_level(question, 1000, 40)
    assert (pvalues(question, 1000, 5, effect=1) < 0.05).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_grown_basis_fits_two_formulas_that_take_turns(seed):
    rng = np.random.default_rng(seed)
    a, b, c = z = rng.normal(size=(3, 2000))
    signal = np.where(a > 0.4, 2 * b * c, b * b - c)
    targets = (signal + 0.5 * rng.normal(size=(2, 2000))).astype(np.float32)
    basis = smooth_basis([Column(values, False, 0) for values in z], 2000)
    *_, last = growing_bases(basis, targets, has_ties=False)
    misfit = (signal - last.basis.functions @ signal @ last.basis.functions) * last.basis.trusted
    # That is the bias in standard errors.
    assert misfit @ misfit / (0.5**2 * 2000**0.5) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_a_spread_that_jumps_with_z_is_a_misfit_and_one_that_is_shared_is_not(seed):
    rng = np.random.default_rng(seed)
    z, hidden, *noises = rng.normal(size=(4, 3000))
    basis = smooth_basis([Column(z, False, 0)], 3000)

    def bias(cause):
        sides = noises * np.where(abs(cause) > 0.7, 2.5, 0.5)
        pairs = [tuple(derived_block(side, basis, 0) for side in sides)]
        return bias_in_spread(pairs, witness_grid(pairs), [basis], np.array([True]))[0]

    assert bias(z) > 1
    assert bias(hidden) == 0


def test_a_grown_basis_stays_orthonormal():
    # The waves of an evenly spread column are nearly dependent, and more so after many steps.
    for seed in range(6):
        rng = np.random.default_rng(seed)
        day, z = rng.integers(730, size=8000), rng.normal(size=8000)
        targets = np.sin(day / 14.5) + z + 0.5 * rng.normal(size=(2, 8000))
        basis = smooth_basis([Column(1.0 * values, False, 0) for values in (day, z)], 8000)
        *_, last = growing_bases(basis, targets.astype(np.float32), has_ties=False)
        functions = last.basis.functions
        np.testing.assert_allclose(functions @ functions.T, np.eye(len(functions)), atol=0.01)
