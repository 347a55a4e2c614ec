"""Sums over the rows of a table, as the matrix products that are quickest for their shapes.

`@` and `np.vecdot` keep the interpreter's lock when the result is small, however long the sums
are, so threads would wait for one another. `np.dot` always gives it up.
"""

import numpy as np

# Work on a long table goes through this many rows at a time, which the processor's cache holds.
CHUNK_ROWS = 2**15
# A matrix product first copies its operands, which so few functions do not repay.
_FEW = 3


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T`, for two stacks of functions of the rows."""
    if len(a) > len(b):
        return inner(b, a).T
    if not 0 < len(a) <= _FEW:
        return np.dot(b, a.T).T
    return np.array([b.dot(function) for function in a])


def row_means(rows: np.ndarray) -> np.ndarray:
    """The mean of each of a stack of functions, as a column."""
    return np.dot(rows, np.full(rows.shape[1], 1 / rows.shape[1], np.float32))[:, None]
