"""Small groups of witnesses, each with the paper's statistic, merged by the Cauchy combination.

One statistic on all the witnesses would spread its degrees of freedom over many that are rarely
of use. Small groups with fixed weights lose little on the commonest kind of dependence, and still
see the others.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis
from akci.stats.fit.features import EVEN, LINE, N_KERNELS, ODD
from akci.stats.fit.stack import stretches
from akci.stats.null_law import tail_probability
from akci.stats.products import chunks, combine, inner, ones
from akci.stats.witnesses.grid import Grid, Pair
from akci.stats.witnesses.moments import larger_statistics, moment_sums
from akci.stats.witnesses.pooled import pooled_statistics, pooled_sums
from akci.stats.witnesses.rare import rare_statistics
from akci.stats.witnesses.strata import stratified_statistics
from akci.stats.witnesses.weights import (
    BOTH_AMOUNTS,
    CATEGORY_DISCOUNT,
    LARGER,
    MODULATED,
    MODULATOR_SHARES,
    POOLED,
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
            shrunk = _less(self.statistics, bias)
            # A group that is written off has no evidence, but none against the others either.
            pvalues = np.maximum(pvalues, np.minimum(tail_probability(shrunk, degrees), 0.5))
        return cauchy_combination(pvalues, self.weights)


def _less(statistics: np.ndarray, bias: float | np.ndarray) -> np.ndarray:
    """What is left of them once `bias` standard errors are written off."""
    return np.maximum(np.sqrt(statistics) - bias, 0) ** 2


class _Design(NamedTuple):
    """The locations of the kernels of Z, and each modulator's columns and share of the weight."""

    locations: np.ndarray
    factors: list[tuple[int, ...]]
    shares: tuple[float, ...]


class _Sums(NamedTuple):
    """What the groups need beyond the grid. Each has one entry a pair.

    Attributes:
        squared_of_z: The square of each function of Z.
        profile: Where in Z the odd witness varies, which carries its floor over to the others.
        reached: That profile times each squared function of Z.
        totals, squares: Of the odd witness times each modulator.
        crossed, joint: As `moment_sums` gives them.
        pooled: As `pooled_sums` gives it.
    """

    squared_of_z: np.ndarray
    profile: np.ndarray
    reached: np.ndarray
    totals: np.ndarray
    squares: np.ndarray
    crossed: np.ndarray
    joint: np.ndarray
    pooled: np.ndarray


