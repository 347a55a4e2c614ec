"""The frequencies at which a function of the rows repeats along one or several columns of Z."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np
from scipy import fft

from akci.stats.column import Column

# Rows are folded onto a grid this many standard deviations wide. That loses nothing at the grid's
# own frequencies, which then lie close enough for a wave between two of them to show.
_SPAN = 7.0
RADIANS_A_CELL = 2 * np.pi / _SPAN
# The cells along each axis of a grid, by its number of columns. A single column gets so many a row.
_CELLS = {2: 64, 3: 24, 4: 12, 5: 8}
_CELLS_A_ROW, _MOST_CELLS = 3, 2**22
# The most that all the grids on equally many columns may have together.
_ALL_CELLS = 150_000
_ROWS_BY_ROOT = 100
# Slower waves, in radians a standard deviation, do not repeat within the bulk of the rows.
_SLOWEST = 2.5
# What a peak must have beyond the highest one that noise would give, in noise variances.
_MARGIN = 10
# The frequencies this many cells away lie outside the peak of a wave.
_BESIDE = 3


class Peak(NamedTuple):
    """Its height beyond chance, in noise variances, and its radians along each column."""

    excess: float
    frequency: np.ndarray


def peaks(values: np.ndarray, columns: Sequence[Column]) -> list[Peak]:
    """The sharpest peak of each periodogram of centred `values` that has one, highest first."""
    steps = max([len(values), *(column.n_steps for column in columns)])
    found = list(_peaks_in(values, columns, 1, side_for(steps)))
    some = values[: rows_to_search(len(values))]
    for width, side in _CELLS.items():
        if 0 < comb(len(columns), width) * side**width <= _ALL_CELLS:
            found += _peaks_in(some, columns, width, side)
    return sorted(found, key=lambda peak: -peak.excess)


def shared_in_waves(x: np.ndarray, y: np.ndarray, column: Column) -> float:
    """What the waves that stand out along a `column` that ticks put into the sum of x times y."""
    side, sign = side_for(column.n_steps), np.sign(x.dot(y))
    places = places_of(column, len(x), side)
    first, second = (_transform(values, [places], side) for values in (x, y))
    plain = _excess(abs(first + sign * second), x + sign * y, len(first)) > 0
    # With a row on each step, the sum over all frequencies would be that over the rows.
    return 2 * np.vdot(first[plain], second[plain]).real / side * column.n_steps / len(x)


def fast_wave(values: np.ndarray, column: Column, slowest: float) -> np.floating:
    """By how many standard errors a wave of at least that speed stands out, if `column` ticks."""
    side = side_for(column.n_steps)
    heights = abs(_transform(values, [places_of(column, len(values), side)], side))
    highest = heights[int(slowest / RADIANS_A_CELL) :].max()
    return np.sqrt(np.maximum(_excess(highest, values, len(heights)), 0))


def rows_to_search(n: int) -> int:
    """A signal that could bias a witness on `n` rows shows on so many of them."""
    return int(_ROWS_BY_ROOT * n**0.5)


def side_for(n: int) -> int:
    """The cells of a grid that tells `n` evenly spread values apart."""
    return min(1 << (_CELLS_A_ROW * n).bit_length(), _MOST_CELLS)


def places_of(column: Column, n: int, side: int) -> np.ndarray:
    """The cell of each of the first `n` rows."""
    places = np.rint(column.raw[:n] * (side / _SPAN)).astype(np.intp)
    return places - places // side * side


def _transform(values: np.ndarray, places: list[np.ndarray], side: int) -> np.ndarray:
    """The Fourier transform of `values`, summed in the cells at their `places`, and flattened."""
    shape = (side,) * len(places)
    grid = np.bincount(np.ravel_multi_index(places, shape), values, side ** len(places))
    return fft.rfftn(grid.astype(np.float32).reshape(shape)).ravel()


def _excess(heights: np.ndarray, values: np.ndarray, tried: int) -> np.ndarray:
    return 2 * heights**2 / (values.dot(values) + 1e-30) - 2 * log(tried) - _MARGIN


def _peaks_in(
    values: np.ndarray, columns: Sequence[Column], width: int, side: int
) -> Iterator[Peak]:
    places = [places_of(column, len(values), side) for column in columns]
    for chosen in combinations(range(len(columns)), width):
        heights = abs(_transform(values, [places[i] for i in chosen], side))
        # A wave's peak is narrow. A jump or a trend raises a whole range of frequencies.
        narrow = heights.copy()
        narrow[_BESIDE:-_BESIDE] -= np.maximum(heights[: -2 * _BESIDE], heights[2 * _BESIDE :])
        narrow[_too_slow(side, width)] = -np.inf
        best = narrow.argmax()
        if (excess := _excess(heights[best], values, len(heights) * comb(len(columns), width))) > 0:
            frequency = np.zeros(len(columns))
            frequency[list(chosen)] = _frequencies(best, side, width)
            yield Peak(float(excess), frequency)


def _frequencies(entries: np.ndarray | np.intp, side: int, width: int) -> np.ndarray:
    """Those of some entries of a flattened transform, with one row for each column."""
    steps = np.array(np.unravel_index(entries, (*[side] * (width - 1), side // 2 + 1)))
    return np.where(steps > side // 2, steps - side, steps) * RADIANS_A_CELL


@lru_cache(maxsize=32)
def _too_slow(side: int, width: int) -> np.ndarray:
    entries = np.arange(side ** (width - 1) * (side // 2 + 1))
    return entries[np.linalg.norm(_frequencies(entries, side, width), axis=0) < _SLOWEST]
