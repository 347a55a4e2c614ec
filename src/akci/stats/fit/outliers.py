"""Noise with a tight core and far outliers, as from typos, wrong units, dropouts or long delays.

The outliers pull a least-squares fit off the core, and can make normal scores look likelier than
the scale on which the signal adds up. Either leaves a curve in Z in the residuals of the core,
which two such variables share.
"""

from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis, outside
from akci.stats.fit.means import Crossing

# In median sizes of the residual: the most that a row pulls at the fit, the most that it keeps of
# its residual, and where it belongs to the core by half.
_PULL, _REACH, _CORE = 2.0, 5.0, 8.0
# A smaller share of outliers drowns little, and may be the very rows that depend on X.
_MANY = 0.04
# Less noise than this share of the fit's spread may be rounding, as in copied values.
_LEAST_NOISE = 0.005
# Neighbours that share more of the core's residual show a misfit.
_MOST_SHARED = 0.15
# Clipped rows answer no step, so a plain one would fall short.
_STRIDE = 1.3
_MAX_STEPS = 30
# A step that moves the fit by less than this share of a median residual is the last.
_SETTLED = 0.03
_MEDIAN_ROWS = 1024


class Outliers(NamedTuple):
    """What features need to know of the rows that were drawn in.

    Attributes:
        weights: Near 0 on outliers, if those would drown the other rows' noise, and else 1.
        signs: Near 1 on high outliers, -1 on low ones, and 0 on the other rows.
    """

    weights: np.ndarray
    signs: np.ndarray


class Steadied(NamedTuple):
    """Standardised `values` with their outliers drawn in, and their `noise`."""

    values: np.ndarray
    noise: np.ndarray
    outliers: Outliers


def steadied(scales: np.ndarray, log_slope: float, basis: Basis, terms: int) -> Steadied | None:
    """A variable on the likelier of its `scales`, fitted on the first `terms` functions.

    The second scale, if there is one, has that mean `log_slope` by the first. The likelihood is
    Cauchy's, as even Laplace's would be decided by the outliers. The result is None if the core's
    residual is largely misfit, which would be magnified.
    """
    residuals, sizes = _huber(scales.copy(), basis.functions[1:terms], basis.crossing)
    losses = np.log(sizes + np.square(residuals) / (4 * sizes)).mean(axis=1)
    losses[1:] -= log_slope
    best = losses.argmin()
    fitted = scales[best] - residuals[best]
    size = max(sizes[best, 0], least := _LEAST_NOISE * fitted.std())
    relative, reach = residuals[best] / (_REACH * size), _REACH * size
    noise = reach * np.tanh(relative)
    core = 1 / (1 + np.minimum(abs(relative) * (_REACH / _CORE), 1e3) ** 4)
    inside = noise * core
    if basis.layout.probes.shared(inside, inside) > _MOST_SHARED * inside.dot(inside):
        return None
    drowned = size > least and core.mean() < 1 - _MANY
    outliers = Outliers(core if drowned else np.ones_like(core), np.copysign(1 - core, noise))
    values = fitted + noise
    spread = values.std() + np.float32(1e-12)
    return Steadied((values - values.mean()) / spread, noise / spread, outliers)


def _huber(
    values: np.ndarray, functions: np.ndarray, crossing: Crossing | None
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals of Huber's fit around their median, in place, and their median sizes.

    The `functions` are orthonormal, so each step is a projection of the clipped residuals.
    """
    residuals = outside(values, functions, crossing)
    for _ in range(_MAX_STEPS):
        residuals -= _middle(residuals)
        sizes = _middle(abs(residuals)) + np.float32(1e-12)
        pulls = _STRIDE * residuals.clip(-_PULL * sizes, _PULL * sizes)
        steps = pulls - outside(pulls.copy(), functions, crossing)
        # The median takes the constant's place.
        steps -= steps.mean(axis=1, keepdims=True)
        residuals -= steps
        if (np.vecdot(steps, steps) < residuals.shape[1] * (_SETTLED * sizes[:, 0]) ** 2).all():
            break
    return residuals, sizes


def _middle(rows: np.ndarray) -> np.ndarray:
    """Each median. The rows come in a random order, so the first ones will do."""
    ascending = np.sort(rows[:, :_MEDIAN_ROWS])
    middle = ascending.shape[1] // 2
    return (ascending[:, middle, None] + ascending[:, -1 - middle, None]) / 2
