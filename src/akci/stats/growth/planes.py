"""Jumps and creases along oblique planes in Z, such as where one column overtakes another.

A scan of many directions finds roughly where the residuals step. A soft step starts there, and is
then fitted together with those found before. One that stays soft serves as a smooth ridge.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from akci.stats.column import Column
from akci.stats.fit.basis import orthonormalised
from akci.stats.growth.growing_fit import FEW_SIDES, KEEP, GrowingFit
from akci.stats.growth.soft_steps import StepFitter, Steps
from akci.stats.products import inner, ones, project_out
from akci.stats.sorting import order_by

_MAX_WIDTH = 12
_MAX_PLANES = 8
# A difference between columns that has less variance than this is an axis of its own. Their normal
# scores are too rough to keep it.
_THIN = 0.05
# A step that could bias a witness shows on this multiple of √rows, so no more are searched.
_ROWS_BY_ROOT = 50
# The random directions of the scan, by the columns of Z. Each has this many bins.
_DIRECTIONS = {1: 1, 2: 12, 3: 48}
_MOST_DIRECTIONS = 128
_BINS = 24
_SQUEEZE = 0.6
_FIRST_STEEPNESS = 4
_TRIES = 2
# What a step must explain, in noise variances: in the scan, and in the end beyond one a weight.
_IN_SCAN = 9
_IN_THE_END = 26
# A step rises where its argument is below this. It is really a jump if few rows lie even in a wider
# band. Few in the rise alone could also mean a gentle step in the tails.
_RISE, _AROUND_RISE = 2, 6
_JUMP_SHARE = 0.42
# A boundary can stray beyond that rise where it has two scales to follow, or where there are so
# many rows that a slight bend in it matters.
_ROWS_FOR_A_BEND = 2_500
# It is then sought among one in so many of the rows, on either side of the plane.
_NEARBY = 8
# A signal that takes this many planes is not made of planes, and more of them would find more.
_MANY = 6


class Planes(NamedTuple):
    """What a search found.

    Attributes:
        distances: For each plane, the argument of its step on each row.
        share: What the steps explain of the shared residual's variance.
        bias_beyond: The standard errors of bias that more planes might find.
        coordinates: The functions of Z in which those arguments are linear.
    """

    distances: list[np.ndarray]
    share: float
    bias_beyond: float
    coordinates: np.ndarray


NO_PLANES = Planes([], 0.0, 0.0, np.empty((0, 0)))


def find_planes(fit: GrowingFit) -> Planes:
    if not 2 <= len(_ordered(fit)) <= _MAX_WIDTH:
        return NO_PLANES
    # A boundary may be flat on either scale.
    return planes_across(fit, _axes(fit), [c.raw for c in _ordered(fit) if c.rescaled])


def planes_across(fit: GrowingFit, axes: np.ndarray, others: list[np.ndarray]) -> Planes:
    """Planes that start out across some centred `axes`, and may then turn towards the `others`."""
    decorrelated = _decorrelated(axes)
    z = np.array([np.ones(fit.n), *decorrelated, *others], np.float32)
    n = min(fit.n, int(_ROWS_BY_ROOT * fit.n**0.5))
    functions, target = fit.functions, fit.shared_residual()[None, :n]
    if n < fit.n:
        functions = orthonormalised(functions[:, :n].copy())[0]
        project_out(functions, target)
    scan = _Scan(axes[:, :n], decorrelated[:, :n])
    fitter = StepFitter(z[:, :n], functions, target[0])
    steps, gains = Steps(np.empty((0, len(z))), target[0]), []
    total, bar = steps.loss + 1e-30, _IN_THE_END + 2 * len(z)
    for _ in range(min(_MAX_PLANES, fit.room // (2 * len(z)))):
        noise = steps.loss / (n - len(functions) - 2 * steps.planes.size) + 1e-30
        for start in islice(scan.starts(steps.residual * fit.trusted[:n], noise), _TRIES):
            planes = np.vstack([steps.planes, np.pad(start, (0, len(z) - len(start)))])
            more = fitter.refined(planes, steps.loss - bar * noise)
            if steps.loss - more.loss > bar * max(noise, _noise_at_change(steps, more)):
                gains.append((steps.loss - more.loss) / noise - 2 * len(z))
                steps = more
                break
        else:
            break
    # The shared residual has twice the signal of each target, and twice the variance.
    beyond = sum(gains[-2:]) / 4 * fit.n**0.5 / n if len(gains) >= _MANY else 0.0
    share = 1 - steps.loss / total * n / (n - 2 * steps.planes.size)
    return Planes(list(steps.planes.astype(np.float32) @ z), share, beyond, z)


def _noise_at_change(before: Steps, after: Steps) -> float:
    """The noise variance on the rows whose fit moved. Where it is large, so are chance gains."""
    change = np.square(before.residual - after.residual)
    return float(change.dot(np.square(after.residual)) / (change.sum() + 1e-30))


def add_planes(
    fit: GrowingFit, planes: Planes, *, has_ties: bool, jump_share: float = _JUMP_SHARE
) -> None:
    """Add each step, and the corners between two of them that pay."""
    if not planes.distances:
        return
    z = planes.coordinates
    for distance in planes.distances:
        step = np.tanh(distance)
        fit.offer(step * z, -np.inf)
        # The plane was fitted to both targets' noise. Its derivatives take that noise out of both.
        fit.offer((1 - step * step) * z, -np.inf)
    for a, b in combinations(planes.distances, 2):
        corner = np.tanh(a) * np.tanh(b) * z
        fit.offer(corner[:1], KEEP)
        fit.offer(corner[1:], KEEP + 1)
    may_stray = fit.n > _ROWS_FOR_A_BEND or any(column.rescaled for column in _ordered(fit))
    for distance in planes.distances:
        # A jump is only estimated, so rows next to it may be on the wrong side for both targets.
        if (abs(distance) < _AROUND_RISE).mean() < jump_share:
            fit.trusted[abs(distance) < _RISE] = 0
            if len(planes.distances) <= FEW_SIDES:
                fit.add_side(np.tanh(distance))
            if may_stray and not has_ties:
                place, reach = np.count_nonzero(distance < 0), fit.n // _NEARBY
                fit.distrust_noisy_runs(order_by(distance)[max(place - reach, 0) : place + reach])


def _ordered(fit: GrowingFit) -> list[Column]:
    return [c for c in fit.columns if not c.categorical and c.n_levels > 2]


def _axes(fit: GrowingFit) -> np.ndarray:
    thin = [across for across in fit.layout.minor_axes.values() if 0 < across.var() < _THIN]
    return np.array([*(c.scaled for c in _ordered(fit)), *((a - a.mean()) / a.std() for a in thin)])


def _decorrelated(axes: np.ndarray) -> np.ndarray:
    """On correlated axes, a damped fit could hardly turn a plane towards their differences."""
    return orthonormalised(axes.copy())[0] * np.float32(axes.shape[1] ** 0.5)


class _Scan:
    """The rows, binned along many directions of `z`, which are the `axes` decorrelated."""

    def __init__(self, axes: np.ndarray, z: np.ndarray) -> None:
        loadings = inner(axes, z).astype(float) / z.shape[1]
        diagonals = [a + sign * b for a, b in combinations(loadings, 2) for sign in (1, -1)]
        directions = np.vstack([_spread_directions(len(z)), *diagonals])
        directions /= np.sqrt(np.vecdot(directions, directions) + 1e-9)[:, None]
        self._directions = directions
        places = np.tanh(z.T @ (_SQUEEZE * directions.T).astype(np.float32))
        bins = ((places + 1) * (_BINS / 2.001)).astype(np.int32)
        bins += np.arange(len(directions), dtype=np.int32) * _BINS
        starts = np.arange(0, bins.size + 1, len(directions), dtype=np.int32)
        self._members = csc_array(
            (np.ones(bins.size, np.float32), bins.ravel(), starts),
            shape=(len(directions) * _BINS, len(bins)),
        )
        self._rows = sum(self._sides(ones(len(bins)))) + 3

    def _sides(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sums over the two bins before each inner edge, and over the two after it."""
        sums = (self._members @ values).reshape(-1, _BINS)
        twos = sums[:, 1:] + sums[:, :-1]
        return twos[:, :-2], twos[:, 2:]

    def starts(self, residual: np.ndarray, noise: float) -> Iterator[np.ndarray]:
        """Planes across which `residual` steps, the clearest first, and no two alike."""
        before, after = self._sides(residual)
        scores = (after - before) ** 2 / self._rows
        while scores.max() > _IN_SCAN * noise:
            which, edge = divmod(int(scores.argmax()), scores.shape[1])
            direction, place = self._directions[which], np.arctanh(2 * (edge + 2) / _BINS - 1)
            yield _FIRST_STEEPNESS * np.append(-place / _SQUEEZE, direction)
            scores[abs(self._directions @ direction) > 0.9] = scores[which] = 0


@lru_cache
def _spread_directions(width: int) -> np.ndarray:
    count = _DIRECTIONS.get(width, _MOST_DIRECTIONS)
    if width > 2:
        return np.random.default_rng(0).standard_normal((count, width))
    angles = np.arange(count) * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])[:, :width]
