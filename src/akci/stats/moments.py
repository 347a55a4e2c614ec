"""The paper's statistic on each group of several witnesses, which needs their second moments.

The product of two witnesses, (xᵢyⱼ)(xₖyₗ), is also (xᵢxₖ)(yⱼyₗ). So a few products of each block's
own features, and one small matrix product a pair, give the moments of all its groups.
"""

from collections.abc import Sequence

import numpy as np

from akci.stats.features import KERNELS, LINE, N_KERNELS, ODD, SQUARE
from akci.stats.grid import Grid, Pair, derived
from akci.stats.products import inner
from akci.stats.weights import JOINT, LARGER
from akci.stats.witness import normalised_statistic

_DELTA = 1e-4

# The runs of features that meet in some group, and each product of two features of one run.
_RUNS = ((LINE, SQUARE), (ODD,), KERNELS)
_PRODUCTS = [(i, k) for run in _RUNS for i in run for k in run if k >= i]
# The same as (row of the first product, feature, end of its run), to be multiplied in one call.
_STEPS = [(_PRODUCTS.index((i, i)), i, run[-1] + 1) for run in _RUNS for i in run]


def _product_rows(features: np.ndarray) -> np.ndarray:
    """For `features` (groups, members), the row in `_PRODUCTS` of each two in a group."""
    return np.array(
        [[[_PRODUCTS.index((min(i, k), max(i, k))) for k in g] for i in g] for g in features]
    )


# The groups have one size, and are solved together: their features of X and of Y, and their rows.
_X, _Y = np.moveaxis(np.array([group.members for group in LARGER]), -1, 0)
_X_ROWS, _Y_ROWS = _product_rows(_X), _product_rows(_Y)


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
    crossed = np.empty((len(pairs), len(_PRODUCTS), len(_PRODUCTS)))
    joint = np.empty((len(pairs), N_KERNELS, N_KERNELS + 1))
    with_one = np.ones((N_KERNELS + 1, kernels_of_z.shape[1]), np.float32)
    witnesses = with_one[:-1]
    products = derived(pairs, lambda block: _products(block.features[:, rows]))
    for i, ((x, y), of_pair) in enumerate(zip(pairs, products, strict=True)):
        crossed[i] = inner(*of_pair)
        np.multiply(x.features[-N_KERNELS:, rows], y.features[-N_KERNELS:, rows], witnesses)
        witnesses *= kernels_of_z
        joint[i] = inner(witnesses, with_one)
    return crossed, joint


def _products(features: np.ndarray) -> np.ndarray:
    products = np.empty((len(_PRODUCTS), features.shape[1]), np.float32)
    for row, i, end in _STEPS:
        np.multiply(features[i], features[i:end], out=products[row : row + end - i])
    return products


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
