"""A small sample of residuals, packed for the report's scatter plots."""

from base64 import b64encode
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from akci.oracle import Oracle
from akci.tables.table import Table

PLOTTED_ROWS = 400
FITTED_ROWS = 3000

Regression = tuple[Hashable, tuple[Hashable, ...]]


def sample_residuals(table: Table, regressions: Iterable[Regression]) -> dict[Regression, str]:
    """Each (column, given) regression's residuals on the same random rows, in base 64.

    They come from the default test's regression, whichever test found the graph, fitted to a
    random part of a long table. A regression with too few complete rows is left out.
    """
    rows = np.random.default_rng(0).choice(table.n_rows, min(table.n_rows, FITTED_ROWS), False)
    oracle = Oracle(replace(table, values=table.values[:, rows]), cache_bytes=2**26)
    packed = {}
    with oracle.one_thread():
        for column, given in regressions:
            residuals = oracle.residuals(column, given)
            if not np.isnan(residuals[:PLOTTED_ROWS]).all():
                packed[column, given] = _pack(residuals[:PLOTTED_ROWS])
    return packed


def _pack(residuals: np.ndarray) -> str:
    """A byte a row: 0 if it is incomplete, or else 1 to 255 from the smallest to the largest."""
    codes = np.interp(residuals, (np.nanmin(residuals), np.nanmax(residuals)), (1, 255))
    return b64encode(np.nan_to_num(codes).round().astype(np.uint8).tobytes()).decode()
