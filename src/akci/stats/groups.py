"""Small groups of witnesses, each with the paper's statistic, merged by the Cauchy combination.

One statistic on all the witnesses would spread its degrees of freedom over many that are rarely
of use. Small groups with fixed weights lose almost nothing on the commonest kind of dependence,
correlated residuals, and still see the others.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.features import N_FEATURES, N_KERNELS
from akci.stats.null_law import tail_probability
from akci.stats.regression import row_means
from akci.stats.residuals import Block
from akci.stats.witness import normalised_statistic

# The weight of X's odd feature, even feature or kernels (rows) against those of Y (columns).
_WEIGHTS = np.array([[0.56, 0.075, 0.05], [0.075, 0.012, 0.0], [0.05, 0.0, 0.04]])
# Odd × odd again, modulated by columns of Z and by products of two or three of them.
_MODULATED_WEIGHTS = (0.05, 0.015, 0.005)
_MAX_MODULATORS = 21
_JOINT_WEIGHT = 0.02
# A category's first level stands in for an odd feature, and deserves less of the weight.
_UNORDERED_DISCOUNT = 0.1

_DELTA = 1e-4
# The model's variance is only a floor, so it is set a little low to stay out of the way.
_FLOOR = 0.9

_UPPER = np.triu_indices(N_KERNELS)
# Where the product of kernels i and j is among the rows that `_products` returns.
_PRODUCT = np.zeros((N_KERNELS, N_KERNELS), int)
_PRODUCT[_UPPER] = _PRODUCT.T[_UPPER] = 2 + np.arange(len(_UPPER[0]))
_GRID_X, _GRID_Y = np.kron(_PRODUCT, np.ones_like(_PRODUCT)), np.tile(_PRODUCT, _PRODUCT.shape)
_ROLE = np.array([0, 1] + [2] * N_KERNELS)
_SQUARE = np.array([0, 1, *_PRODUCT.diagonal()])
_HEAD_START = (
    2 * np.log(np.maximum(_WEIGHTS, 0.01) / np.outer(*[[1, 1, N_KERNELS]] * 2))[_ROLE][:, _ROLE]
)


class Evidence(NamedTuple):
    """What the groups say about each pair of blocks.

    Attributes:
        statistics, degrees, weights: One entry a group, with shape (pairs, groups).
        strength: The largest correlation between a feature of X and a feature of Y.
        strongest: The two features whose witness counts most, with shape (pairs, 2).
    """

    statistics: np.ndarray
    degrees: np.ndarray
    weights: np.ndarray
    strength: np.ndarray
    strongest: np.ndarray

    def pvalues(self, allowance: float = 0.0) -> np.ndarray:
        """Each pair's p-value, if up to `allowance` standard errors of a witness may be bias."""
        statistics = np.maximum(np.sqrt(self.statistics) - allowance, 0) ** 2
        pvalues = tail_probability(statistics, np.maximum(self.degrees, 1))
        return cauchy_combination(pvalues, self.weights)


