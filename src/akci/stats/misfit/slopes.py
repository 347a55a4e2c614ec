"""Slopes along a column of Z that differ between groups of rows, in both X and Y."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from akci.stats.column import Column
from akci.stats.fit.basis import MAX_ENTRIES, Basis
from akci.stats.fit.means import remove_means
from akci.stats.misfit.signs import VISIBLE
from akci.stats.nearness.groupings import Grouping

# A column that varies less within a group does so by rounding.
_LEAST_LENGTH = 1e-6
_FUNCTIONS = 4
# The slopes are fitted if they are so few, and have so many rows each.
_MOST_SLOPES, _ROWS_A_SLOPE = 224, 6


class Slopes(NamedTuple):
    """Those of a `grouping` along a function `z`. A witness owes them `bias` standard errors."""

    grouping: Grouping
    z: np.ndarray
    bias: float
    curved: bool


def shared_slopes(rows: np.ndarray, basis: Basis, groupings: Sequence[Grouping]) -> list[Slopes]:
    """Those that plainly add to the witness of centred `rows`, as a binary outcome's always do.

    Where the lines of a column differ, its curves may too.
    """
    found = []
    for grouping, column in product(groupings, basis.columns):
        for index, z in enumerate(_within(column, grouping.levels)):
            if bias := _owed(rows, z, grouping):
                found.append(Slopes(grouping, z, bias, index > 0))
            elif index == 0:
                break
    return found


def _within(column: Column, groups: np.ndarray) -> Iterator[np.ndarray]:
    """The column's smoothest functions, centred and orthonormal in each group, or 0."""
    earlier: list[np.ndarray] = []
    for index in range(min(_FUNCTIONS, len(column.costs))):
        (z,) = remove_means(np.array([column.function(index)], float), groups)
        for other in earlier:
            z -= other * np.bincount(groups, z * other)[groups]
        lengths = np.bincount(groups, z * z)
        earlier.append(z * ((lengths > _LEAST_LENGTH) / np.sqrt(lengths + 1e-30))[groups])
        yield earlier[-1].astype(np.float32)


def _owed(rows: np.ndarray, z: np.ndarray, grouping: Grouping) -> float:
    groups, witness = grouping.levels, rows[0] * rows[1]
    total, free = witness.sum(), len(z) - grouping.size
    varies = np.bincount(groups, z * z) > 0
    x, y, *spreads = (np.bincount(groups, w)[varies] for w in (*z * rows, *(z * rows) ** 2))
    products = (x * y - total / free) * np.sign(total)
    sizes = np.bincount(groups)[varies]
    # Against their own size alone, a few large slopes could never stand out.
    variance = min(products.dot(products), np.dot(*spreads * (sizes / (sizes - 1))[None]))
    if products.sum() <= VISIBLE * variance**0.5:
        return 0.0
    shared = products.sum() * free / max(free - len(products), 1)
    return shared / np.sqrt(witness.dot(witness) + 1e-30)


def terms_for(slopes: Sequence[Slopes], n: int) -> list[np.ndarray]:
    """A term for each slope, or none if the `n` rows cannot spare them."""
    count = sum(each.grouping.size for each in slopes)
    if count > min(_MOST_SLOPES, n / _ROWS_A_SLOPE, MAX_ENTRIES / n):
        return []
    return [
        z * (grouping.levels == group)
        for grouping, z, *_ in slopes
        for group in range(grouping.size)
    ]
