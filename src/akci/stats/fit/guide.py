"""A feature of X that is chosen for one partner Y: the function of X that best predicts Y's mean.

What links X and Y through Z tends to have the shape of what links them directly, so one witness
along that shape sees what a whole group would, on one degree of freedom. The choice rests on the
regressions' coefficients alone. It never sees a product of residuals, so it costs no level.
"""

from collections.abc import Iterable

import numpy as np

from akci.stats.fit.stack import Stack
from akci.stats.products import gram

# The features of a value are close to collinear.
_RIDGE = 0.05
# Chance alone gives weights near 1. Far smaller ones are rounding, and would point anywhere.
_LEAST_WEIGHT = 0.01


def guides(values: np.ndarray, stack: Stack) -> tuple[np.ndarray, np.ndarray]:
    """Regress between `values` (blocks, features, rows) and the basis, in both directions.

    Returns the weights with which the features predict each basis function, (blocks, features,
    terms), and the first feature's coefficients on the basis, (blocks, terms). Both leave out the
    constant.
    """
    count, width, length = values.shape
    stack.clear(values)
    coefficients = stack.coefficients(values.reshape(-1, length)).reshape(count, width, -1)
    means = coefficients[..., :1].astype(float)
    covariance = (np.array([gram(v) for v in values]) - means * means.mT) / stack.n[..., None]
    variances = covariance.reshape(count, -1)[:, :: width + 1]
    variances += _RIDGE * variances + 1e-6
    coefficients[..., 0] = 0
    return np.linalg.inv(covariance).astype(np.float32) @ coefficients, coefficients[:, 0]


def guided_weights(sides: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each guide and its partner's mean, the features' weights, which are at most 1 in size."""
    weights = np.array([np.vecdot(guide, partner_mean) for guide, partner_mean in sides])
    largest = np.abs(weights).max(axis=1, keepdims=True)
    return weights * (largest > _LEAST_WEIGHT) / np.maximum(largest, _LEAST_WEIGHT)
