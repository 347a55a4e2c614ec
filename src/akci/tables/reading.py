"""Read a table from a file as people save it."""

import csv
import gzip
import io
import os
import re
import unicodedata
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pandas as pd

from akci.errors import InputError
from akci.tables.asides import without_asides
from akci.tables.layout import Row, find_decimal, find_header, find_separator, split_lines
from akci.tables.table import (
    MAX_COLUMNS,
    MAX_ROWS,
    check_finite,
    check_names,
    check_size,
    find_names,
)
from akci.tables.text import MISSING, parse_text, tidy

MAX_FILE_BYTES = 8 * 2**30

_HEAD_LINES = 200
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
# In a single letter, or a genotype such as Aa or AaBb, case carries meaning.
_CODE = re.compile(r".|(?:(.)[/|]?\1)+", re.IGNORECASE)


@dataclass
class _Sheet:
    """The cells under a header, indexed by their line or row in the file."""

    cells: pd.DataFrame
    header: Row | None
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Iterable[str] | None = None,
    drop: Iterable[str] = (),
    categorical: Iterable[str] = (),
    keep: Iterable[str] = (),
    sheet: str | None = None,
    header_line: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read CSV, TSV or whitespace-separated text (also gzipped), Parquet or Excel.

    `columns` picks columns, `drop` leaves some out, and `categorical` marks coded categories.
    `keep` names real variables that a search would set aside as counters or timestamps.
    The sheet, the line of the header (from 1, with 0 for none), the separator and the decimal
    mark are worked out unless given. `frame.attrs["notes"]` says what was skipped or merged, and
    `frame.attrs["dropped"]` names the columns that `columns` or `drop` left out.
    """
    path = Path(path)
    categorical = [categorical] if isinstance(categorical, str) else list(categorical or ())
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"the separator must be one character, not {separator!r}")
    try:
        if path.is_file() and path.stat().st_size == 0:
            raise InputError("the file is empty")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is over {MAX_FILE_BYTES >> 30} GiB; use a sample of the rows")
        if path.suffix.lower() in _PARQUET:
            found = _read_parquet(path)
        elif path.suffix.lower() in _WORKBOOKS:
            found = _read_workbook(path, sheet, header_line)
        else:
            found = _read_text(path, encoding, header_line, separator, decimal, categorical)
        frame = _name_columns(found)
        names = tuple(frame.columns)
        picked = range(len(names)) if columns is None else find_names(columns, names)
        dropped, marked = find_names(drop, names), find_names(categorical, names)
        kept = [names[j] for j in find_names(keep, names)]
        typed = {
            names[j]: _typed(frame.iloc[:, j], j in marked, decimal or found.decimal, found.notes)
            for j in picked
            if j not in dropped
        }
        check_size(len(frame), len(typed))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    frame = pd.DataFrame(typed).reset_index(drop=True)
    frame.attrs = {
        "notes": found.notes,
        "keep": kept,
        "dropped": [name for name in names if name not in typed],
    }
    return frame


def _read_parquet(path: Path) -> _Sheet:
    try:
        frame = pd.read_parquet(path)
    except Exception as error:  # a damaged file fails in many ways inside the library
        raise InputError(f"it is not a readable Parquet file ({_gist(error)})") from None
    notes = [f"The saved index {name!r} is left out." for name in frame.index.names if name]
    header = [str(name) for name in frame.columns]
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return _Sheet(frame, header, notes=notes)


def _read_workbook(path: Path, sheet: str | None, header_line: int | None) -> _Sheet:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles, not values
            grids = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # a damaged file fails in many ways inside the library
        raise InputError(
            f"it is not a readable workbook ({_gist(error)}); save it again as .xlsx or CSV"
        ) from None
    notes = []
    sizes = {name: grid.size for name, grid in grids.items() if grid.size}
    if sheet is None and sizes:
        # A cover or a legend is small beside the data.
        sheet = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
        if len(sizes) > 1:
            notes.append(f"Read sheet {sheet!r} of {list(sizes)}; --sheet picks another.")
    if sheet not in sizes:
        raise InputError(
            f"it has data in {list(sizes)}, not in {sheet!r}" if sizes else "it is empty"
        )
    grid = grids[sheet].set_axis(grids[sheet].index + 1)
    head = grid.head(_HEAD_LINES + (header_line or 0)).fillna("").map(str).to_numpy().tolist()
    header, start = _locate(head, header_line, notes)
    cells = grid.iloc[start:]
    texts = [cell for cell in cells.head(_HEAD_LINES).to_numpy().flat if isinstance(cell, str)]
    cells = without_asides(cells.mask(cells.isin(MISSING)), notes)
    return _Sheet(cells, header, find_decimal([texts], "\t"), notes)


def _read_text(
    path: Path,
    encoding: str,
    header_line: int | None,
    separator: str | None,
    decimal: str | None,
    codes: list[str],
) -> _Sheet:
    content = path.read_bytes()

    def lines() -> io.TextIOWrapper:
        stream = io.BytesIO(content)
        packed = path.suffix.lower() == ".gz"
        return io.TextIOWrapper(gzip.GzipFile(fileobj=stream) if packed else stream, encoding)

    try:
        head_lines = list(islice(lines(), _HEAD_LINES + max(header_line or 0, 0)))
        if any("\0" in line for line in head_lines):
            raise UnicodeError
        if not "".join(head_lines).strip():
            raise InputError("the file is empty")
        separator = separator or find_separator(head_lines)
        head = list(islice(split_lines(lines(), separator), len(head_lines)))
        notes: list[str] = []
        header, start = _locate(head, header_line, notes)
        if header and header[0].strip() == "#" and separator == " ":
            header = header[1:]
        elif header and re.match("# (?!of )", header[0]):
            header = [header[0][2:], *header[1:]]
        width = max(map(len, [header or [], *head[start:]]))
        if width > MAX_COLUMNS + 1:
            check_size(1, width)
        decimal = decimal or find_decimal(head[start:], separator)
        names = map(_name, header) if header else (f"X{j + 1}" for j in range(width))
        # R's row names put the cells one place to the right of their header.
        shift = width > len(header or ())
        as_text = {k: str for j, name in enumerate(names) if name in codes for k in (j, j + shift)}
        body = lines()
        for _ in islice(split_lines(body, separator), start):
            pass
        cells = pd.read_csv(
            body,
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            nrows=MAX_ROWS + 1,
            dtype=as_text if decimal else str,
            decimal=decimal or ".",
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        cells.index = pd.RangeIndex(start + 1, start + 1 + len(cells), name="line")
        cells = without_asides(cells, notes)
        if cells.iloc[:, -1].hasnans:
            _check_widths(split_lines(lines(), separator), cells.index, separator)
    except UnicodeError:
        raise InputError(
            f"it is not {encoding.removesuffix('-sig').upper()} text; name its encoding with "
            "--encoding (Windows writes cp1252 or utf-16), or save it as UTF-8 CSV"
        ) from None
    except LookupError:
        raise InputError(f"there is no text encoding named {encoding!r}") from None
    except (csv.Error, pd.errors.ParserError, EOFError, zlib.error) as error:
        raise InputError(
            f"its rows do not form a table ({_gist(error)}); look for a stray quote or separator"
        ) from None
    return _Sheet(cells, header, decimal, notes)


def _gist(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].split("C error: ")[-1]


def _locate(head: list[Row], header_line: int | None, notes: list[str]) -> tuple[Row | None, int]:
    """The header's cells, and how many rows come before the data."""
    if not any(tidy(cell) for row in head for cell in row):
        raise InputError("it has no data")
    if header_line is None:
        header, start = find_header(head)
    elif 0 <= header_line <= len(head):
        header, start = header_line - 1 if header_line else None, header_line
    else:
        raise InputError(f"there is no line {header_line} to take the header from")
    skipped = [k + 1 for k, row in enumerate(head[:start]) if k != header and "".join(row).strip()]
    if skipped:
        notes.append(f"Skipped as titles or units: line {', '.join(map(str, skipped))}.")
    if header is None:
        notes.append("No header: the columns are named X1, X2, ...; --header-line sets one.")
    return None if header is None else head[header], start


