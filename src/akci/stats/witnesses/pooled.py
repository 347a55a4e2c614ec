"""One statistic on all the witnesses of a pair, for dependence that is spread thinly over them.

Each variable's features are reduced to their main directions, and the weaker directions are shrunk.
The statistic is the sum of the squared witnesses between those. It is the paper's statistic without
its normalisation, so the witnesses that are seldom of use cost few degrees of freedom.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from akci.stats.fit.features import BOUNDED, N_DIRECTIONS
from akci.stats.fit.residuals import Block
from akci.stats.products import inner
from akci.stats.witnesses.grid import Grid, Pair, derived
from akci.stats.witnesses.moments import Products

_PRODUCTS = Products(range(N_DIRECTIONS))
_SQUARES = np.array([i == k for i, k in _PRODUCTS.factors], np.float32)
_WITNESSES = list(product(range(N_DIRECTIONS), repeat=2))
# For each two witnesses, the rows in `_PRODUCTS` of their directions of X, and of Y.
_X_ROWS, _Y_ROWS = map(_PRODUCTS.rows, zip(*_WITNESSES, strict=True))
# Leaving out each row's product with itself lowers the third cumulant by about this power of what
# it does to the second.
_SKEW_POWER = 2.5


def pooled_sums(pairs: Sequence[Pair], rows: slice) -> np.ndarray:
    """Sums of each of X's `_products` times each of Y's."""
    return np.array([inner(*both) for both in derived(pairs, lambda b: _products(b, rows))], float)


def _products(block: Block, rows: slice) -> np.ndarray:
    """The product of each two directions, then the fourth power of their joint length."""
    products = _PRODUCTS.of(block.directions @ block.features[BOUNDED, rows], spare=1)
    np.square(_SQUARES.dot(products[:-1]), out=products[-1])
    return products


def pooled_statistics(
    pairs: Sequence[Pair], grid: Grid, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's statistic as a χ², with the degrees of freedom that give it the right skew."""
    x, y = (np.array([pair[side].directions for pair in pairs]) for side in (0, 1))
    totals = x @ grid.totals[:, BOUNDED, BOUNDED] @ y.mT
    squares, floors = (a[:, BOUNDED, BOUNDED].sum(axis=(1, 2)) for a in (grid.squares, grid.floors))
    shortfall = np.maximum(floors / (squares + 1e-30), 1)
    observed = np.square(totals).sum(axis=(1, 2)) * grid.unspent / shortfall

    moments = sums[:, _X_ROWS, _Y_ROWS]
    mean = moments.trace(axis1=1, axis2=2)
    second, third = (
        np.vecdot(a, moments).sum(axis=1) + 1e-30 for a in (moments, moments @ moments)
    )
    # A row's product with itself is in the mean exactly, and so adds nothing to the variance.
    spread = np.maximum(1 - sums[:, -1, -1] / second, 0.01)
    degrees = np.minimum(second**3 / third**2 * spread ** (3 - 2 * _SKEW_POWER), len(_WITNESSES))
    statistics = degrees + (observed - mean) * np.sqrt(degrees / (second * spread))
    return np.maximum(statistics, 0), degrees * (mean > 0)
