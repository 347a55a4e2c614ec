"""Which columns take part in a search."""

from collections import defaultdict
from collections.abc import Collection, Hashable

import numpy as np

from akci.search.tester import content_key
from akci.sufficiency import MIN_ROWS
from akci.tables.screening import Screening, screen
from akci.tables.table import Table

# A function's table may be a placeholder that only lends its names, as for d-separation.
_PLACEHOLDER_ROWS = 30


def choose_columns(
    table: Table, mentioned: Collection[Hashable], named: bool, for_function: bool
) -> Screening:
    """Screen the table. Of equally full twins, keep one that the knowledge has `mentioned`."""
    nothing = Screening({}, {}, [])
    if for_function and table.n_rows < _PLACEHOLDER_ROWS:
        return nothing
    found = screen(table)
    if for_function and len(table.names) - len(found.set_aside) < 2:
        return nothing

    def rank(i: int) -> tuple[int, bool, int]:
        # Where names are positions, only the content can choose the same twin in any order.
        tie = 0 if named else content_key(table, i)
        return int(np.isnan(table.values[i]).sum()), table.names[i] not in mentioned, tie

    copies = defaultdict(list)
    for copy, original in found.twins.items():
        copies[original].append(copy)
    set_aside, twins = dict(found.set_aside), dict(found.twins)
    for original, group in copies.items():
        kept = min([original, *sorted(group, key=lambda i: str(table.names[i]))], key=rank)
        if kept != original:
            for i in [original, *group]:
                twins[i] = kept
                set_aside[i] = (
                    f"Column {table.names[i]!r} is a copy of {table.names[kept]!r}, up to its "
                    "scale or labels, which stands for both in the graph."
                )
            del twins[kept], set_aside[kept]
    remarks = [note for note in found.notes if note not in found.set_aside.values()]
    set_aside |= _stranded(table, [i for i in range(len(table.names)) if i not in set_aside])
    return Screening(set_aside, twins, [*set_aside.values(), *remarks])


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