def _check_widths(rows: Iterable[Row], lines: pd.Index, separator: str) -> None:
    """A row that lacks a cell would put its later values under the wrong names."""
    widths = pd.Series(map(len, rows)).reindex(lines - 1).set_axis(lines).dropna()
    if widths.empty:
        return
    usual = int(widths.mode().iloc[-1])
    short = widths[widths < usual]
    # Some programs leave out the empty cells at the end of every row that has them.
    if len(short) and (separator == " " or len(short) <= max(1, 0.01 * len(widths))):
        raise InputError(
            f"line {short.index[0]} has {short.iloc[0]:.0f} cells where the others have {usual}; "
            "write NA for a missing value"
        )


def _name_columns(sheet: _Sheet) -> pd.DataFrame:
    """Put the header on the cells, without a saved index or unnamed empty columns."""
    cells = sheet.cells
    n_present = cells.count().tolist()
    used = [j for j, count in enumerate(n_present) if count]
    if not used:
        raise InputError("it has no rows of data")
    if sheet.header is None:
        return cells.iloc[:, used].set_axis([f"X{k + 1}" for k in range(len(used))], axis=1)

    names = list(map(_name, sheet.header))
    if len(names) == used[-1] and cells.iloc[:, 0].is_unique and 2 * n_present[-1] > len(cells):
        names.insert(0, "")  # R writes no header cell above its row names
    if used[-1] >= len(names):
        raise InputError(
            f"line {cells.iloc[:, used[-1]].first_valid_index()} has more cells than the header's "
            f"{len(names)}; quote any text that holds the separator, or set --header-line"
        )
    kept = {}
    for j, name in enumerate(names):
        if name and not re.fullmatch(r"Unnamed: \d+(\.\d+)?", name):
            kept[j] = name
        elif j == used[0] and _is_index(cells.iloc[:, j]):
            sheet.notes.append("The unnamed first column is a saved index, so it is left out.")
        elif j in used:
            kept[j] = f"column {j + 1}"
    check_names(kept.values())
    return cells.iloc[:, list(kept)].set_axis(list(kept.values()), axis=1)


