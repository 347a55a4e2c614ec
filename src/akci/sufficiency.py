"""Whether the rows that are complete for a question are enough to answer it.

A large p-value from rows that could not have shown a dependence would pass for independence.
"""

from collections.abc import Iterable

import numpy as np
from propcache.api import cached_property

from akci.samples import Positions
from akci.tables.table import Table

MIN_ROWS = 20
# Rows that are missing by chance would not make a column's other values this much rarer.
_RARER = 10
_FIRST_ROWS = 500


class Sufficiency:
    """What the questions on one table need of their complete rows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._flattens: dict[tuple[int, int], bool] = {}

    @cached_property
    def levels(self) -> list[int]:
        """The levels of each category. A numeric column counts as having two."""
        table = self._table
        return [
            int(np.nanmax(values, initial=0)) + 1 if categorical else 2
            for values, categorical in zip(table.values, table.categorical, strict=True)
        ]

    def rows_needed(self, given: Positions) -> int:
        return MIN_ROWS + 2 * sum(self.levels[z] - 1 for z in given)

    def flattened(self, sides: Iterable[Positions], gaps: Positions) -> tuple[int, int] | None:
        """A variable that stops varying where one of the `gaps` has a value, and that column.

        If only smokers are asked how much they smoke, the answers tell nothing about not smoking.
        """
        for side in sides:
            for gappy in gaps:
                if all(self._is_flattened(position, gappy) for position in side):
                    return side[0], gappy
        return None

    def _is_flattened(self, position: int, gappy: int) -> bool:
        if (known := self._flattens.get((position, gappy))) is None:
            known = self._flattens[position, gappy] = _stops_varying(
                self._table.values[position], self._table.values[gappy]
            )
        return known


def _stops_varying(values: np.ndarray, gappy: np.ndarray) -> bool:
    # The first rows clear most columns.
    for rows in (slice(_FIRST_ROWS), slice(None)):
        left = values[rows][~(np.isnan(values[rows]) | np.isnan(gappy[rows]))]
        # A value that all but a few rows have is the median of a few dozen.
        head = np.sort(left[: 2 * MIN_ROWS])
        usual = head[len(head) // 2] if len(head) else np.nan
        if (others := np.count_nonzero(left != usual)) >= MIN_ROWS:
            return False
    present = values[~np.isnan(values)]
    return len(left) > 0 and bool(_RARER * (others + 1) <= len(left) * np.mean(present != usual))
