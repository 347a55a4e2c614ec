"""Sums over the rows of a table, as the matrix products that are quickest for their shapes.

`@` and `np.vecdot` keep the interpreter's lock when the result is small, however long the sums
are, so threads would wait for one another. `np.dot` always gives it up.
"""

import numpy as np

# Work on a long table goes through this many rows at a time, which the processor's cache holds.
CHUNK_ROWS = 2**15
# A matrix product first copies its operands, which so few functions or sums do not repay.
_FEW_FUNCTIONS = 3
_FEW_SUMS = 40
# Sums over fewer rows end sooner than another thread could take the lock.
_SHORT = 10_000
_ONES = np.ones(CHUNK_ROWS, np.float32)
_ONES.flags.writeable = False


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T`, for two stacks of functions of the rows."""
    if len(a) * len(b) <= _FEW_SUMS and a.shape[1] <= _SHORT:
        return np.vecdot(a[:, None], b)
    if len(a) > len(b):
        return inner(b, a).T
    if not 0 < len(a) <= _FEW_FUNCTIONS:
        return b.dot(a.T).T
    return np.array([b.dot(function) for function in a])


def row_means(rows: np.ndarray) -> np.ndarray:
    """The mean of each of a stack of functions, as a column."""
    return (rows.dot(ones(rows.shape[1])) / rows.shape[1])[:, None]


def ones(length: int) -> np.ndarray:
    """A vector to read only. A product with it sums several times faster than `sum`."""
    return _ONES[:length] if length <= len(_ONES) else np.ones(length, np.float32)
