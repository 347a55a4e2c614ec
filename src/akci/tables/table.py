"""A user's table as numbers, which is all that the statistics see."""

import os
import zlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from akci.errors import InputError
from akci.names import find_name, find_names
from akci.tables.repeats import find_repeats

MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
# A table may hold a category with more levels, such as an identifier, but it cannot be tested.
MAX_LEVELS = 100


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of float64, one row of `values` a column, with NaN where a value is missing.

    An unordered category is coded 0, 1, ... in order of first appearance, so that its labels
    cannot matter. `dates` holds the positions of the columns that were dates, now in seconds,
    and `kept` those that the user vouches for as variables, however like a counter they look.
    The table is not `named` if its names are only positions, which must then break no tie.
    `values` is a read-only copy: the caller's data is never shared.
    """

    names: tuple[Hashable, ...]
    values: np.ndarray
    categorical: tuple[bool, ...]
    dates: frozenset[int] = frozenset()
    kept: frozenset[int] = frozenset()
    named: bool = True

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    @cached_property
    def has_gaps(self) -> list[bool]:
        """For each column, whether a value is missing."""
        return np.isnan(self.values).any(axis=1).tolist()

    @cached_property
    def repeats(self) -> np.ndarray:
        """The rows that are copies of earlier ones."""
        return find_repeats(self.values)

    def position(self, name: Hashable) -> int:
        return find_name(name, self.names)

    def content_key(self, position: int) -> int:
        return zlib.crc32(self.values[position, :100_000].tobytes())

    def take(self, rows: np.ndarray) -> "Table":
        """The same columns on some of the rows."""
        return _recoded(replace(self, values=self.values.take(rows, axis=1)))


def as_table(data: Any, categorical: Iterable[Hashable] = ()) -> Table:
    """Type the columns of a DataFrame or 2-D array. An array's names are its positions.

    Numbers, dates, durations and ordered categories keep their order. Text, bool and unordered
    categories are unordered, and so is every column that `categorical` names.
    """
    if isinstance(data, Table):
        marked = find_names(categorical, data.names)
        if all(data.categorical[position] for position in marked):
            return data
        kinds = tuple(kind or position in marked for position, kind in enumerate(data.categorical))
        dates = data.dates.difference(marked)
        return _recoded(replace(data, values=data.values.copy(), categorical=kinds, dates=dates))

    data = _rectangle(data)
    check_size(*data.shape)
    if not isinstance(data, np.ndarray):
        return _from_frame(data, categorical)
    from_array = _from_numbers if data.dtype.kind in "iuf" else _from_frame
    return replace(from_array(data, categorical), named=False)


def _from_numbers(data: np.ndarray, categorical: Iterable[Hashable]) -> Table:
    names = tuple(range(data.shape[1]))
    values = np.array(data.T, dtype=float, order="C")
    if isinstance(data, np.ma.MaskedArray):
        values[np.ma.getmaskarray(data).T] = np.nan
    check_finite(values, names, range(len(data)))
    marked = find_names(categorical, names)
    return _recoded(Table(names, values, tuple(position in marked for position in names)))


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse an empty table, and one past the limits."""
    if n_rows == 0 or n_columns == 0:
        raise InputError(f"the table is empty: it has {n_rows} rows and {n_columns} columns")
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"the table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}; "
            "pick the ones you need, or transpose it if each row is a variable"
        )
    most_rows = min(MAX_ROWS, MAX_CELLS // n_columns)
    if n_rows > most_rows:
        raise InputError(
            f"the table has more than {most_rows:,} rows, the limit at {n_columns:,} columns; "
            "use a random sample of the rows"
        )


def check_names(names: Iterable[Hashable]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}; give each its own name")


def _rectangle(data: Any) -> Any:
    """`data` as a DataFrame or a 2-D array."""
    if isinstance(data, str | os.PathLike):
        raise InputError(f"{str(data)!r} is not a table; read a file with akci.read_table(path)")
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
        import pandas as pd

        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"these columns do not form a table: {error}") from None
    if isinstance(data, np.ndarray) or hasattr(data, "iloc"):
        rectangle = data
    else:
        try:
            rectangle = np.asarray(data)
        except ValueError:
            raise InputError("the rows of the table have different lengths") from None
        if rectangle.dtype.kind in "US":  # numpy would spell None and NaN as words
            rectangle = np.asarray(data, dtype=object)
    if rectangle.ndim != 2:
        raise InputError(
            "a table is a DataFrame or a 2-D array with one column a variable; "
            f"this {type(data).__name__} has shape {rectangle.shape}"
        )
    return rectangle


def _from_frame(data: Any, categorical: Iterable[Hashable]) -> Table:
    import pandas as pd

    from akci.tables.columns import encode

    frame = pd.DataFrame(data)
    names = tuple(frame.columns.tolist())
    check_names(names)
    marked = find_names(categorical, names)
    values = np.empty(frame.shape[::-1])
    kinds = []
    for position, (_, column) in enumerate(frame.items()):
        values[position], kind = encode(column, categorical=position in marked)
        kinds.append(kind)
    check_finite(values, names, frame.index)
    dates = frozenset(position for position, kind in enumerate(kinds) if kind == "date")
    # A DataFrame's attrs outlive its columns, so a name that is gone is no error.
    keep = getattr(data, "attrs", {}).get("keep", ())
    keep = [keep] if isinstance(keep, str) else keep
    kept = frozenset(position for position, name in enumerate(names) if name in keep)
    return _recoded(Table(names, values, tuple(kind == "category" for kind in kinds), dates, kept))


def check_finite(values: np.ndarray, names: tuple[Hashable, ...], rows: Any) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        position, row = np.argwhere(infinite)[0]
        unit = getattr(rows, "name", None) or "row"
        raise InputError(
            f"column {names[position]!r} is infinite in {unit} {rows[row]}; "
            "correct that value, or mark it as missing"
        )


def first_appearance_codes(column: Any) -> np.ndarray:
    """0, 1, ... for the values in the order that they first appear, and NaN for NaN."""
    import pandas as pd

    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _recoded(table: Table) -> Table:
    """Code the categories of a new table in place, and make its values read-only."""
    for position in np.flatnonzero(table.categorical):
        table.values[position] = first_appearance_codes(table.values[position])
    table.values.flags.writeable = False
    return table
