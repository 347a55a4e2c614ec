"""Noise with a tight core and far outliers, as from typos, wrong units, dropouts or long delays.

The outliers pull a least-squares fit off the core, and can make normal scores look likelier than
the scale on which the signal adds up. Either leaves a curve in Z in the residuals of the core,
which two such variables share.
"""

from typing import NamedTuple

import numpy as np

from akci.stats.products import inner, remove

# In median sizes of the residual: the most that a row pulls at the fit, the most that it keeps of
# its residual, and where it belongs to the core by half.
_PULL, _REACH, _CORE = 2.0, 5.0, 8.0
# Clipped rows answer no step, so a plain one would fall short.
_STRIDE = 1.3
_MAX_STEPS = 30
# A step that moves the fit by less than this share of a median residual is the last.
_SETTLED = 0.03
_MEDIAN_ROWS = 1024


class Steadied(NamedTuple):
    """Standardised `values` with their outliers drawn in, their `noise`, and the `core`.

    That is near 1 on ordinary rows, and near 0 on outliers.
    """

    values: np.ndarray
    noise: np.ndarray
    core: np.ndarray


def steadied(
    scales: np.ndarray, residuals: np.ndarray, functions: np.ndarray, log_slope: float
) -> Steadied:
    """A variable on the likelier of its `scales`, which have these least-squares `residuals`.

    The second scale, if there is one, has that mean `log_slope` by the first. The likelihood is
    Cauchy's, as even Laplace's would be decided by the outliers.
    """
    residuals, sizes = _huber(residuals.copy(), functions[1:])
    losses = np.log(sizes + np.square(residuals) / (4 * sizes)).mean(axis=1)
    losses[1:] -= log_slope
    best = losses.argmin()
    relative = residuals[best] / sizes[best]
    noise = _REACH * sizes[best] * np.tanh(relative / _REACH)
    values = scales[best] - residuals[best] + noise
    spread = values.std() + np.float32(1e-12)
    core = 1 / (1 + np.square(np.square(np.minimum(abs(relative) / _CORE, 1e3))))
    return Steadied((values - values.mean()) / spread, noise / spread, core)


def _huber(residuals: np.ndarray, functions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The residuals of Huber's fit around their median, in place, and their median sizes.

    The `functions` are orthonormal, so each step is a projection of the clipped residuals.
    """
    for _ in range(_MAX_STEPS):
        residuals -= _middle(residuals)
        sizes = _middle(abs(residuals)) + np.float32(1e-12)
        steps = _STRIDE * inner(residuals.clip(-_PULL * sizes, _PULL * sizes), functions)
        remove(steps, functions, residuals)
        if (np.vecdot(steps, steps) < residuals.shape[1] * (_SETTLED * sizes[:, 0]) ** 2).all():
            break
    return residuals, sizes


def _middle(rows: np.ndarray) -> np.ndarray:
    """Each median. The rows come in a random order, so the first ones will do."""
    ascending = np.sort(rows[:, :_MEDIAN_ROWS])
    middle = ascending.shape[1] // 2
    return (ascending[:, middle, None] + ascending[:, -1 - middle, None]) / 2
