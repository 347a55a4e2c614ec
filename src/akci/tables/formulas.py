"""Columns that a sum, a product or a ratio ties together, as revenue is to units and price.

Any one of them is fixed by the others, which thus separate it from its true neighbours. The values
cannot tell which one was computed, so none can be set aside.
"""

from collections.abc import Iterator

import numpy as np

from akci.tables.table import Table

# The share of a column's variance that a formula may leave, which allows for rounding.
_MOST_LEFT = 1e-3
# A column with a smaller standardised coefficient is no part of a formula.
_LEAST_COEFFICIENT = 0.03
_RIDGE = 1e-8
_MOST_FORMULAS = 5
_LEAST_ROWS, _ROWS_A_COLUMN, _MOST_ROWS = 20, 3, 3_000
_BULK = 0.75


def find_formulas(table: Table, positions: list[int]) -> list[list[int]]:
    """Groups of three or more of the columns, on their own scales or as logarithms."""
    values = table.values[positions, :: (table.n_rows - 1) // _MOST_ROWS + 1]
    # The code of a category with two levels is a flag, and any other is no quantity.
    numeric = ~np.array(table.categorical, bool)[positions] | ~(values > 1).any(axis=1)
    logarithms = np.log(np.where(values != 0, abs(values), np.nan))
    beyond_flags = numeric & (abs(logarithms) > 0).any(axis=1)
    found: list[list[int]] = []
    for scale, usable in ((values, numeric), (logarithms, beyond_flags)):
        candidates, scale = np.compress(usable, positions), scale[usable]
        for members in _collinear(scale):
            group = candidates[members].tolist()
            known = any(set(group) <= set(other) for other in found)
            if not known and _holds_in_bulk(scale[members]):
                found.append(group)
    return found


def _collinear(values: np.ndarray) -> Iterator[np.ndarray]:
    """Among the fullest columns that share enough rows, those of each linear relation."""
    present = ~np.isnan(values)
    fullest = np.argsort(-present.sum(axis=1), kind="stable")
    shared = np.logical_and.accumulate(present[fullest])
    needed = _LEAST_ROWS + _ROWS_A_COLUMN * np.arange(len(values))
    if (count := np.count_nonzero(shared.sum(axis=1) >= needed)) < 3:
        return
    columns = fullest[:count]
    precision = _precision(values[columns][:, shared[count - 1]])
    for _ in range(_MOST_FORMULAS):
        slopes = precision[fixed := precision.diagonal().argmax()]
        if slopes[fixed] * _MOST_LEFT < 1:
            return
        if len(members := columns[abs(slopes) > _LEAST_COEFFICIENT * slopes[fixed]]) > 2:
            yield members
        # What remains is the precision of the other columns.
        precision = precision - np.outer(slopes, slopes / slopes[fixed])


def _holds_in_bulk(values: np.ndarray) -> bool:
    """Extreme rows, or one that repeats as a code of 999 does, can hold nearly all the variance."""
    complete = np.unique(values[:, ~np.isnan(values).any(axis=0)], axis=1)
    extremes = abs(_standardised(complete)).max(axis=0)
    bulk = complete[:, extremes <= np.quantile(extremes, _BULK)]
    return bool(_precision(bulk).diagonal().max() * _MOST_LEFT > 1)


def _precision(values: np.ndarray) -> np.ndarray:
    """The inverse of the correlation matrix. A constant counts as correlated with nothing."""
    values = _standardised(values)
    correlations = values @ values.T
    np.fill_diagonal(correlations, 1 + _RIDGE)
    return np.linalg.inv(correlations)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Each centred and of length 1, or 0 if it is constant."""
    values = values - values[:, :1]
    # Dividing by the range first keeps the squares of huge or tiny units finite.
    reach = abs(values).max(axis=1, keepdims=True)
    values /= np.where(reach > 0, reach, 1)
    values -= values.mean(axis=1, keepdims=True)
    return values / (np.sqrt(np.vecdot(values, values))[:, None] + 1e-30)
