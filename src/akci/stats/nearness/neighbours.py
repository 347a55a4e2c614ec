"""Rows that are nearest to one another in Z.

A walk through Z follows one or two columns well, and an oblique misfit hardly at all. Nearest
neighbours see about the same share of a misfit whichever way it runs.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from propcache.api import cached_property
from scipy.special import ndtri

from akci.stats.column import CELLS, Column

# Neighbours are sought among so many consecutive rows of a curve through Z. They show nearly as
# much of a misfit as those from a k-d tree, in a tenth of the time.
_STRETCH = 64
_STRETCHES_AT_ONCE = 32
# The ranks of the near neighbours, and of those a little further off. Rank 0 is the row itself.
_NEAR, _FAR = slice(1, 4), slice(7, 13)
# Mutual neighbours count twice, so this is about three standard errors.
_PLAIN = 4.0
# A pair counts half at the squared distance that this share of the pairs is within, plus a little.
_CLOSEST_SHARE, _TOUCHING = 0.1, 1e-3
# Near neighbours miss a share of a jump that grows with their spacing.
_BY_SPACING = 5
# Coordinates come from ranks, or in so many steps to a unit, so that float32 noise from a change of
# unit does not swap neighbours.
_MINOR_STEPS = 16
_CELL_SCORES = ndtri((np.arange(CELLS) + 0.5) / CELLS).astype(np.float32)


def spacing(n: int | np.ndarray, width: int) -> np.ndarray:
    """Between neighbours among `n` rows, as a share of the range of each of `width` columns."""
    return np.power(n, -1 / width)


class Neighbours:
    """The nearest rows to each row, or to a `sample` of that many from all along the `curve`.

    A sample has only its near neighbours. Where columns are close to collinear, distances would
    overlook the small differences between them, so each of the `minor_axes` replaces its column.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        curve: np.ndarray,
        minor_axes: Mapping[Column, np.ndarray],
        sample: int | None = None,
    ) -> None:
        self._n, self._width = len(curve), len(columns)
        self.spacing = float(spacing(self._n, self._width))
        length = min(_STRETCH, self._n)
        count = -(-min(sample or self._n, self._n) // length)
        starts = np.arange(count) * (self._n - length) // max(count - 1, 1)
        stretches = curve[starts[:, None] + np.arange(length)]
        ranks = (_NEAR if sample else _FAR).stop
        z = [_coordinate(column, stretches) for column in columns if column not in minor_axes]
        z += [_in_steps(across.take(stretches)) for across in minor_axes.values()]
        parts = [slice(i, i + _STRETCHES_AT_ONCE) for i in range(0, count, _STRETCHES_AT_ONCE)]
        found = [_nearest_within(stretches[part], [c[part] for c in z], ranks) for part in parts]
        self._ranked, self._distances = map(np.hstack, zip(*found, strict=True))

    def plain_sum(self, x: np.ndarray, y: np.ndarray, total: float) -> float:
        """How much of the `total` of x times y is shared with neighbours, or 0 if in doubt."""
        terms = (self._crossed(x, y, _NEAR) * self._closeness).sum(axis=0)
        agreed = terms.sum() * np.sign(total)
        return agreed * self._n / len(terms) if agreed > _PLAIN * terms.dot(terms) ** 0.5 else 0.0

    def bias(self, rows: np.ndarray, ranks: slice = _NEAR) -> float:
        """What neighbours share of the witness of `rows`, in its standard errors.

        Near neighbours show it with an error of about a half.
        """
        witness = rows[0] * rows[1]
        unit = np.copysign(np.sqrt(witness.dot(witness) + 1e-30), witness.sum())
        return float(self.shared(rows[0], rows[1], ranks) / unit)

    def shared(self, x: np.ndarray, y: np.ndarray, ranks: slice = _NEAR) -> float:
        """The sum of x times y, with one of the two from a neighbour."""
        return self._crossed(x, y, ranks).mean() * self._n

    def bias_and_most(self, rows: np.ndarray) -> tuple[float, float]:
        """`bias`, and that with what is too fine to see: the more, the faster it fades by rank."""
        near, far = self.bias(rows), self.bias(rows, _FAR)
        fading = self._width * max(near - far, 0)
        return near, max(near, 0) * (1 + _BY_SPACING * self.spacing) + fading

    def differences(self, values: np.ndarray) -> tuple[float, float]:
        """The mean squared difference from the near neighbours, and from those further off."""
        own, *_ = ranked = values.take(self._ranked)
        return np.square(ranked[_NEAR] - own).mean(), np.square(ranked[_FAR] - own).mean()

    @cached_property
    def _closeness(self) -> np.ndarray:
        """Weights of the near neighbours, 1 a row in all. Only the closest share a fine misfit."""
        place = int(_CLOSEST_SHARE * self._distances.size)
        half = np.partition(self._distances, place, axis=None)[place] + _TOUCHING
        weights = 1 / (self._distances + half)
        return weights * (weights.shape[1] / weights.sum())

    def _crossed(self, x: np.ndarray, y: np.ndarray, ranks: slice) -> np.ndarray:
        """Each row's x times y, with one of the two from a neighbour, as (`ranks`, rows)."""
        own, others = self._ranked[0], self._ranked[ranks]
        return (x.take(own) * y.take(others) + y.take(own) * x.take(others)) / 2


def _coordinate(column: Column, rows: np.ndarray) -> np.ndarray:
    if column.discrete:
        return column.levels.take(rows)
    return _CELL_SCORES.take(column.cell.take(rows))


def _in_steps(across: np.ndarray) -> np.ndarray:
    return np.round(across * (_MINOR_STEPS / (abs(across).mean() + 1e-30))) / _MINOR_STEPS


def _nearest_within(
    stretches: np.ndarray, z: list[np.ndarray], ranks: int
) -> tuple[np.ndarray, np.ndarray]:
    """For the rows of `stretches`, the rows at each rank of distance, as (ranks, rows).

    The squared distances of the near ones follow.
    """
    length = stretches.shape[1]
    # A distance's last bits give way to the step from one row to the other, so that a plain sort
    # finds the neighbours, and equal rows do not all choose the same ones.
    keys = _squared_distances(np.stack(z, axis=1, dtype=np.float32)).view(np.int32)
    mask, steps = _key_parts(length)
    keys &= mask
    keys |= steps
    keys.sort()
    places = ((keys[..., :ranks] & (_STRETCH - 1)) + steps[0, :, None]) % length
    places += np.arange(0, stretches.size, length, dtype=np.int32)[:, None, None]
    # A view would keep all the keys alive.
    distances = keys.reshape(-1, length)[:, _NEAR].T.copy().view(np.float32)
    return stretches.astype(np.int32).take(places.reshape(-1, ranks).T), distances


@lru_cache
def _key_parts(length: int) -> tuple[np.ndarray, np.ndarray]:
    """The mask also drops the sign of a rounding error, and puts each row first in its own list."""
    places = np.arange(length, dtype=np.int32)
    steps = (places - places[:, None]) % length
    return (steps > 0) * np.int32(2**31 - _STRETCH), steps


def _squared_distances(z: np.ndarray) -> np.ndarray:
    """Between the rows of each stretch, from coordinates of shape (stretches, columns, rows)."""
    z = z - z[..., :1]
    # With a 1 and the squared length as two more coordinates, one product gives them all.
    squares = np.square(z).sum(axis=1, keepdims=True)
    one = np.ones_like(squares)
    return np.hstack([z, one, squares]).mT @ np.hstack([-2 * z, squares, one])
