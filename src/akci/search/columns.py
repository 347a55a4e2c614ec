"""Which columns take part in a search."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from akci.sufficiency import MIN_ROWS
from akci.tables.screening import Screening, screen
from akci.tables.table import Table

# A function's table may be a placeholder that only lends its names, as for d-separation.
_PLACEHOLDER_ROWS = 30


def choose_columns(table: Table, mentioned: Collection[Hashable], for_function: bool) -> Screening:
    """`screen` the table, and also set aside the columns that too few rows could test."""
    nothing = Screening({}, {}, [])
    if for_function and table.n_rows < _PLACEHOLDER_ROWS:
        return nothing
    found = screen(table, mentioned)
    if for_function and len(table.names) - len(found.set_aside) < 2:
        return nothing

    stranded = _stranded(table, [i for i in range(len(table.names)) if i not in found.set_aside])
    return replace(found, set_aside=found.set_aside | stranded)


def _stranded(table: Table, columns: list[int]) -> dict[int, str]:
    """The columns that cannot be tested against most others, each with a sentence that says so.

    An untestable pair stays an edge, so such a column would be a hub. It would enter every pair's
    conditioning sets, and make a collider of every two columns that are apart.
    """
    missing = np.isnan(table.values)[columns]
    n_missing = missing.sum(axis=1)
    stranded = {}
    for i, own, n_own in zip(columns, missing, n_missing, strict=True):
        # Only a pair whose gaps add up to nearly every row needs counting.
        doubtful = np.flatnonzero(n_own + n_missing > table.n_rows - MIN_ROWS)
        n_untestable = sum(
            np.count_nonzero(~(own | missing[j])) < MIN_ROWS for j in doubtful if columns[j] != i
        )
        if 2 * n_untestable > len(columns) - 1:
            stranded[i] = (
                f"Column {table.names[i]!r} has {table.n_rows - n_own:,} values, and too few "
                f"complete rows to be tested against {n_untestable} of the other columns, so it "
                "is left out. That is no evidence that it is independent of them."
            )
    if len(columns) - len(stranded) < 2:
        return {}
    return dict(sorted(stranded.items(), key=lambda item: str(table.names[item[0]])))
