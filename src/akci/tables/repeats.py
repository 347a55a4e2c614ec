"""Rows that are copies of earlier ones, as after a bootstrap or a file that was appended twice.

Counted again, they would overstate any dependence. They would also be each other's nearest
neighbours, so that a real dependence would pass for a function of Z.
"""

import numpy as np

# Fewer copies than this share of the rows do no harm, and may be chance.
_HARMLESS = 0.02
# Near misses must be rare: as a share of the rows, and by this factor against what chance gives.
_MOST_MISSES, _MARGIN = 0.01, 100
# So few distinct rows may be the levels of one category, which fixes the other columns.
_LEAST_DISTINCT = 101
# Rows that recur more often, on average or singly, are real outcomes, such as zero on everything.
_MOST_ON_AVERAGE, _MOST = 5, 10
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_repeats(values: np.ndarray) -> np.ndarray:
    """The numbers of the rows that are copies, in a table of shape (columns, rows)."""
    none, keys = np.empty(0, np.intp), _row_keys(values)
    least = max(_LEAST_DISTINCT, len(keys) / _MOST_ON_AVERAGE)
    if len(values) < 2 or not least <= _count_distinct(keys) < (1 - _HARMLESS) * len(keys):
        return none
    _, first, kinds, counts = np.unique_all(keys)
    repeated = (counts <= _MOST)[kinds]
    repeated[first] = False
    if repeated.mean() <= _HARMLESS or _may_be_chance(values.take(first, axis=1), repeated.sum()):
        return none
    return np.flatnonzero(repeated)


def _may_be_chance(distinct: np.ndarray, repeats: int) -> bool:
    """Chance would also leave near misses: rows that agree in the finer half of the columns."""
    levels = [_count_distinct(column) for column in distinct.view(np.uint64)]
    coarse, fine = np.array_split(np.argsort(levels, kind="stable"), 2)
    n = distinct.shape[1]
    misses = n - _count_distinct(_row_keys(distinct[fine]))
    shares = np.unique_counts(_row_keys(distinct[coarse])).counts / n
    expected = repeats * (1 / shares.dot(shares) - 1)
    return bool(misses > _MOST_MISSES * n or _MARGIN * (misses + 1) > expected)


def _row_keys(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    keys = np.zeros(values.shape[1], np.uint64)
    for bits in values.view(np.uint64):
        keys ^= bits
        # A product carries only upwards, and round numbers differ in their highest bits alone.
        keys ^= keys >> 32
        keys *= _MIXER
    return keys


def _count_distinct(keys: np.ndarray) -> int:
    ascending = np.sort(keys)
    return 1 + int(np.count_nonzero(ascending[1:] != ascending[:-1]))
