"""The 36 witnesses of a pair of blocks, each feature of X times each feature of Y, one by one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from akci.stats.features import N_FEATURES, N_KERNELS
from akci.stats.residuals import Block

Pair = tuple[Block, Block]

# How much of the level goes to X's odd feature, its even one or its kernels (rows), against those
# of Y (columns). Correlated residuals are the commonest kind of dependence.
ROLE_WEIGHTS = np.array([[0.41, 0.07, 0.115], [0.07, 0.01, 0.004], [0.115, 0.004, 0.09]])
_ROLES = [0, 1] + [2] * N_KERNELS
_SHARES = np.array([1, 1] + [1 / N_KERNELS] * N_KERNELS)
WITNESS_WEIGHTS = ROLE_WEIGHTS[np.ix_(_ROLES, _ROLES)] * np.outer(_SHARES, _SHARES)

# The floor is set a little low, so that it stays out of the way of ordinary witnesses.
_FLOOR = 0.9


class Grid(NamedTuple):
    """Sums over the rows, for several pairs of blocks.

    Attributes:
        totals: The sum of each witness, with shape (pairs, 6, 6).
        squares: The sum of its squares.
        floors: That sum as the two variables' own variances predict it. Two rare events that never
            meet in the sample look as if their product hardly varied, so no less is believed.
        unspent: The share of the rows that each pair's regressions left. Residuals are smaller
            than the noise by that share, but the sum of their products keeps its variance.
    """

    totals: np.ndarray
    squares: np.ndarray
    floors: np.ndarray
    unspent: np.ndarray

    def strongest(self) -> tuple[np.ndarray, np.ndarray]:
        """The features (pairs, 2) of the witness that counts most, and its absolute z-score."""
        scores = self.totals**2 / (np.maximum(self.squares, self.floors) + 1e-30)
        scores = scores.reshape(len(scores), -1) * self.unspent[:, None]
        best = (scores + 2 * np.log(WITNESS_WEIGHTS.ravel())).argmax(axis=1)
        features = np.column_stack(np.divmod(best, N_FEATURES))
        return features, np.sqrt(scores[np.arange(len(best)), best])

    def take(self, pairs: Sequence[int]) -> "Grid":
        return Grid(*(array[pairs] for array in self))


def witness_grid(pairs: Sequence[Pair]) -> Grid:
    squared = {block: np.square(block.features) for block in set().union(*pairs)}
    totals, squares, floors = np.empty((3, len(pairs), N_FEATURES, N_FEATURES), np.float32)
    for i, (x, y) in enumerate(pairs):
        # For so few rows, separate dot products are quicker than one matrix product.
        np.vecdot(x.features[:, None], y.features, out=totals[i])
        np.vecdot(squared[x][:, None], squared[y], out=squares[i])
        np.matmul(x.variances, y.variances.T, out=floors[i])
    unspent = np.array([1 - min(x.size, y.size) / x.column.n for x, y in pairs])
    return Grid(totals, squares, _FLOOR * floors, unspent)