def _name(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _is_index(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column, errors="coerce")
    return bool(column.is_unique if numbers.hasnans else (numbers.round() == numbers).all())


def _typed(column: pd.Series, marked: bool, decimal: str | None, notes: list[str]) -> pd.Series:
    column = column.infer_objects()
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        parsed = _as_codes(column) if marked else parse_text(column, decimal)
        column = _clean_labels(column, notes) if parsed is None else parsed
    if column.dtype.kind == "f":
        check_finite(column.to_numpy(float, na_value=0)[None], (column.name,), column.index)
    return column.astype(pd.CategoricalDtype(ordered=False)) if marked else column


def _as_codes(column: pd.Series) -> pd.Series | None:
    """The column as numbers, unless that would lose or merge labels, such as 250.1 and 250.10."""
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.nunique() == column.nunique() else None


def _clean_labels(column: pd.Series, notes: list[str]) -> pd.Series:
    """The commonest spelling of labels that differ only in spaces, capitals or a full stop."""
    spellings: dict[str, str] = {}
    cleaned, merged = {}, None
    for original in column.value_counts().index:
        label = tidy(str(original))
        key = label if _CODE.fullmatch(label) else label.casefold().removesuffix(".")
        cleaned[original] = None if label in MISSING else spellings.setdefault(key, label)
        if cleaned[original] not in (label, None):
            merged = f"{label!r} as {cleaned[original]!r}"
    if merged:
        notes.append(f"Column {column.name!r} spells a label in several ways, and reads {merged}.")
    return column.map(cleaned)
