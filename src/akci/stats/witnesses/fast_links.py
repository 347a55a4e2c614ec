"""Dependence in which one variable follows a fast wave of the other, as sales do the date.

The features are too smooth for that, and would miss it however strong it is. A periodogram finds
the wave, which is then tested as a variable of its own.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from akci.stats.fit.features import LINE
from akci.stats.fit.residuals import Block
from akci.stats.spectrum import RADIANS_A_CELL, places_of, rows_to_search, side_for
from akci.stats.witnesses.grid import Pair

# The cells of a periodogram. A column of dates may get more.
_CELLS = 512
# Up to this frequency, in radians a standard deviation, the features follow a wave.
_SLOWEST = 3.5
# With fewer values, a column has a feature for each.
_LEAST_LEVELS = 6
# These waves may use this share of the level. Each frequency counts as so many phases.
_SHARE = 0.01
_PHASES = 10
# A wave is tested if it could lower the p-value by this factor, unless that is already so low.
_WORTH_TESTING = 10
_SETTLED = 1e-4
# If a variable's noise moves a wave by fewer radians, the wave is mostly a function of Z, and one
# so fine that a misfit need not show.
_LEAST_BLUR = 2.0


class FastLink(NamedTuple):
    """A `wave` of one variable of a pair, the `other`, and what pays for having picked the wave."""

    pair: int
    wave: np.ndarray
    other: Block
    penalty: float


class _Side(NamedTuple):
    """The variable of a pair along which the `other` one may repeat."""

    pair: int
    along: Block
    other: Block


def fast_links(pairs: Sequence[Pair], pvalues: np.ndarray) -> Iterator[FastLink]:
    """The waves that promise a pair a much lower p-value than it has."""
    by_cells = defaultdict(list)
    for i, (x, y) in enumerate(pairs):
        for along, other in ((x, y), (y, x)) if pvalues[i] > _SETTLED else ():
            if (column := along.column).n_levels >= _LEAST_LEVELS and not column.categorical:
                cells = max(side_for(column.n_steps), _CELLS)
                by_cells[cells].append(_Side(i, along, other))
    for cells, sides in by_cells.items():
        yield from _links_on_grid(sides, cells, pvalues[[side.pair for side in sides]])


def _links_on_grid(sides: list[_Side], cells: int, pvalues: np.ndarray) -> Iterator[FastLink]:
    columns = {side.along.column for side in sides}
    places = {column: places_of(column, rows_to_search(column.n), cells) for column in columns}
    sums, squares = np.empty((len(sides), cells), np.float32), np.empty(len(sides))
    for k, (_, along, other) in enumerate(sides):
        own = places[along.column]
        residual = other.features[LINE, : len(own)]
        sums[k], squares[k] = np.bincount(own, residual, cells), residual.dot(residual)
    transforms = fft.rfft(sums)
    transforms[:, : int(_SLOWEST / RADIANS_A_CELL) + 1] = 0
    heights = abs(transforms)
    # There are half as many frequencies as cells, for each of the two variables.
    penalty = cells / _SHARE
    at_best = penalty * np.exp(-(heights.max(axis=1) ** 2) / (squares + 1e-30))
    for k in np.flatnonzero(_WORTH_TESTING * at_best < pvalues).tolist():
        (i, along, other), best = sides[k], int(heights[k].argmax())
        frequency, noise = best * RADIANS_A_CELL, along.features[LINE].dot(along.target)
        if frequency * abs(noise) / along.column.n > _LEAST_BLUR:
            angle = frequency * along.column.raw.astype(float) + np.angle(transforms[k, best])
            yield FastLink(i, np.cos(angle), other, _PHASES * penalty)
