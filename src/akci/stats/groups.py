"""Small groups of witnesses, each with the paper's statistic, merged by the Cauchy combination.

One statistic on all the witnesses would spread its degrees of freedom over many that are rarely
of use. Small groups with fixed weights lose little on the commonest kind of dependence, and still
see the others. The groups are:

- singles: the odd and even features of X against those of Y;
- modulated: odd times odd again, times a column of Z or a product of two or three;
- the kernels of X against the odd feature of Y, the same the other way, and kernels against kernels;
- joint: the paper's own witnesses, kernels of X, Y and Z at random locations. These make the
  test consistent against every alternative.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.features import N_KERNELS
from akci.stats.grid import ROLE_WEIGHTS, Grid, Pair
from akci.stats.null_law import tail_probability
from akci.stats.regression import row_means
from akci.stats.witness import normalised_statistic

_MODULATED_WEIGHTS = (0.055, 0.012, 0.003)
_MAX_MODULATORS = 21
_JOINT_WEIGHT = 0.05
# A category's first level stands in for an odd feature, and deserves less of the weight.
_CATEGORY_DISCOUNT = 0.1
_LEAST_REACH = 0.3
# One p-value next to 1 would cancel any evidence from the others, so none counts as more than this.
# The merged p-value is stretched back to [0, 1], which keeps it uniform.
_CEILING = 0.9
_DELTA = 1e-4

# The features of X and of Y in each witness of the four larger groups, as `_witnesses` orders them.
_KERNELS = 2 + np.arange(N_KERNELS)
_X = np.concatenate([_KERNELS, 0 * _KERNELS, _KERNELS, _KERNELS.repeat(N_KERNELS)])
_Y = np.concatenate([0 * _KERNELS, _KERNELS, _KERNELS, np.tile(_KERNELS, N_KERNELS)])
_JOINT = slice(2 * N_KERNELS, 3 * N_KERNELS)
# Each of those groups' witnesses. The short ones are padded with a witness that is always zero.
_MEMBERS = np.full((4, N_KERNELS**2), len(_X))
_MEMBERS[:3, :N_KERNELS] = np.arange(3 * N_KERNELS).reshape(3, -1)
_MEMBERS[3] = np.arange(3 * N_KERNELS, len(_X))


class Groups(NamedTuple):
    """Each group's statistic, degrees of freedom and weight, with shape (pairs, groups)."""

    statistics: np.ndarray
    degrees: np.ndarray
    weights: np.ndarray

    def pvalues(self, bias: np.ndarray | float = 0.0) -> np.ndarray:
        """Each pair's p-value, if `bias` standard errors of its witnesses are written off."""
        degrees = np.maximum(self.degrees, 1)
        pvalues = tail_probability(self.statistics, degrees)
        if np.any(bias):
            shrunk = np.maximum(np.sqrt(self.statistics).T - bias, 0).T ** 2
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
        np.maximum(np.array([pair[side].variances[0] for pair in pairs]) @ linear, 0)
        for side in (0, 1)
    )
    reach = (x_profile * y_profile) @ squared.T / (np.vecdot(x_profile, y_profile)[:, None] + 1e-30)
    # Where neither variable has any noise, residuals are pure misfit and must not be singled out.
    reach = np.maximum(reach, _LEAST_REACH * row_means(squared).T)

    odd = np.array([x.features[0] * y.features[0] for x, y in pairs])
    totals, squares, floors = (
        np.concatenate([array[:, :2, :2].reshape(count, -1), modulated], axis=1)
        for array, modulated in (
            (grid.totals, odd @ modulators.T),
            (grid.squares, (odd * odd) @ squared[N_KERNELS:].T),
            (grid.floors, grid.floors[:, :1, 0] * reach[:, N_KERNELS:]),
        )
    )
    singles = totals**2 / (np.maximum(squares, floors) + 1e-30)

    floors = np.zeros((count, len(_X) + 1))
    floors[:, :-1] = grid.floors[:, _X, _Y]
    floors[:, _JOINT] *= reach[:, :N_KERNELS]
    larger, degrees = _group_statistics(_witness_sums(pairs, of_z[:N_KERNELS]), floors[:, _MEMBERS])

    degrees = np.concatenate([squares > 0, degrees], axis=1)
    weights = [
        _weights(x.column.categorical, y.column.categorical, modulator_weights) for x, y in pairs
    ]
    statistics = np.concatenate([singles, larger], axis=1) * grid.unspent[:, None]
    return Groups(statistics, degrees, np.array(weights) * (degrees > 0))


def _witness_sums(pairs: Sequence[Pair], kernels_of_z: np.ndarray) -> np.ndarray:
    """The sums of products of the larger groups' witnesses, the zero witness and a constant."""
    n = kernels_of_z.shape[1]
    rows = np.empty((len(_X) + 2, n), np.float32)
    rows[-2:] = [[0], [1]]
    witnesses = rows[:-2].reshape(-1, N_KERNELS, n)
    sums = np.empty((len(pairs), len(rows), len(rows)), np.float32)
    for (x, y), out in zip(pairs, sums, strict=True):
        x_kernels, y_kernels = x.features[2:], y.features[2:]
        np.multiply(x_kernels, y.features[0], out=witnesses[0])
        np.multiply(x.features[0], y_kernels, out=witnesses[1])
        np.multiply(x_kernels * y_kernels, kernels_of_z, out=witnesses[2])
        np.multiply(x_kernels[:, None], y_kernels, out=witnesses[3:])
        np.matmul(rows, rows.T, out=out)
    return sums


def _group_statistics(sums: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normalised statistic of each larger group, and its number of witnesses."""
    variance = sums[:, _MEMBERS, _MEMBERS].astype(float)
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
    table = ROLE_WEIGHTS.copy()
    table[0] *= _CATEGORY_DISCOUNT**x_categorical
    table[:, 0] *= _CATEGORY_DISCOUNT**y_categorical
    discount = table[0, 0] / ROLE_WEIGHTS[0, 0]
    larger = [table[2, 0], table[0, 2], _JOINT_WEIGHT, table[2, 2]]
    return np.concatenate([table[:2, :2].ravel(), discount * np.array(modulated), larger])


def _functions_of_z(basis: Basis, seed: int) -> tuple[np.ndarray, tuple[float, ...]]:
    """Kernels of Z at the paper's random locations, then the modulators; and the latter's weights."""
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
    for size, weight in enumerate(_MODULATED_WEIGHTS, 1):
        chosen = list(islice(combinations(range(width), size), max(_MAX_MODULATORS, width)))
        factors += chosen
        weights += [weight / len(chosen) for _ in chosen]
    return locations, factors, tuple(weights)
