"""Small groups of witnesses, each with the paper's statistic, merged by the Cauchy combination.

One statistic on all the witnesses would spread its degrees of freedom over many that are rarely
of use. Small groups with fixed weights lose little on the commonest kind of dependence, and still
see the others.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.features import LINE, N_KERNELS, ODD
from akci.stats.grid import Grid, Pair
from akci.stats.moments import larger_statistics
from akci.stats.null_law import tail_probability
from akci.stats.products import inner, row_means
from akci.stats.strata import stratified_statistics
from akci.stats.weights import (
    CATEGORY_DISCOUNT,
    LARGER,
    MODULATED,
    MODULATOR_SHARES,
    SINGLES,
    STRATIFIED,
    kind_of,
)

_MAX_MODULATORS = 21
_LEAST_REACH = 0.3
# One p-value next to 1 would cancel any evidence from the others, so none counts as more than this.
# The merged p-value is stretched back to [0, 1], which keeps it uniform.
_CEILING = 0.9

# The features of X and of Y in each single witness.
_SINGLE_X, _SINGLE_Y = np.array([group.members[0] for group in SINGLES]).T


class Groups(NamedTuple):
    """Each group's statistic, degrees of freedom and weight, with shape (pairs, groups)."""

    statistics: np.ndarray
    degrees: np.ndarray
    weights: np.ndarray

    def pvalues(self, bias: float | np.ndarray = 0.0) -> np.ndarray:
        """Each pair's p-value, if `bias` standard errors of its groups are written off."""
        degrees = np.where(self.degrees > 0, self.degrees, 1)
        pvalues = tail_probability(self.statistics, degrees)
        if np.any(bias):
            shrunk = np.maximum(np.sqrt(self.statistics) - bias, 0) ** 2
            # A group that is written off has no evidence, but none against the others either.
            pvalues = np.maximum(pvalues, np.minimum(tail_probability(shrunk, degrees), 0.5))
        return cauchy_combination(pvalues, self.weights)


def cauchy_combination(pvalues: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Merge dependent p-values along the last axis (Liu and Xie, 2020). No weight gives 1."""
    cauchy = 1 / np.tan(np.pi * np.minimum(np.maximum(pvalues, 1e-300), _CEILING))
    total = weights.sum(axis=-1)
    return np.where(
        total > 0, np.arctan2(total, np.vecdot(cauchy, weights)) / (np.pi * _CEILING), 1.0
    )


def witness_groups(pairs: Sequence[Pair], grid: Grid, basis: Basis, seed: int) -> Groups:
    """The groups for pairs of blocks on one basis, whose `grid` is known."""
    of_z, modulator_shares = _functions_of_z(basis, seed)
    modulators, squared = of_z[N_KERNELS:], of_z * of_z
    # Where in Z the odd witness varies, which carries its floor over to those weighted by Z.
    linear = basis.functions[: basis.rungs[0]]
    x_profile, y_profile = (
        np.maximum(np.array([pair[side].variances[ODD] for pair in pairs]) @ linear, 0)
        for side in (0, 1)
    )
    reach = inner(x_profile * y_profile, squared) / (
        np.vecdot(x_profile, y_profile)[:, None] + 1e-30
    )
    # Where neither variable has any noise, residuals are pure misfit and must not be singled out.
    reach = np.maximum(reach, _LEAST_REACH * row_means(squared).T)

    odd = np.array([x.features[ODD] * y.features[ODD] for x, y in pairs])
    totals, squares, floors = (
        np.concatenate([array[:, _SINGLE_X, _SINGLE_Y], modulated], axis=1)
        for array, modulated in (
            (grid.totals, inner(odd, modulators)),
            (grid.squares, inner(odd * odd, squared[N_KERNELS:])),
            (grid.floors, grid.floors[:, ODD, ODD, None] * reach[:, N_KERNELS:]),
        )
    )
    singles = totals**2 / (np.maximum(squares, floors) + 1e-30)

    larger, degrees = larger_statistics(pairs, grid, of_z[:N_KERNELS], reach[:, :N_KERNELS])
    stratified, stratified_degrees = stratified_statistics(pairs, grid, basis)
    degrees = np.column_stack([squares > 0, degrees, stratified_degrees])
    weights = [
        _weights(kind_of(x, y, basis.columns), x.categorical, y.categorical, modulator_shares)
        for x, y in ((x.column, y.column) for x, y in pairs)
    ]
    statistics = np.column_stack([singles, larger]) * grid.unspent[:, None]
    statistics = np.column_stack([statistics, stratified])
    return Groups(statistics, degrees, np.array(weights) * (degrees > 0))


@lru_cache
def _weights(
    kind: int, x_categorical: bool, y_categorical: bool, modulator_shares: tuple[float, ...]
) -> np.ndarray:
    x_share, y_share = CATEGORY_DISCOUNT**x_categorical, CATEGORY_DISCOUNT**y_categorical
    singles, larger = (
        [
            weights[kind] * x_share ** (x in (ODD, LINE)) * y_share ** (y in (ODD, LINE))
            for weights, ((x, y), *_) in groups
        ]
        for groups in (SINGLES, LARGER)
    )
    modulated = [MODULATED[kind] * share * x_share * y_share for share in modulator_shares]
    return np.array([*singles, *modulated, *larger, STRATIFIED])


def _functions_of_z(basis: Basis, seed: int) -> tuple[np.ndarray, tuple[float, ...]]:
    """Kernels of Z at the paper's random locations, then the modulators, with their shares."""
    width = len(basis.columns)
    locations, factors, shares = _design(width, seed)
    functions = np.ones((N_KERNELS + len(factors), basis.n), np.float32)
    if width:
        z = np.array([column.function(0) for column in basis.columns])
        distances = np.square(z - locations[..., None]).sum(axis=1)
        np.exp(np.maximum(distances * (-0.5 / width), -10), out=functions[:N_KERNELS])
        bounded = np.tanh(0.5 * z)
        for row, chosen in zip(functions[N_KERNELS:], factors, strict=True):
            for position in chosen:
                row *= bounded[position]
    return functions, shares


@lru_cache
def _design(width: int, seed: int) -> tuple[np.ndarray, list[tuple[int, ...]], tuple[float, ...]]:
    locations = np.random.default_rng(seed).standard_normal((N_KERNELS, width), np.float32)
    factors: list[tuple[int, ...]] = []
    shares: list[float] = []
    for size, share in enumerate(MODULATOR_SHARES, 1):
        chosen = list(islice(combinations(range(width), size), max(_MAX_MODULATORS, width)))
        factors += chosen
        shares += [share / len(chosen) for _ in chosen]
    return locations, factors, tuple(shares)
