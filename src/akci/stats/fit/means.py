"""A mean for each cell of rows, which costs one pass however many cells there are."""

from typing import NamedTuple

import numpy as np

from akci.stats.products import project_out


class Crossing(NamedTuple):
    """A mean for each combination of discrete columns, fitted jointly with smooth terms.

    Attributes:
        strata: Each row's combination.
        functions: Orthonormal ones that span what the terms vary within the strata.
        spent: What it costs beyond the smooth terms, in terms.
    """

    strata: np.ndarray
    functions: np.ndarray
    spent: int

    def outside(self, rows: np.ndarray) -> np.ndarray:
        """Take the fit out of `rows`, in place."""
        return project_out(self.functions, remove_means(rows, self.strata))


def remove_means(rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Take the mean of each cell out of `rows`, in place."""
    sizes = np.maximum(np.bincount(cells), 1)
    for row in rows:
        row -= (np.bincount(cells, row) / sizes).astype(np.float32).take(cells)
    return rows


def spent_on_means(cells: np.ndarray) -> int:
    """The terms that would cost as much as `remove_means` does.

    It shrinks a cell's residuals by 1/size of their variance, and a cell weighs by the rows that it
    has left.
    """
    sizes = np.maximum(np.bincount(cells), 1)
    return round(len(cells) * ((sizes - 1) / sizes).sum() / max((sizes - 1).sum(), 1))