def cauchy_combination(pvalues: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Merge dependent p-values along the last axis (Liu and Xie, 2020). No weight at all gives 1."""
    # Without the upper limit, one p-value next to 1 would cancel any evidence from the others.
    cauchy = 1 / np.tan(np.pi * np.clip(pvalues, 1e-300, 0.99))
    total = weights.sum(axis=-1)
    return np.where(total > 0, np.arctan2(total, np.vecdot(cauchy, weights)) / np.pi, 1.0)


def weigh(pairs: Sequence[tuple[Block, Block]], basis: Basis, seed: int) -> Evidence:
    """The statistic of every group, for pairs of blocks on one basis."""
    n, count = basis.n, len(pairs)
    joint_kernels, modulators, modulator_weights = _functions_of_z(basis, seed)
    products = {block: _products(block.features) for pair in pairs for block in dict.fromkeys(pair)}
    mean = np.empty((count, N_FEATURES, N_FEATURES), np.float32)
    moment = np.empty((count, _PRODUCT.max() + 1, _PRODUCT.max() + 1), np.float32)
    odd = np.empty((count, n), np.float32)
    joint = np.empty((count, N_KERNELS, N_KERNELS + 1), np.float32)
    witnesses = np.ones((N_KERNELS + 1, n), np.float32)
    for i, (x, y) in enumerate(pairs):
        np.matmul(x.features, y.features.T, out=mean[i])
        np.matmul(products[x], products[y].T, out=moment[i])
        np.multiply(x.features[0], y.features[0], out=odd[i])
        np.multiply(x.features[2:], y.features[2:], out=witnesses[:-1])
        witnesses[:-1] *= joint_kernels
        np.matmul(witnesses[:-1], witnesses.T, out=joint[i])

    variances = np.array([[x.variances, y.variances] for x, y in pairs])
    floor = _FLOOR * variances[:, 0] @ variances[:, 1].mT
    own = moment[:, _SQUARE][:, :, _SQUARE]
    shortfall = np.maximum(floor / (own + 1e-3), 1).astype(float)
    # Where in Z the odd witness varies, to carry the floor over to witnesses weighted by Z.
    profile = np.maximum(variances[:, :, 0] @ basis.functions[: basis.rungs[0]], 0).prod(axis=1)
    reach = (
        profile
        @ np.square(np.vstack([joint_kernels, modulators])).T
        / (n * row_means(profile) + 1e-30)
    )
    modulated = odd**2 @ (modulators**2).T
    diagonal = np.arange(2, N_FEATURES)
    joint_short = np.maximum(
        floor[:, diagonal, diagonal] * reach[:, :4] / (joint[:, diagonal - 2, diagonal - 2] + 1e-3),
        1,
    )
    modulated_short = np.maximum(floor[:, :1, 0] * reach[:, 4:] / (modulated + 1e-3), 1)
    active = variances[..., 0] != 0
    has_x, has_y = active[:, 0], active[:, 1]
    both = has_x[:, :, None] & has_y[:, None, :]

    singles = _statistic(
        np.hstack([mean[:, :2, :2].reshape(count, -1), odd @ modulators.T])[..., None],
        np.hstack([own[:, :2, :2].reshape(count, -1), modulated])[..., None, None],
        np.hstack([shortfall[:, :2, :2].reshape(count, -1), modulated_short])[..., None],
    )
    diagonal = np.arange(2, N_FEATURES)
    fours = _statistic(
        np.stack([mean[:, 2:, 0], mean[:, 0, 2:], joint[..., -1]], axis=1),
        np.stack([moment[:, _PRODUCT, 0], moment[:, 0, _PRODUCT], joint[..., :-1]], axis=1),
        np.stack([shortfall[:, 2:, 0], shortfall[:, 0, 2:], joint_short], axis=1),
    )
    grid = _statistic(
        mean[:, 2:, 2:].reshape(count, 1, -1),
        moment[:, None, _GRID_X, _GRID_Y],
        shortfall[:, 2:, 2:].reshape(count, 1, -1),
    )
    degrees = np.column_stack(
        [
            both[:, :2, :2].reshape(count, -1),
            np.repeat(both[:, :1, 0], len(modulators), axis=1),
            both[:, 2:, 0].sum(axis=1),
            both[:, 0, 2:].sum(axis=1),
            both[:, diagonal, diagonal].sum(axis=1),
            both[:, 2:, 2:].sum(axis=(1, 2)),
        ]
    )
    role = np.ones((count, 2, 3))
    role[..., 0] = [
        [_UNORDERED_DISCOUNT if b.column.categorical else 1 for b in pair] for pair in pairs
    ]
    table = _WEIGHTS * role[:, 0, :, None] * role[:, 1, None, :]
    weights = np.column_stack(
        [
            table[:, :2, :2].reshape(count, -1),
            np.outer(table[:, 0, 0] / _WEIGHTS[0, 0], modulator_weights),
            table[:, 2, 0],
            table[:, 0, 2],
            np.full(count, _JOINT_WEIGHT),
            table[:, 2, 2],
        ]
    )
    # Residuals are smaller than the noise by the share of rows spent on the regression, but the
    # sum of their products keeps its variance.
    unspent = 1 - np.array([min(x.size, y.size) for x, y in pairs]) / n
    statistics = np.hstack([singles, fours, grid]) * unspent[:, None]
    counted = (mean**2 / (own * shortfall + 1e-3) + _HEAD_START).reshape(count, -1)
    return Evidence(
        statistics,
        degrees,
        weights * (degrees > 0),
        np.minimum(np.abs(mean).max(axis=(1, 2)) / n, 1),
        np.column_stack(np.divmod(counted.argmax(axis=1), N_FEATURES)),
    )


def _statistic(total: np.ndarray, moment: np.ndarray, shortfall: np.ndarray) -> np.ndarray:
    """The normalised statistic from sums of witnesses and of their products.

    Two rare events that never meet in the sample look as if their product hardly varied. So each
    variance is raised by its `shortfall` from what the two variables' own variances imply.
    """
    variance = moment.diagonal(axis1=-2, axis2=-1).astype(float)
    present = variance > 0
    scale = present / np.sqrt(variance + 1e-30)
    correlation = moment * scale[..., None] * scale[..., None, :]
    common = (shortfall * present).sum(axis=-1, keepdims=True) / np.maximum(
        present.sum(axis=-1, keepdims=True), 1
    )
    common = np.maximum(common, 1)
    correlation += np.maximum(shortfall / common - 1, 0)[..., None] * np.eye(total.shape[-1])
    whitened = total * scale / np.sqrt(common)
    return np.maximum(normalised_statistic(whitened, correlation, 1, p=2, delta=_DELTA), 0)


def _products(features: np.ndarray) -> np.ndarray:
    """The products of a block's features from which every group's second moments follow."""
    products = np.empty((_PRODUCT.max() + 1, features.shape[1]), np.float32)
    np.square(features[:2], out=products[:2])
    for i in range(N_KERNELS):
        start = _PRODUCT[i, i]
        np.multiply(features[2 + i], features[2 + i :], out=products[start : start + N_KERNELS - i])
    return products


def _functions_of_z(basis: Basis, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Kernels of Z at the paper's random locations, then the modulators and their weights."""
    width = len(basis.columns)
    z = np.array([column.function(0) for column in basis.columns], np.float32).reshape(
        width, basis.n
    )
    bounded = np.tanh(0.5 * z)
    locations, factors, weights = _design(width, seed)
    modulators = np.array([bounded[list(f)].prod(axis=0) for f in factors], np.float32)
    exponent = (
        locations @ z - 0.5 * (z * z).sum(axis=0) - 0.5 * np.vecdot(locations, locations)[:, None]
    )
    joint = np.exp(np.maximum(exponent / max(width, 1), -10))
    return joint, modulators.reshape(-1, basis.n), weights


@lru_cache
def _design(width: int, seed: int) -> tuple[np.ndarray, list[tuple[int, ...]], np.ndarray]:
    locations = np.random.default_rng(seed).standard_normal((N_KERNELS, width), np.float32)
    factors: list[tuple[int, ...]] = []
    weights: list[float] = []
    for size, weight in enumerate(_MODULATED_WEIGHTS, 1):
        chosen = list(islice(combinations(range(width), size), max(_MAX_MODULATORS, width)))
        factors += chosen
        weights += [weight / len(chosen) for _ in chosen]
    return locations, factors, np.array(weights)
