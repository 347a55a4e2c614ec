"""The paper's statistic on each group of several witnesses, which needs their second moments.

The product of two witnesses, (xᵢyⱼ)(xₖyₗ), is also (xᵢxₖ)(yⱼyₗ). So a few products of each block's
own features, and one small matrix product a pair, give the moments of all its groups.
"""

from collections.abc import Sequence

import numpy as np

from akci.stats.fit.features import KERNELS, LINE, N_KERNELS, ODD, SQUARE
from akci.stats.products import inner
from akci.stats.witness import normalised_statistic
from akci.stats.witnesses.grid import Grid, Pair, derived
from akci.stats.witnesses.weights import JOINT, LARGER

_DELTA = 1e-4


class Products:
    """The product of each two functions that are in one run of consecutive ones."""

    def __init__(self, *runs: Sequence[int]) -> None:
        self.factors = [(i, k) for run in runs for i in run for k in run if k >= i]
        # The same as (row of the first product, function, end of its run), multiplied in one call.
        self._steps = [(self.factors.index((i, i)), i, run[-1] + 1) for run in runs for i in run]

    def rows(self, members: Sequence[int]) -> np.ndarray:
        """The row of the product of each two `members`."""
        return np.array(
            [[self.factors.index((min(i, k), max(i, k))) for k in members] for i in members]
        )

    def of(self, functions: np.ndarray, spare: int = 0) -> np.ndarray:
        """The products of `functions`, followed by `spare` rows for the caller to fill."""
        products = np.empty((len(self.factors) + spare, functions.shape[1]), np.float32)
        for row, i, end in self._steps:
            np.multiply(functions[i], functions[i:end], out=products[row : row + end - i])
        return products


# Of the features that meet in some group.
_PRODUCTS = Products((LINE, SQUARE), (ODD,), KERNELS)
# The groups have one size, and are solved together: their features of X and of Y, and their rows.
_X, _Y = np.moveaxis(np.array([group.members for group in LARGER]), -1, 0)
_X_ROWS, _Y_ROWS = (np.array([_PRODUCTS.rows(group) for group in side]) for side in (_X, _Y))


def larger_statistics(
    grid: Grid, crossed: np.ndarray, joint: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The statistic of each group in `LARGER`, and its number of witnesses, as (pairs, groups).

    `reach` is what each kernel of Z does to the floor of a pair's joint witness.
    """
    totals, floors = grid.totals[:, _X, _Y], grid.floors[:, _X, _Y]
    moments, at = crossed[:, _X_ROWS, _Y_ROWS], LARGER.index(JOINT)
    totals[:, at], moments[:, at] = joint[..., -1], joint[..., :-1]
    floors[:, at] *= reach
    return _statistics(totals, moments, floors)


def moment_sums(
    pairs: Sequence[Pair], kernels_of_z: np.ndarray, rows: slice
) -> tuple[np.ndarray, np.ndarray]:
    """Sums of X's products times Y's, and of the joint witnesses times themselves and 1."""
    crossed = np.empty((len(pairs), len(_PRODUCTS.factors), len(_PRODUCTS.factors)))
    joint = np.empty((len(pairs), N_KERNELS, N_KERNELS + 1))
    with_one = np.ones((N_KERNELS + 1, kernels_of_z.shape[1]), np.float32)
    witnesses = with_one[:-1]
    products = derived(pairs, lambda block: _PRODUCTS.of(block.features[:, rows]))
    for i, ((x, y), of_pair) in enumerate(zip(pairs, products, strict=True)):
        crossed[i] = inner(*of_pair)
        np.multiply(x.features[-N_KERNELS:, rows], y.features[-N_KERNELS:, rows], witnesses)
        witnesses *= kernels_of_z
        joint[i] = inner(witnesses, with_one)
    return crossed, joint


def _statistics(
    totals: np.ndarray, moments: np.ndarray, floors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    variance = moments.diagonal(axis1=-2, axis2=-1)
    present = variance > 0
    degrees = present.sum(axis=-1)
    scale = present / np.sqrt(variance + 1e-30)
    correlation = moments * scale[..., None] * scale[..., None, :]
    # A shortfall from the floor that the group shares widens every direction, correlated witnesses
    # included. What one witness lacks beyond that goes on its own variance.
    shortfall = np.maximum(floors * scale**2, present)
    shared = np.maximum(shortfall.sum(axis=-1) / np.maximum(degrees, 1), 1)
    diagonal = np.arange(totals.shape[-1])
    correlation[..., diagonal, diagonal] = np.maximum(shortfall / shared[..., None], 1)
    statistics = normalised_statistic(totals * scale, correlation, 1, p=2, delta=_DELTA) / shared
    return np.maximum(statistics, 0), degrees