def cauchy_combination(pvalues: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Merge dependent p-values along the last axis (Liu and Xie, 2020). No weight gives 1."""
    cauchy = 1 / np.tan(np.pi * np.minimum(np.maximum(pvalues, 1e-300), _CEILING))
    total = weights.sum(axis=-1)
    return np.where(
        total > 0, np.arctan2(total, np.vecdot(cauchy, weights)) / (np.pi * _CEILING), 1.0
    )


def witness_groups(pairs: Sequence[Pair], grid: Grid, bases: Sequence[Basis], seed: int) -> Groups:
    """The groups of each pair, whose `grid` is known. Their `bases` have equally many columns."""
    design = _design(len(bases[0].columns), seed)
    parts = [_sums(pairs[at], basis, design) for basis, at in stretches(bases)]
    sums = _Sums(*map(np.concatenate, zip(*parts, strict=True)))
    reach = sums.reached / (sums.profile[:, None] + 1e-30)
    # Where neither variable has any noise, residuals are pure misfit and must not be singled out.
    reach = np.maximum(reach, _LEAST_REACH / grid.n[:, None] * sums.squared_of_z)

    totals, squares, floors = (
        np.concatenate([array[:, _SINGLE_X, _SINGLE_Y], modulated], axis=1)
        for array, modulated in (
            (grid.totals, sums.totals),
            (grid.squares, sums.squares),
            (grid.floors, grid.floors[:, ODD, ODD, None] * reach[:, N_KERNELS:]),
        )
    )
    singles = totals**2 / (np.maximum(squares, floors) + 1e-30)

    larger, degrees = larger_statistics(grid, sums.crossed, sums.joint, reach[:, :N_KERNELS])
    stratified, stratified_degrees = stratified_statistics(pairs, grid, bases)
    pooled, pooled_degrees = pooled_statistics(pairs, grid, sums.pooled)
    degrees = np.column_stack([squares > 0, degrees, pooled_degrees, stratified_degrees])
    weights = [
        _weights(
            kind_of(x, y, basis.columns),
            x.categorical,
            y.categorical,
            bool(x.amounts and y.amounts),
            design.shares,
        )
        for (first, second), basis in zip(pairs, bases, strict=True)
        for x, y in [(first.column, second.column)]
    ]
    statistics = np.column_stack([singles, larger]) * grid.unspent[:, None]
    rare = rare_statistics(pairs, grid, bases)
    statistics = _less(np.column_stack([statistics, pooled, stratified]), rare.bias[:, None])
    # The first is the odd witness.
    np.maximum(statistics[:, 0], rare.statistics * grid.unspent, out=statistics[:, 0])
    return Groups(statistics, degrees, np.array(weights) * (degrees > 0))


@lru_cache
def _weights(
    kind: int,
    x_categorical: bool,
    y_categorical: bool,
    both_amounts: bool,
    modulator_shares: tuple[float, ...],
) -> np.ndarray:
    x_share, y_share = CATEGORY_DISCOUNT**x_categorical, CATEGORY_DISCOUNT**y_categorical
    singles, larger = (
        [
            weights[kind] * x_share ** (x in (ODD, LINE)) * y_share ** (y in (ODD, LINE))
            for weights, ((x, y), *_) in groups
        ]
        for groups in (SINGLES, LARGER)
    )
    if both_amounts:
        singles[[group.members for group in SINGLES].index([(EVEN, EVEN)])] = BOTH_AMOUNTS
    modulated = [MODULATED[kind] * share * x_share * y_share for share in modulator_shares]
    return np.array([*singles, *modulated, *larger, POOLED.weights[kind], STRATIFIED])


def _sums(pairs: Sequence[Pair], basis: Basis, design: _Design) -> list[np.ndarray]:
    # One stretch of rows at a time, so that nothing as long as the table is built.
    parts = [_sums_over(rows, pairs, basis, design) for rows in chunks(basis.n)]
    return [reduce(np.add, part) for part in zip(*parts, strict=True)]


def _sums_over(rows: slice, pairs: Sequence[Pair], basis: Basis, design: _Design) -> _Sums:
    linear = basis.functions[: basis.rungs[0], rows]
    of_z = _functions_of_z(basis, design, rows)
    squared = of_z * of_z
    profiles = combine(np.array([b.variances[ODD] for pair in pairs for b in pair]), linear)
    np.maximum(profiles, 0, out=profiles)
    profile = profiles[::2] * profiles[1::2]
    odd = np.array([x.features[ODD, rows] * y.features[ODD, rows] for x, y in pairs])
    every = ones(linear.shape[1])
    return _Sums(
        squared.dot(every)[None].repeat(len(pairs), axis=0),
        profile.dot(every),
        inner(profile, squared),
        inner(odd, of_z[N_KERNELS:]),
        inner(odd * odd, squared[N_KERNELS:]),
        *moment_sums(pairs, of_z[:N_KERNELS], rows),
        pooled_sums(pairs, rows),
    )


def _functions_of_z(basis: Basis, design: _Design, rows: slice) -> np.ndarray:
    """Kernels of Z at the paper's random locations, then the modulators."""
    functions = np.ones((N_KERNELS + len(design.factors), len(range(basis.n)[rows])), np.float32)
    if width := len(basis.columns):
        z = np.array([column.function(0, rows) for column in basis.columns])
        distances = np.square(z - design.locations[..., None]).sum(axis=1)
        np.exp(np.maximum(distances * (-0.5 / width), -10), out=functions[:N_KERNELS])
        bounded = np.tanh(0.5 * z)
        for row, chosen in zip(functions[N_KERNELS:], design.factors, strict=True):
            for position in chosen:
                row *= bounded[position]
    return functions


@lru_cache
def _design(width: int, seed: int) -> _Design:
    locations = np.random.default_rng(seed).standard_normal((N_KERNELS, width), np.float32)
    factors: list[tuple[int, ...]] = []
    shares: list[float] = []
    for size, share in enumerate(MODULATOR_SHARES, 1):
        chosen = list(islice(combinations(range(width), size), max(_MAX_MODULATORS, width)))
        factors += chosen
        shares += [share / len(chosen) for _ in chosen]
    return _Design(locations, factors, tuple(shares))
