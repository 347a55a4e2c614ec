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
from akci.stats.null_law import tail_probability
from akci.stats.products import CHUNK_ROWS, inner, row_means
from akci.stats.strata import stratified_statistics
from akci.stats.weights import (
    CATEGORY_DISCOUNT,
    JOINT,
    LARGER,
    MODULATED,
    SINGLES,
    STRATIFIED,
    Group,
)
from akci.stats.witness import normalised_statistic

_MAX_MODULATORS = 21
_LEAST_REACH = 0.3
# One p-value next to 1 would cancel any evidence from the others, so none counts as more than this.
# The merged p-value is stretched back to [0, 1], which keeps it uniform.
_CEILING = 0.9
_DELTA = 1e-4

# The features of X and of Y in each single witness, and in each witness of the larger groups.
_SINGLE_X, _SINGLE_Y = np.array([group.members[0] for group in SINGLES]).T
_X, _Y = np.concatenate([group.members for group in LARGER]).T
_JOINT = slice(len(JOINT.members))


def _padded_members() -> np.ndarray:
    """Each larger group's witnesses, padded to one length with a witness that is always zero."""
    sizes = np.array([len(group.members) for group in LARGER])
    places = np.arange(sizes.max())
    return np.where(places < sizes[:, None], (sizes.cumsum() - sizes)[:, None] + places, len(_X))


_MEMBERS = _padded_members()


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
    count = len(pairs)
    of_z, modulator_weights = _functions_of_z(basis, seed)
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

    floors = np.zeros((count, len(_X) + 1))
    floors[:, :-1] = grid.floors[:, _X, _Y]
    floors[:, _JOINT] *= reach[:, :N_KERNELS]
    larger, degrees = _group_statistics(_witness_sums(pairs, of_z[:N_KERNELS]), floors[:, _MEMBERS])

    stratified, stratified_degrees = stratified_statistics(pairs, grid, basis)
    degrees = np.column_stack([squares > 0, degrees, stratified_degrees])
    weights = [
        _weights(x.column.categorical, y.column.categorical, modulator_weights) for x, y in pairs
    ]
    statistics = np.column_stack([singles, larger]) * grid.unspent[:, None]
    statistics = np.column_stack([statistics, stratified])
    return Groups(statistics, degrees, np.array(weights) * (degrees > 0))


def _witness_sums(pairs: Sequence[Pair], kernels_of_z: np.ndarray) -> np.ndarray:
    """The sums of products of the larger groups' witnesses, the zero witness and a constant."""
    n = kernels_of_z.shape[1]
    sums = np.zeros((len(pairs), len(_X) + 2, len(_X) + 2))
    for start in range(0, n, CHUNK_ROWS):
        chunk = slice(start, start + CHUNK_ROWS)
        rows = np.empty((len(_X) + 2, min(CHUNK_ROWS, n - start)), np.float32)
        rows[-2:] = [[0], [1]]
        witnesses = list(zip(_X.tolist(), _Y.tolist(), rows, strict=False))
        for (x, y), total in zip(pairs, sums, strict=True):
            x_rows, y_rows = list(x.features[:, chunk]), list(y.features[:, chunk])
            for i, j, witness in witnesses:
                np.multiply(x_rows[i], y_rows[j], out=witness)
            rows[_JOINT] *= kernels_of_z[:, chunk]
            total += rows @ rows.T
    return sums


def _group_statistics(sums: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normalised statistic of each larger group, and its number of witnesses."""
    variance = sums[:, _MEMBERS, _MEMBERS]
    present = variance > 0
    degrees = present.sum(axis=-1)
    scale = present / np.sqrt(variance + 1e-30)
    correlation = sums[:, _MEMBERS[..., None], _MEMBERS[:, None]] * scale[..., None]
    correlation *= scale[..., None, :]
    # A shortfall from the floor that the group shares widens every direction, correlated witnesses
    # included. What one witness lacks beyond that goes on its own variance.
    shortfall = np.maximum(floors * scale**2, present)
    shared = np.maximum(shortfall.sum(axis=-1) / np.maximum(degrees, 1), 1)
    diagonal = np.arange(_MEMBERS.shape[1])
    correlation[..., diagonal, diagonal] = np.maximum(shortfall / shared[..., None], 1)
    scores = sums[:, -1, _MEMBERS] * scale
    statistics = normalised_statistic(scores, correlation, 1, p=2, delta=_DELTA) / shared
    return np.maximum(statistics, 0), degrees


@lru_cache
def _weights(x_categorical: bool, y_categorical: bool, modulated: tuple[float, ...]) -> np.ndarray:
    x_share, y_share = CATEGORY_DISCOUNT**x_categorical, CATEGORY_DISCOUNT**y_categorical
    modulators = [Group(weight, [(ODD, ODD)]) for weight in modulated]
    return np.array(
        [
            weight
            * x_share ** (members[0][0] in (ODD, LINE))
            * y_share ** (members[0][1] in (ODD, LINE))
            for weight, members in SINGLES + modulators + LARGER
        ]
        + [STRATIFIED]
    )


def _functions_of_z(basis: Basis, seed: int) -> tuple[np.ndarray, tuple[float, ...]]:
    """Kernels of Z at the paper's random locations, then the modulators, with their weights."""
    width = len(basis.columns)
    locations, factors, weights = _design(width, seed)
    functions = np.ones((N_KERNELS + len(factors), basis.n), np.float32)
    if width:
        z = np.array([column.function(0) for column in basis.columns])
        distances = np.square(z - locations[..., None]).sum(axis=1)
        np.exp(np.maximum(distances * (-0.5 / width), -10), out=functions[:N_KERNELS])
        bounded = np.tanh(0.5 * z)
        for row, chosen in zip(functions[N_KERNELS:], factors, strict=True):
            for position in chosen:
                row *= bounded[position]
    return functions, weights


@lru_cache
def _design(width: int, seed: int) -> tuple[np.ndarray, list[tuple[int, ...]], tuple[float, ...]]:
    locations = np.random.default_rng(seed).standard_normal((N_KERNELS, width), np.float32)
    factors: list[tuple[int, ...]] = []
    weights: list[float] = []
    for size, weight in enumerate(MODULATED, 1):
        chosen = list(islice(combinations(range(width), size), max(_MAX_MODULATORS, width)))
        factors += chosen
        weights += [weight / len(chosen) for _ in chosen]
    return locations, factors, tuple(weights)
