"""Columns that repeat another column: exactly, on another scale, or with other labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from akci.tables.table import MAX_LEVELS, Table, first_appearance_codes

_NEAR_CORRELATION = 0.999
_BLOCK_CELLS = 1_000_000
_HEAD_ROWS = 1_000
# With so many values, and no coarser than this, a column in another's order holds all that it does.
_MANY_VALUES, _COARSEST = 30, 0.2
# Two running totals differ in their steps by more than this share of those steps' unevenness.
_STRAYING = 0.04
# More steps would be as small as the rounding.
_MOST_STEPS = 200


class Match(NamedTuple):
    copy: int
    original: int
    relation: str
    redundant: bool


def find_copies(table: Table, positions: list[int]) -> Iterator[Match]:
    """Match each column with one that is earlier in `positions` and is not a copy itself."""
    if len(positions) < 2:
        return
    correlated, in_step = (
        np.abs(_correlations(each, positions)) > _NEAR_CORRELATION
        for each in (table, _ranks(table))
    )
    suspects = np.tril(correlated | in_step | _same_pattern(table, positions), -1)
    for row in np.flatnonzero(suspects.any(axis=1)):
        copy, near = positions[row], None
        for column in np.flatnonzero(suspects[row]):
            original = positions[column]
            if relation := _relation(table, copy, original):
                suspects[:, row] = False
                yield Match(copy, original, relation, redundant=True)
                break
            if near is None and correlated[row, column] and not table.categorical[copy]:
                near = Match(copy, original, "nearly a copy", redundant=False)
        else:
            if near:
                yield near


def _ranks(table: Table) -> Table:
    """The first rows, with their ranks in place of their values."""
    head = table.values[:, :_HEAD_ROWS]
    return replace(table, values=np.where(np.isnan(head), np.nan, head.argsort().argsort()))


def _correlations(table: Table, positions: list[int]) -> np.ndarray:
    """Pearson's correlation of each pair, on the rows where both have a value."""
    low = np.fmin.reduce(table.values, axis=1)[positions, None]
    high = np.fmax.reduce(table.values, axis=1)[positions, None]
    counts, sums, squares, products = np.zeros((4, len(positions), len(positions)))
    step = _BLOCK_CELLS // len(positions)
    for start in range(0, table.n_rows, step):
        block = table.values[positions, start : start + step]
        block -= low
        block /= np.where(high > low, high - low, 1)
        missing = np.isnan(block)
        block[missing] = 0
        # One row of ones stands for every column when nothing is missing.
        present = (~missing if missing.any() else ~missing[:1]).astype(float)
        counts += present @ present.T
        sums += block @ present.T
        squares += block**2 @ present.T
        products += block @ block.T
    spread = counts * squares - sums**2
    with np.errstate(all="ignore"):
        correlations = (counts * products - sums * sums.T) / np.sqrt(spread * spread.T)
    # A pair that shares few rows is not the same measurement, however well those rows agree.
    enough = counts >= 0.5 * np.minimum.outer(counts.diagonal(), counts.diagonal())
    return np.where(enough & np.isfinite(correlations), correlations, 0)


def _same_pattern(table: Table, positions: list[int]) -> np.ndarray:
    """Which pairs of columns with few levels group the first rows in the same way."""
    head = table.values[positions, :_HEAD_ROWS]
    n_levels = 1 + np.count_nonzero(np.diff(np.sort(head, axis=1), axis=1) > 0, axis=1)
    groups = defaultdict(list)
    for index in np.flatnonzero(n_levels <= min(MAX_LEVELS, head.shape[1] / 4)):
        if n_levels[index] > 1:
            groups[first_appearance_codes(head[index]).tobytes()].append(index)
    same = np.zeros((len(positions), len(positions)), dtype=bool)
    for group in groups.values():
        same[np.ix_(group, group)] = True
    return same


def _relation(table: Table, copy: int, original: int) -> str | None:
    x, y = table.values[original], table.values[copy]
    shared = ~(np.isnan(x) | np.isnan(y))
    x, y = x[shared], y[shared]
    if np.array_equal(x, y):
        return "a copy"
    ordered = not (table.categorical[copy] or table.categorical[original])
    if ordered and _is_rescaled(x, y):
        return "a rescaled copy"
    if ordered and _is_monotone(x, y):
        return "a transformed copy"
    codes = first_appearance_codes(x)
    few_levels = codes.max() < min(MAX_LEVELS, len(codes) / 4)
    if few_levels and np.array_equal(codes, first_appearance_codes(y)):
        return "a relabelled copy"
    return None


def _is_rescaled(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether y = a x + b on every row, up to the rounding of the two columns."""
    dx, dy = x - x.mean(), y - y.mean()
    scale = np.abs(dx).max()
    if scale == 0:
        return False
    slope = (dx / scale) @ dy / ((dx / scale) @ dx)
    error = np.abs(dy - slope * dx).max()
    if error > _rounding(y) + abs(slope) * _rounding(x):
        return False
    # Rounding excuses only an error that is small beside the bulk, whatever the outliers are.
    deviations = np.abs(y - np.median(y))
    return bool(deviations.any() and error <= 0.1 * np.median(deviations[deviations > 0]))


def _is_monotone(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether y always rises with x, or always falls, as its logarithm or its inverse does."""
    fewer, more = sorted(len(np.unique(values)) for values in (x, y))
    if fewer < max(_MANY_VALUES, _COARSEST * more):
        return False
    # Any two running totals are in the same order too, that of the rows. They seldom repeat.
    may_be_totals = 2 * more > len(x) and any((np.diff(s * x) >= 0).all() for s in (1, -1))
    if may_be_totals and not _is_smooth(x, y):
        return False
    return any((np.diff(image[np.lexsort((image, x))]) >= 0).all() for image in (y, -y))


def _is_smooth(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the uneven steps of a sorted x recur in y, as they do in a smooth function of it."""
    stride = len(x) // _MOST_STEPS + 1
    steps = np.abs(np.diff([x[::stride], y[::stride]]))
    in_x, in_y = np.diff(np.log(steps[:, steps.all(axis=0)]), 2)
    return len(in_x) > 0 and bool(np.median(abs(in_y - in_x)) < _STRAYING * np.median(abs(in_x)))


def _rounding(values: np.ndarray) -> float:
    """A bound on the error from keeping a fixed number of decimals, or six significant digits."""
    head = values[:_HEAD_ROWS]
    step = next((10.0**-d for d in range(7) if (np.round(head, d) == head).all()), 0.0)
    return max(0.75 * step, 1e-5 * min(np.abs(values).max(), 1e3 * np.ptp(values)))
