"""Dependence that is spread over the strata of Z's discrete columns, or over many categories.

Effects of opposite sign in two strata cancel in a pooled witness. Here each stratum has witnesses
of its own, and as the strata are independent their statistics add up. On discrete columns this is
Pearson's χ², with its law widened for sparse cells.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from akci.stats.column import Column
from akci.stats.fit.basis import Basis
from akci.stats.fit.features import N_KERNELS, ODD
from akci.stats.fit.residuals import Block
from akci.stats.fit.stack import stretches
from akci.stats.witnesses.grid import Grid, Pair

_MIN_ROWS = 10
_MAX_STRATA = 64
# With less variance than this in a stratum, a feature is mostly the regression's error there.
_LEAST_VARIANCE = 0.02
_PAIRED_ROWS, _MOST_STRETCHES = 64, 128


class _Whitened(NamedTuple):
    """Features made orthonormal in each stratum, with their number and excess kurtosis there."""

    features: list[np.ndarray]
    lengths: np.ndarray
    ranks: np.ndarray
    kurtosis: np.ndarray


def stratified_statistics(
    pairs: Sequence[Pair], grid: Grid, bases: Sequence[Basis]
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's χ² statistic and its degrees of freedom, which are 0 if it has none."""
    found = np.zeros((len(pairs), 2))
    for basis, at in stretches(bases):
        has_strata = any(column.discrete for column in basis.columns)
        if wanted := [
            i
            for i, (x, y) in enumerate(pairs[at], at.start)
            if has_strata or x.all_levels is not None or y.all_levels is not None
        ]:
            found[wanted] = _in_strata([pairs[i] for i in wanted], grid.unspent[wanted], basis)
    return found[:, 0], found[:, 1]


def _in_strata(pairs: Sequence[Pair], unspent: np.ndarray, basis: Basis) -> np.ndarray:
    strata = basis.layout.strata
    sizes = np.bincount(strata)[:_MAX_STRATA]
    if not len(sizes := sizes[sizes >= _MIN_ROWS]):
        return np.zeros(2)
    edges = np.append(0, sizes.cumsum())
    rows = np.argsort(np.minimum(strata, _MAX_STRATA).astype(np.uint8), kind="stable")
    blocks = {block.column: block for pair in pairs for block in pair}
    whitened = {c: _whitened(block, rows[: edges[-1]], edges) for c, block in blocks.items()}
    unequal_noise = basis.layout.n_continuous > 0
    # The blocks of a category share one statistic.
    columns = [(x.column, y.column) for x, y in pairs]
    known = {
        (x, y): _chi_squared(whitened[x], whitened[y], edges, unequal_noise)
        for x, y in set(columns)
    }
    found = np.array([known[both] for both in columns])
    if unequal_noise:
        found[:, 0] *= unspent
    return found


def _whitened(block: Block, rows: np.ndarray, edges: np.ndarray) -> _Whitened:
    features = block.all_levels
    if features is None:
        features = block.features[-N_KERNELS:] if block.column.discrete else block.features[[ODD]]
    features = features[features.any(axis=1)].take(rows, axis=1)
    sizes, starts = np.diff(edges), edges[:-1]
    features -= (np.add.reduceat(features, starts, axis=1) / sizes).repeat(sizes, axis=1)
    parts = [features[:, start:stop] for start, stop in pairwise(edges.tolist())]
    variances, axes = np.linalg.eigh([part @ part.T / part.shape[1] for part in parts])
    # The largest variance comes last. Beyond those that the values allow, all is regression error.
    allowed = np.arange(len(features))[::-1] < _freedom(block.column, rows, edges)[:, None]
    kept = (variances > _LEAST_VARIANCE) & allowed
    whiteners = axes.mT * (kept / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)))[..., None]
    parts = [whitener @ part for whitener, part in zip(whiteners, parts, strict=True)]
    lengths, ranks = np.square(np.hstack(parts)).sum(axis=0), kept.sum(axis=1)
    kurtosis = np.add.reduceat(lengths**2, starts) / sizes - ranks * (ranks + 2)
    return _Whitened(parts, lengths, ranks, kurtosis)


def _freedom(column: Column, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """In how many ways the features can vary in each stratum: 0 where the column is constant."""
    levels, starts = column.levels.take(rows), edges[:-1]
    if not column.discrete:
        return np.maximum.reduceat(levels, starts) > np.minimum.reduceat(levels, starts)
    parts = np.split(levels, starts[1:])
    return np.array([np.count_nonzero(np.bincount(part)) - 1 for part in parts])


def _chi_squared(
    x: _Whitened, y: _Whitened, edges: np.ndarray, unequal_noise: bool
) -> tuple[float, float]:
    sizes, degrees = np.diff(edges), x.ranks * y.ranks
    if not degrees.any():
        return 0.0, 0.0
    totals = [a @ b.T for a, b in zip(x.features, y.features, strict=True)]
    statistics = np.square(totals).sum(axis=(1, 2)) * (sizes - 1) / sizes**2
    if unequal_noise:
        # The two variances may rise and fall together with the continuous columns of Z.
        squares = np.add.reduceat(x.lengths * y.lengths, edges[:-1])
        inflation = np.maximum(squares / (sizes * np.maximum(degrees, 1)), 1)
        statistics /= inflation
    # A scaled χ² with the mean and variance that shuffling the rows of each stratum would give.
    excess = np.maximum(x.kurtosis * y.kurtosis / sizes, 0).sum()
    if unequal_noise:
        # Where Z predicts both, only a few of the witnesses vary, and those vary all the more.
        crowded = [
            _square_of_moments(a, b) / factor**2 - free if free > 1 else 0.0
            for a, b, factor, free in zip(x.features, y.features, inflation, degrees, strict=True)
        ]
        excess = max(excess, 2 * sum(crowded))
    scale = 1 + excess / (2 * degrees.sum())
    return statistics.sum() / scale, degrees.sum() / scale


def _square_of_moments(x: np.ndarray, y: np.ndarray) -> float:
    """The sum of the squared second moments of all witnesses between features (features, rows).

    Those moments can be millions, but it is also a mean over pairs of rows, and some pairs do.
    """
    length = min(x.shape[1], _PAIRED_ROWS)
    count = min(x.shape[1] // length, _MOST_STRETCHES)
    a, b = (v[:, : count * length].T.reshape(count, length, -1) for v in (x, y))
    products = (a @ a.mT * (b @ b.mT)).reshape(count, -1)
    products[:, :: length + 1] = 0
    return float(np.vdot(products, products)) / (count * length * (length - 1))
