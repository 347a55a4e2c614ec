"""Residuals less their mean in each small cell of rows with similar Z.

That takes out most of any misfit in one pass over the rows, where growing the basis needs hundreds.
Each cell uses up one row.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from akci.stats.fit.basis import Basis, orthonormalised
from akci.stats.fit.features import LINE
from akci.stats.fit.means import remove_means, spent_on_means
from akci.stats.fit.residuals import DETERMINED, Block, derived_block
from akci.stats.nearness.layout import CHEAP_SHARE
from akci.stats.products import inner, project_out
from akci.stats.witnesses.grid import Pair

_ROWS_A_CELL = 24
_ROWS_A_RUN = 8
# Bins along each continuous column. A coarser grid resolves little that the smooth basis has not.
_LEAST_BINS = 16
_MOST_BINS = 1024
# The misfit that a grid leaves is judged from grids with cells this many times as wide. A jump may
# lie next to an edge of one of them, but seldom of both.
_WIDER = (2, 3)
# A misfit is gross from this share of a variance.
_GROSS_SHARE = 0.2
# Centring in one set of groups disturbs another, so several take turns this many times.
_SWEEPS = 5


def _cells(basis: Basis, bins: int) -> np.ndarray:
    cells = basis.layout.strata
    for column in basis.columns:
        if not column.discrete:
            cells = cells * bins + column.bins(bins)
    return cells


def _bins(basis: Basis) -> int | None:
    """The bins along each continuous column of Z, or None if there is no such column."""
    if not (width := basis.layout.n_continuous):
        return None
    strata = basis.layout.strata.max() + 1
    return min(int((basis.n / (_ROWS_A_CELL * strata)) ** (1 / width)), _MOST_BINS)


def centred_on_grid(pair: Pair, basis: Basis) -> Pair | None:
    """The blocks centred on a grid, or None if the rows are too few for a fine one."""
    if (bins := _bins(basis)) is None:
        return _centred_in_strata(pair, basis)
    return _centred_pair(pair, _cells(basis, bins)) if bins >= _LEAST_BINS else None


def left_in_cells(rows: np.ndarray, basis: Basis) -> float:
    """How much of the sum of the witness of `rows`, once centred on the grid, may still be misfit.

    At a jump, the worst kind, that part grows in step with the width of the cells.
    """

    def within(bins: int) -> float:
        cells = _cells(basis, bins)
        sizes = np.bincount(cells)
        between = np.bincount(cells, rows[0]) @ (np.bincount(cells, rows[1]) / np.maximum(sizes, 1))
        return (total - between) * basis.n / (basis.n - np.count_nonzero(sizes))

    if (bins := _bins(basis)) is None:
        return 0.0
    total = inner(rows[:1], rows[1:]).item()
    fine = within(bins)
    return max(0, *((within(bins // k) - fine) * np.sign(fine) / (k - 1) for k in _WIDER))


def _centred_in_strata(pair: Pair, basis: Basis) -> Pair | None:
    """Strata leave no misfit, but many small ones are worth their rows only against a gross one."""
    strata = basis.layout.strata
    # They span the basis too, so it cost no rows of its own.
    x, y = _centred_pair((replace(pair[0], size=0), replace(pair[1], size=0)), strata)
    n, count = len(strata), strata.max() + 1
    by_chance = (n - count) / (n - min(block.size for block in pair))
    left = max(block.features[LINE].var() for block in (x, y))
    worth = basis.crossing or count < CHEAP_SHARE * n or left < (1 - _GROSS_SHARE) * by_chance
    return (x, y) if worth else None


def centred_along(pair: Pair, basis: Basis, key: np.ndarray, seed: int) -> Pair:
    """The blocks centred in short runs of rows by increasing `key`. Equal keys stay together."""
    _, levels, counts = np.unique(key, return_inverse=True, return_counts=True)
    runs = (counts.cumsum() - counts) // _ROWS_A_RUN
    return centred_in_groups(pair, basis, [runs[levels]], seed)


def centred_in_groups(
    pair: Pair,
    basis: Basis,
    groupings: list[np.ndarray],
    seed: int,
    terms: Sequence[np.ndarray] = (),
) -> Pair:
    """The blocks of what the basis, more `terms` and a level for each group leave, centred.

    A curved feature of a variable itself would multiply a group's level with the fit on the other
    columns, and no centring takes that out.
    """
    rows = np.vstack([pair[0].target, pair[1].target, basis.functions, *terms])
    for groups in groupings * (_SWEEPS if len(groupings) > 1 else 1):
        remove_means(rows, groups)
    functions = orthonormalised(rows[2:])[0]
    x, y = project_out(functions, rows[:2])

    def of_noise(block: Block, noise: np.ndarray) -> Block:
        if not block.column.has_ties:
            block = derived_block(noise * (noise.dot(noise) > DETERMINED * basis.n), basis, seed)
        # Terms that are constant within the groups cost no rows of their own.
        return replace(block, size=len(functions))

    return reduce(_centred_pair, groupings, (of_noise(pair[0], x), of_noise(pair[1], y)))


def _centred_pair(pair: Pair, cells: np.ndarray) -> Pair:
    n, spent = len(cells), spent_on_means(cells)

    def centred(features: np.ndarray) -> np.ndarray:
        rows = remove_means(features.copy(), cells)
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
