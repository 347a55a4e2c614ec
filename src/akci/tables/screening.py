"""Find the columns that would mislead a search, before it starts.

A copy of X separates X from everything, so a search that saw both would delete X's true edges.
An identifier says nothing, or stands in for whatever the rows were sorted by.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np

from akci.names import some_names
from akci.tables.copies import find_copies
from akci.tables.formulas import find_formulas
from akci.tables.table import Table

# On fewer values than this, a counter or a copy can arise by chance.
_ENOUGH_VALUES = 10

_ID_NAME = re.compile(
    r"(.* )?(u?u?id|key|serial)|id .*|unnamed.*"
    r"|(row|index|idx|counter|record|case|obs|patient|subject|participant|respondent)"
    r"( (no|nr|num|number))?"
)
_STAMP_NAME = re.compile(r"(.* )?(time ?stamp|date ?time|date|ts|epoch)( .*)?|.* at")
_TIME_NAME = re.compile(r"(.* )?(time|t|elapsed|clock|seconds|step|frame)( .*)?")


@dataclass(frozen=True)
class Screening:
    """`set_aside` gives the reason why a column stays out of the search, by position. `twins` names
    the column that stands for each copy."""

    set_aside: dict[int, str]
    twins: dict[Hashable, Hashable]
    remarks: list[str]

    @property
    def notes(self) -> list[str]:
        return [*self.set_aside.values(), *self.remarks]


def screen(table: Table, mentioned: Collection[Hashable] = ()) -> Screening:
    """Name the empty, constant, identifying and copied columns. Their order does not matter.

    Of two twins the fuller stays, then one that the knowledge has `mentioned`, and then the one
    with the shorter name: "age", not "age_2".
    """
    names = table.names
    n_present = table.n_rows - np.count_nonzero(np.isnan(table.values), axis=1)
    reasons = {}
    for position, column in enumerate(table.values):
        present = column if n_present[position] == table.n_rows else column[~np.isnan(column)]
        if reason := _why_useless(table, position, present):
            reasons[position] = f"Column {names[position]!r} {reason}, so it is left out."
        elif reason := _why_suspect(table, position, present):
            reasons[position] = (
                f"Column {names[position]!r} {reason}, so it is left out. If it is a variable, "
                'name it in --keep, or in the DataFrame\'s attrs["keep"].'
            )

    def rank(p: int) -> tuple[int, bool, int, str]:
        tie = len(str(names[p])) if table.named else table.content_key(p)
        return -n_present[p], names[p] not in mentioned, tie, str(names[p])

    usable = [p for p in range(len(names)) if p not in reasons and n_present[p] >= _ENOUGH_VALUES]
    preferred = sorted(usable, key=rank)
    twins, remarks = {}, []
    for match in find_copies(table, preferred):
        said = f"Column {names[match.copy]!r} is {match.relation} of {names[match.original]!r}"
        if match.redundant:
            twins[names[match.copy]] = names[match.original]
            reasons[match.copy] = f"{said}, which stands for both in the graph."
        else:
            remarks.append(f"{said}, so each can hide the other's edges; consider dropping one.")

    searched = [p for p in preferred if p not in reasons]
    for group in find_formulas(table, searched):
        tied = some_names(sorted((names[p] for p in group), key=repr))
        remarks.append(
            f"A sum, product or ratio ties together the columns {tied}, so they can "
            "hide one another's edges. Drop the one that was computed from the others."
        )

    gappy = [p for p in searched if n_present[p] < table.n_rows]
    if gappy:
        worst = min(gappy, key=lambda p: n_present[p])
        remarks.append(
            f"Values are missing in {len(gappy)} of the columns, most in {names[worst]!r} "
            f"({table.n_rows - n_present[worst]:,} of {table.n_rows:,} rows). "
            "Each test uses the rows that are complete for its own columns."
        )
    if len(table.repeats):
        remarks.append(
            f"{len(table.repeats):,} of the {table.n_rows:,} rows are copies of earlier ones. "
            "akci's own test counts each once."
        )
    set_aside = dict(sorted(reasons.items(), key=lambda item: str(names[item[0]])))
    return Screening(set_aside, twins, remarks)


def _why_useless(table: Table, position: int, present: np.ndarray) -> str | None:
    if len(present) == 0:
        return "is empty"
    if present.min() == present.max():
        return "is constant"
    if table.categorical[position]:
        n_levels = int(present.max()) + 1
        if n_levels > max(len(present) / 2, _ENOUGH_VALUES - 1):
            return f"looks like an identifier ({n_levels:,} labels in {len(present):,} rows)"
    return None


def _why_suspect(table: Table, position: int, values: np.ndarray) -> str | None:
    """Being sorted, or all distinct, is not enough: real variables are often both."""
    if table.categorical[position] or position in table.kept or len(values) < _ENOUGH_VALUES:
        return None
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(table.names[position]))
    name = spaced.lower().strip()
    if _ID_NAME.fullmatch(name) and _whole(values) and len(np.unique(values)) == len(values):
        return "looks like an identifier (whole numbers that never repeat)"
    steps = np.diff(values) if values[-1] > values[0] else -np.diff(values)
    if steps.min() < 0 or np.count_nonzero(steps) < 0.9 * len(steps):
        return None
    if position in table.dates or _STAMP_NAME.fullmatch(name):
        return "looks like a timestamp"
    low, typical, high = np.percentile(steps, [25, 50, 75])
    if typical == 1 and steps.min() > 0 and _whole(values):
        return "looks like a row counter"
    # The gaps of a sorted sample are irregular. A clock ticks evenly, and started long ago.
    started_long_ago = values.min() > 10 * np.ptp(values)
    if high - low < typical / 2 and (started_long_ago or _TIME_NAME.fullmatch(name)):
        return "looks like a timestamp"
    return None


def _whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())
