"""Rows that have exactly the same values in some columns of Z, such as a shop and a week."""

from collections.abc import Sequence
from math import prod

import numpy as np
from propcache.api import cached_property

from akci.stats.column import Column
from akci.stats.sorting import order_by_integers

# Rows are grouped if they have fewer distinct values than this share of them.
_DISTINCT = 0.85
# Combinations are of use from more than a smooth basis has terms, until hardly any repeat.
FEW_COMBINATIONS = 16
_MOST_A_ROW = 20
_LEAST_TWINS = 20
# Larger groups that are equal in X and Y too are fixed by Z, and no copies.
_MOST_COPIES = 4
# The standard errors at which agreement between twins is believed.
_PLAIN = 2.5
# The groups get means if that is like having so many times the rows, and leaves this share.
_WORTH_MEANS, _LEAST_LEFT = 1.15, 1 / 3


class Grouping:
    """The rows, grouped by their values in the `columns`."""

    def __init__(self, *columns: Column) -> None:
        self.columns, self.joint = columns, len(columns) > 1

    @cached_property
    def _keys(self) -> np.ndarray:
        keys = self.columns[0].levels
        for column in self.columns[1:]:
            keys = keys * column.n_levels + column.levels
        return keys

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, group by group."""
        if not self.joint:
            return self.columns[0].order
        return order_by_integers(self._keys, _combinations(self.columns).bit_length())

    @cached_property
    def _twins(self) -> np.ndarray:
        """Pairs of rows from one group, as (2, pairs)."""
        ascending = self._keys.take(self.order)
        (equal,) = (ascending[1:] == ascending[:-1]).nonzero()
        return self.order.take([equal, equal + 1])

    @property
    def size(self) -> int:
        """The number of groups."""
        return len(self.order) - self._twins.shape[1] if self.joint else self.columns[0].n_levels

    @cached_property
    def levels(self) -> np.ndarray:
        """Each row's group."""
        return np.unique(self._keys, return_inverse=True)[1] if self.joint else self._keys

    def shared_by_twins(self, rows: Sequence[np.ndarray], of: Sequence[Column]) -> float:
        """What twins share of the sum of the product of two `rows`, or 0 if in doubt.

        In small groups, twins that are equal in both columns that the rows are `of` may be copies.
        """
        x, y = rows[0].take(self._twins), rows[1].take(self._twins)
        terms = x[0] * y[1] + x[1] * y[0]
        if not _is_plain(terms):
            return 0.0
        if self.size * _MOST_COPIES > len(self.order) and not all(c.has_ties for c in of):
            terms = terms[np.logical_or(*(np.not_equal(*c.levels.take(self._twins)) for c in of))]
        return float(terms.mean()) * len(self.order) / 2 if _is_plain(terms) else 0.0

    def drowns(self, rows: Sequence[np.ndarray], of: Sequence[Column]) -> bool:
        """Whether the groups' levels cost two standardised `rows` more power than means would.

        Each of the two is judged by itself, so the choice does not lean their product.
        """
        n = len(self.order)
        within = prod(1 - max(self.shared_by_twins([row, row], of), 0) / n for row in rows)
        return max(_WORTH_MEANS * within, _LEAST_LEFT) < 1 - self.size / n


def _is_plain(terms: np.ndarray) -> bool:
    return len(terms) >= _LEAST_TWINS and terms.sum() ** 2 > _PLAIN**2 * terms.dot(terms)


def find_groupings(columns: Sequence[Column]) -> list[Grouping]:
    """One for each column that repeats many values, and one for the coarsest columns together."""
    tied = sorted((c for c in columns if c.n_levels < _DISTINCT * c.n), key=lambda c: c.n_levels)
    found = [Grouping(column) for column in tied if not column.discrete]
    while tied and _combinations(tied) > _MOST_A_ROW * tied[0].n:
        tied.pop()
    if len(tied) > 1 and _combinations(tied) > FEW_COMBINATIONS:
        found.append(Grouping(*tied))
    return found


def _combinations(columns: Sequence[Column]) -> int:
    return prod(column.n_levels for column in columns)
