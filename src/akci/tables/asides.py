"""The lines among a file's rows that are no data: gaps, comments, rules, totals and footnotes."""

import re

import pandas as pd

_RULE = re.compile(r"[-=_+| :]*(---|===)[-=_+| :]*|```\w*")
_SUMMARY = re.compile(
    r"((grand |sub)?total[es]?( g[eé]n?[eé]?ral)?|sum(me)?|gesamt(summe|ergebnis)?"
    r"|mean|average|median|mittelwert|moyenne|std\.? ?dev\.?)( \(.*\))?:?",
    re.IGNORECASE,
)
_LAST_LINES = 5


def without_asides(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The rows of data. A line that is skipped though it could hold some gets a note."""
    present = cells.notna()
    n_filled = present.sum(axis=1)
    keep = n_filled > 0
    first = cells.iloc[:, int(present.any().argmax())]
    if first.dtype.kind == "O":
        labels = first[keep].astype("string").str.strip().fillna("")
        alone = n_filled[keep] == 1
        blank = (labels == "") & first[keep].notna() & alone
        keep[labels.index[blank | _is_comment(labels, alone, notes)]] = False
        ruled = cells.loc[labels.index[labels.str.fullmatch(_RULE.pattern)]]
        # Dashes beside values only stand for a missing one.
        has_words = ruled.iloc[:, 1:].map(_is_word).any(axis=1)
        keep[ruled.index[~has_words]] = False
    for line in keep.index[keep][: -_LAST_LINES - 1 : -1]:
        if not (label := _closing_label(cells, line, n_filled.median() > 1)):
            break
        keep[line] = False
        notes.append(f"Skipped as a total or footnote: line {line}, {label[:40]!r}.")
    return cells if keep.all() else cells[keep]


def _is_comment(labels: pd.Series, alone: pd.Series, notes: list[str]) -> pd.Series:
    hashed = labels.str.startswith("#")
    with_cells = hashed & ~alone & labels.str.startswith("# ")
    # Among names, "# 12" is one more. Among numbers, it is a row that was commented out.
    if with_cells.any() and not labels.str.fullmatch(r"[-+.,\d]+").any():
        with_cells &= ~labels.str.fullmatch(r"# \d+")
    if lines := labels.index[with_cells].tolist():
        notes.append(f"Skipped as comments: {len(lines):,} of the lines, from line {lines[0]} on.")
    return with_cells | (hashed & alone)


def _is_word(cell: object) -> bool:
    return pd.notna(cell) and any(map(str.isalnum, str(cell)))


def _closing_label(cells: pd.DataFrame, line: int, has_columns: bool) -> str | None:
    """The first cell of a line at the end, if that makes it a total or a footnote."""
    filled = cells.loc[line].dropna()
    if not isinstance(filled.iloc[0], str):
        return None
    label, column = filled.iloc[0].strip(), cells[filled.index[0]]
    leads = not cells.loc[:, : filled.index[0]].iloc[:, :-1].count().any()
    footnote = len(filled) == 1 and has_columns and leads and " " in label
    # Without a mean above it, SD is a code like any other.
    above = str(column.loc[: line - 1].iloc[-1:].squeeze()).strip()
    if footnote or _SUMMARY.fullmatch(above if label.upper() == "SD" else label):
        return label if (column.astype("string").str.strip() == label).sum() == 1 else None
    return None
