from unittest import mock

import numpy as np
import pytest

from akci.stats import retest
from akci.stats.basis import smooth_basis
from akci.stats.column import Column
from akci.stats.growth import growing_bases
from questions import (
    CURVED,
    DIFFUSE,
    OBLIQUE,
    RULES,
    SPIKES,
    TIME_AND_PLACE,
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
    assert (pvalues(CURVED[name], n, 40) < 0.05).sum() <= most_rejections(40)


@pytest.mark.parametrize("name", RULES)
def test_holds_its_level_where_the_signal_follows_rules(name):
    assert (pvalues(RULES[name], 1000, 80) < 0.05).sum() <= most_rejections(80)


@pytest.mark.parametrize("name", OBLIQUE | SPIKES)
def test_holds_its_level_and_finds_dependence_across_oblique_planes_and_spikes(name):
    question = (OBLIQUE | SPIKES)[name]
    assert (pvalues(question, 1000, 60) < 0.05).sum() <= most_rejections(60)
    assert (pvalues(question, 1000, 5, effect=0.3) < 0.05).all()


@pytest.mark.parametrize("name", DIFFUSE | TIME_AND_PLACE)
def test_holds_its_level_and_finds_dependence_where_a_signal_takes_many_terms(name):
    question = (DIFFUSE | TIME_AND_PLACE)[name]
    assert (pvalues(question, 1000, 40) < 0.05).sum() <= most_rejections(40)
    assert (pvalues(question, 1000, 5, effect=1) < 0.05).all()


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
