"""Residuals less their mean in each small cell of rows with similar Z.

That takes out most of any misfit in one pass over the rows, where growing the basis needs hundreds.
Each cell uses up one row.
"""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.features import LINE
from akci.stats.grid import Pair
from akci.stats.residuals import DETERMINED, Block

_ROWS_A_CELL = 24
_ROWS_A_RUN = 8
# Bins along each continuous column. A coarser grid resolves little that the smooth basis has not.
_LEAST_BINS = 16
_MOST_BINS = 1024
# Of a misfit at a jump, the worst kind, the cells leave this many parts in `bins`. On a coarse grid
# it may also miss a misfit altogether.
_PARTS_LEFT = 8
_TRUSTED_BINS = 48
# Strata are cheap up to this share of the rows. A misfit is gross from this share of a variance.
_CHEAP_SHARE = 0.1
_GROSS_SHARE = 0.2


class Centred(NamedTuple):
    """Centred blocks, and the most misfit that they keep for each unit that they lost."""

    pair: Pair
    share_left: float


def centred_on_grid(pair: Pair, basis: Basis) -> Centred | None:
    """The blocks centred on a grid, or None if the rows are too few for a fine one."""
    axes = [column for column in basis.columns if not column.discrete]
    cells = np.zeros(basis.n, np.intp) if basis.strata is None else basis.strata
    if not axes:
        return _centred_in_strata(pair, cells)
    room = basis.n / (_ROWS_A_CELL * (cells.max() + 1))
    if (bins := min(int(room ** (1 / len(axes))), _MOST_BINS)) < _LEAST_BINS:
        return None
    for column in axes:
        cells = cells * bins + column.bins(bins)
    return Centred(_centred_pair(pair, cells), _PARTS_LEFT / bins if bins >= _TRUSTED_BINS else inf)


def _centred_in_strata(pair: Pair, strata: np.ndarray) -> Centred | None:
    """Strata leave no misfit, but many small ones are worth their rows only against a gross one."""
    # They span the basis too, so it cost no rows of its own.
    x, y = _centred_pair((replace(pair[0], size=0), replace(pair[1], size=0)), strata)
    n, count = len(strata), strata.max() + 1
    by_chance = (n - count) / (n - min(block.size for block in pair))
    left = max(block.features[LINE].var() for block in (x, y))
    worth = count < _CHEAP_SHARE * n or left < (1 - _GROSS_SHARE) * by_chance
    return Centred((x, y), 0.0) if worth else None


def centred_along(pair: Pair, key: np.ndarray) -> Pair:
    """The blocks centred in short runs of rows by increasing `key`. Equal keys stay together."""
    _, levels, counts = np.unique(key, return_inverse=True, return_counts=True)
    return _centred_pair(pair, ((counts.cumsum() - counts) // _ROWS_A_RUN)[levels])


def _centred_pair(pair: Pair, cells: np.ndarray) -> Pair:
    n, sizes = len(cells), np.maximum(np.bincount(cells), 1)
    # Centring shrinks a cell's residuals by 1/size of their variance, and a cell weighs by the
    # rows that it has left.
    spent = round(n * ((sizes - 1) / sizes).sum() / max((sizes - 1).sum(), 1))

    def centred(features: np.ndarray) -> np.ndarray:
        means = np.array([np.bincount(cells, feature) for feature in features]) / sizes
        rows = means.astype(np.float32).take(cells, axis=1)
        np.subtract(features, rows, out=rows)
        rows[np.vecdot(rows, rows) < DETERMINED * n] = 0
        return rows

    def centred_block(block: Block) -> Block:
        features = centred(block.features)
        return replace(
            block,
            features=features,
            size=block.size + spent,
            variances=block.variances * (np.vecdot(features, features) / n)[:, None],
            all_levels=None if block.all_levels is None else centred(block.all_levels),
        )

    return centred_block(pair[0]), centred_block(pair[1])
