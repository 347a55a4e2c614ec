"""One pandas column of any ordinary dtype as floats."""

from typing import Literal

import numpy as np
import pandas as pd

from akci.errors import InputError
from akci.tables.table import first_appearance_codes
from akci.tables.text import parse_text

Kind = Literal["number", "date", "category"]

_LARGEST_EXACT_INTEGER = 2**53


def encode(column: pd.Series, *, categorical: bool = False) -> tuple[np.ndarray, Kind]:
    """The column's values, with NaN where one is missing, and what they stand for."""
    dtype = column.dtype
    if categorical or dtype.kind == "b":
        return first_appearance_codes(column), "category"
    if isinstance(dtype, pd.CategoricalDtype):
        kind: Kind = "number" if dtype.ordered else "category"
        return _floats(column.cat.codes.where(column.notna())), kind
    if isinstance(dtype, pd.PeriodDtype):
        return encode(column.dt.to_timestamp())
    if isinstance(dtype, pd.IntervalDtype):
        return encode(pd.Series(column.array.mid))
    if dtype.kind == "M":
        moments = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
        return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"), "date"
    if dtype.kind == "m":
        return _floats(column.dt.total_seconds()), "number"
    if dtype.kind in "iuf":
        values = _floats(column)
        if dtype.kind != "f" and (values > _LARGEST_EXACT_INTEGER).any():
            values = _floats(column - column.min())  # floats would merge neighbouring integers
        return values, "number"
    content = pd.api.types.infer_dtype(column)
    if content in ("floating", "mixed-integer-float", "decimal"):
        return column.mask(column.isna(), np.nan).to_numpy(float), "number"
    if content == "complex":
        raise InputError(
            f"column {column.name!r} holds complex numbers; "
            "split it into its real and imaginary parts"
        )
    parsed = parse_text(column, decimal=".")
    if parsed is None:
        return first_appearance_codes(column.mask(column.isin([""]))), "category"
    return encode(parsed)


def _floats(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(float)
    return column.to_numpy(float, na_value=np.nan)
