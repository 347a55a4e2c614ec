"""Residuals less their mean in each cell of a fine grid on Z.

That takes out most of any misfit in one pass over the rows, where growing the basis needs hundreds.
"""

from dataclasses import replace
from math import inf, prod
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.grid import Pair
from akci.stats.residuals import Block

# Each cell uses up one row.
_ROWS_A_CELL = 24
# Bins along each continuous column. A coarser grid resolves little that the smooth basis has not.
_LEAST_BINS = 16
_MOST_BINS = 1024
# Of a misfit at a jump, the worst kind, the cells leave this many parts in `bins`. On a coarse grid
# it may also miss a misfit altogether.
_PARTS_LEFT = 8
_TRUSTED_BINS = 48


class Centred(NamedTuple):
    """Centred blocks, and the most misfit that they keep for each unit that they lost."""

    pair: Pair
    share_left: float


def centred_pair(pair: Pair, basis: Basis) -> Centred | None:
    """The blocks centred in each cell, or None if the rows are too few for a fine grid."""
    strata = prod(column.n_levels for column in basis.columns if column.discrete)
    axes = sum(not column.discrete for column in basis.columns)
    bins = min(int((basis.n / (_ROWS_A_CELL * strata)) ** (1 / axes)), _MOST_BINS) if axes else 0
    if bins < _LEAST_BINS:
        return None
    cells = np.zeros(basis.n, np.intp)
    for column in basis.columns:
        cells *= column.n_levels if column.discrete else bins
        cells += column.levels if column.discrete else column.bins(bins)
    sizes = np.bincount(cells)
    x, y = (_centred_block(block, cells, sizes) for block in pair)
    return Centred((x, y), _PARTS_LEFT / bins if bins >= _TRUSTED_BINS else inf)


def _centred_block(block: Block, cells: np.ndarray, sizes: np.ndarray) -> Block:
    features = _centred(block.features, cells, sizes)
    left = np.vecdot(features, features) / len(cells)
    return replace(
        block,
        features=features,
        size=block.size + int(np.count_nonzero(sizes)),
        variances=block.variances * left[:, None],
        all_levels=None if block.all_levels is None else _centred(block.all_levels, cells, sizes),
    )


def _centred(features: np.ndarray, cells: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    means = np.array([np.bincount(cells, feature) for feature in features]) / np.maximum(sizes, 1)
    centred = means.astype(np.float32).take(cells, axis=1)
    return np.subtract(features, centred, out=centred)
