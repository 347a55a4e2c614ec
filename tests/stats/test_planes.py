"""The search for oblique jumps, against the planes that made the data and a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from akci.stats.growth.growing_fit import GrowingFit
from akci.stats.growth.planes import find_planes
from akci.stats.growth.soft_steps import StepFitter
from questions import most_rejections


def planes_in(z, signal, rng):
    basis = smooth_basis([Column(values, False, 0) for values in z], len(signal))
    targets = signal + 0.5 * rng.normal(size=(2, len(signal)))
    return find_planes(GrowingFit(basis, targets.astype(np.float32))).distances


@pytest.mark.parametrize("seed", range(5))
def test_soft_steps_fit_as_well_as_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    z = np.vstack([np.ones(800), rng.normal(size=(2, 800))]).astype(np.float32)
    true = np.array([[1.0, 3, -2], [-0.5, 1, 3]])
    linear = np.linalg.qr(z.T)[0].T
    target = np.tanh(true @ z).sum(axis=0) + 0.3 * rng.normal(size=800)
    target -= linear @ target @ linear

    def residual(planes):
        design = np.vstack([z, *(np.tanh(plane @ z) * z for plane in planes.reshape(2, 3))]).T
        return target - design @ np.linalg.lstsq(design, target)[0]

    start = true + 0.7 * rng.normal(size=true.shape)
    found = StepFitter(z, linear, target.astype(np.float32)).refined(start, np.inf)
    np.testing.assert_allclose(found.residual, residual(found.planes), atol=0.05)
    assert found.loss == pytest.approx(2 * least_squares(residual, start.ravel()).cost, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_planes_that_made_the_data(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(3, 3000))
    sides = np.linalg.qr(rng.normal(size=(3, 3)))[0][:2] @ z > 0.3
    found = np.array(planes_in(z, 1.5 * sides.sum(axis=0), rng)) > 0
    for side in sides:
        agreement = (found == side).mean(axis=1)
        assert np.maximum(agreement, 1 - agreement).max() > 0.99


def test_noise_has_no_planes():
    rngs = [np.random.default_rng([3, i]) for i in range(100)]
    found = sum(bool(planes_in(rng.normal(size=(3, 1000)), np.zeros(1000), rng)) for rng in rngs)
    assert found <= most_rejections(100)
