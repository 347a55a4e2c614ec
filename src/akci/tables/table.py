"""A user's table as numbers, which is all that the statistics see."""

import difflib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from akci.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of float64, one row of `values` a column, with NaN where a value is missing.

    An unordered category is coded 0, 1, ... in order of first appearance, so that its labels
    cannot matter. `values` is a read-only copy: the caller's data is never shared.
    """

    names: tuple[Hashable, ...]
    values: np.ndarray
    categorical: tuple[bool, ...]

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    def position(self, name: Hashable) -> int:
        return find_name(name, self.names)


def find_name(name: Hashable, names: tuple[Hashable, ...]) -> int:
    """The position of `name`, or an error that suggests the nearest one."""
    if name in names:
        return names.index(name)
    spelled = {str(known).casefold(): known for known in names}
    nearest = difflib.get_close_matches(str(name).casefold(), spelled, n=1, cutoff=0)
    raise InputError(f"there is no column {name!r}; the nearest name is {spelled[nearest[0]]!r}")


def as_table(data: Any, categorical: Iterable[Hashable] = ()) -> Table:
    """Type the columns of a DataFrame or 2-D array. An array's names are its positions."""
    if isinstance(data, Table):
        return data
    frame = pd.DataFrame(data)
    names = tuple(frame.columns)
    marked = {find_name(name, names) for name in categorical}
    values = np.empty(frame.shape[::-1])
    kinds = []
    for position, (_, column) in enumerate(frame.items()):
        kinds.append(position in marked or column.dtype.kind not in "iuf")
        if kinds[-1]:
            codes = pd.factorize(column)[0]
            values[position] = np.where(codes < 0, np.nan, codes)
        else:
            values[position] = column.to_numpy(float, na_value=np.nan)
    values.flags.writeable = False
    return Table(names, values, tuple(kinds))
