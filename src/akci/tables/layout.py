"""Where the table is in a file that people made: its separator, header and first row of data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from akci.tables.text import CURRENCIES, MISSING, number_pattern, tidy

# In order of preference. A space stands for any run of spaces and tabs.
SEPARATORS = ("\t", ";", ",", "|", " ")

_WITH_POINT = re.compile(number_pattern("."))
_WITH_COMMA = re.compile(number_pattern(","))
_MEASUREMENT = re.compile(rf"[-+({CURRENCIES}]*[.,]?\d[-+\d.,:/' eETZ]*[%){CURRENCIES}]?")
_AROUND_NUMBER = f" \t\xa0%{CURRENCIES}"
_BRACKETED = re.compile(r"[(\[].*[)\]]")
# Survey tools write each question's text and its internal name below the header.
_MOST_SUBHEADS = 2

Row = list[str]


def split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(lines: list[str]) -> str:
    """The separator that gives most lines the same number of cells."""
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1]
    agreement, numeric = {}, {}
    for separator in SEPARATORS:
        rows = [row for row in split_lines(lines, separator) if len(row) > 1]
        for width, count in Counter(map(len, rows)).most_common(1):
            cells = [cell.strip() for row in rows if len(row) == width for cell in row[:20]]
            agreement[separator] = count
            numeric[separator] = sum(map(_is_number, cells[-100:])) / len(cells[-100:])
    best = max(agreement.values(), default=0)
    chosen, *rivals = [mark for mark in agreement if agreement[mark] >= 0.7 * best] or [","]
    # Decimal commas, or lists inside cells, agree from line to line too. But they leave the header
    # in one piece, and the numbers broken.
    for rival in rivals:
        if agreement[rival] > agreement[chosen] and (chosen, rival) != ("\t", " "):
            gain = numeric[rival] - numeric[chosen]
            chosen = rival if gain > 0 or (gain == 0 and rival != " ") else chosen
    return chosen


def find_decimal(rows: list[Row], separator: str) -> str | None:
    """The file's decimal mark, or None if it has numbers such as 1,234 and nothing to settle it."""
    votes: Counter[tuple[bool, bool]] = Counter()
    unsettled = False
    for cell in (cell.strip(_AROUND_NUMBER) for row in rows for cell in row):
        if "." in cell or "," in cell:
            readings = bool(_WITH_POINT.fullmatch(cell)), bool(_WITH_COMMA.fullmatch(cell))
            votes[readings] += 1
            # Decimals seldom end in 0, and a file with semicolons seldom has decimal points.
            unsettled |= all(readings) and ("," in cell or separator == ";" or cell[-1] == "0")
    if votes[True, False] or votes[False, True]:
        return "." if votes[True, False] >= votes[False, True] else ","
    return None if unsettled and separator != "," else "."


def find_header(rows: list[Row]) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row that may hold data.

    Above the first row of numbers, the header is the row with the most names. That passes over
    titles, comments and group headings above it, and rows of units below it are skipped.
    """
    cells = {k: [tidy(cell) for cell in row] for k, row in enumerate(rows)}
    cells = {k: row for k, row in cells.items() if any(row)}
    body = list(cells.values())[len(cells) // 2 :]
    numeric = _numeric_columns(body)
    width = Counter(_n_filled(row) for row in body).most_common(1)[0][0]
    longest = max(map(len, body))

    def is_data(row: Row) -> bool:
        values = [row[j] for j in numeric if j < len(row) and row[j] not in MISSING]
        return bool(values) and 2 * _n_filled(row) > width and all(map(_is_measurement, values))

    if not numeric:
        header = next(
            k for k, row in cells.items() if _n_filled(row) >= min(width, 0.75 * width + 0.5)
        )
        return header, header + 1
    first = next((k for k, row in cells.items() if is_data(row)), len(rows))
    candidates = [
        k
        for k, row in cells.items()
        if k < first
        and 2 * _n_filled(row) >= max(width, 3 if width > 1 else 0)
        and not (_is_comment(row) and _n_filled(row) > longest + 1)
    ]
    if not candidates:
        numbered = first < len(rows) and _counts_up(cells[first], numeric)
        return (first, first + 1) if numbered else (None, first)

    def rank(k: int) -> tuple[bool, int, bool, int, int]:
        row = cells[k]
        n_names = min(len(set(row) - {""}), longest)
        n_names += not any(_is_measurement(row[j]) for j in numeric if j < len(row))
        n_gaps_below = sum(j not in cells for j in range(k, first))
        return not _is_comment(row), n_names, len(row) <= longest, -n_gaps_below, -k

    header = max(candidates, key=rank)
    start = header + 1
    while start <= header + _MOST_SUBHEADS and _is_units(cells.get(start, []), numeric):
        start += 1
    return header, start


def _numeric_columns(rows: list[Row]) -> list[int]:
    balance: Counter[int] = Counter()
    for row in rows:
        for position, cell in enumerate(row):
            if cell not in MISSING:
                balance[position] += 1 if _is_measurement(cell) else -1
    return sorted(position for position, excess in balance.items() if excess > 0)


def _is_number(cell: str) -> bool:
    return cell[-1:].isdigit() and bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def _is_measurement(cell: str) -> bool:
    return bool(_MEASUREMENT.fullmatch(cell))


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#")


def _n_filled(row: Row) -> int:
    return len(row) - row.count("")


def _counts_up(row: Row, numeric: list[int]) -> bool:
    """Whether the row reads 0, 1, 2 or 2019, 2020, 2021, which are names and not data."""
    cells = [row[j] for j in numeric if j < len(row) and row[j]]
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    return all(int(b) - int(a) == 1 for a, b in pairwise(cells))


def _is_units(row: Row, numeric: list[int]) -> bool:
    words = [row[j] for j in numeric if j < len(row) and row[j] not in MISSING]
    if len(words) == 1:
        return bool(_BRACKETED.fullmatch(words[0]))
    return bool(words) and not any(map(_is_measurement, words))
