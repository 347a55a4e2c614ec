"""A misfit in a mixture of the features, which moves a group though no single witness stands out.

Features are close to collinear. What little differs between two of them can be mostly misfit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis
from akci.stats.fit.features import N_FEATURES
from akci.stats.fit.residuals import Block
from akci.stats.misfit.signs import signs_of_misfit
from akci.stats.products import gram
from akci.stats.witnesses.grid import Pair, single_pvalues, witness_grid

# A mixture is looked at if the groups' p-value is this small, and so many times below what the
# strongest witness gives alone.
_WORTH_CHECKING, _BEYOND_STRONGEST = 0.05, 3
_RIDGE = 0.01
# The standard errors at which its neighbours are believed. It comes after two other checks.
_PLAIN = 2.5


class Mixed(NamedTuple):
    """A mixture of each variable's features, and the standard errors that may be misfit."""

    rows: np.ndarray
    bias: float


def beyond_strongest(pvalues: np.ndarray, scores: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Whether each p-value is small, and not owed to the strongest witness alone."""
    alone = single_pvalues(scores, features)
    return pvalues < np.minimum(alone / _BEYOND_STRONGEST, _WORTH_CHECKING)


def misfit_in_mixture(pair: Pair, totals: np.ndarray, basis: Basis) -> Mixed | None:
    """The two mixtures that correlate most, if a misfit shows in them. `totals` are the grid's."""
    if not basis.columns:
        return None
    x, y = map(_whitener, pair)
    left, _, right = np.linalg.svd(x @ totals[:N_FEATURES, :N_FEATURES] @ y.T)
    mixed = _mixed(pair[0], left[:, 0] @ x), _mixed(pair[1], right[0] @ y)
    signs = signs_of_misfit([mixed], witness_grid([mixed]), np.zeros((1, 2), int), [basis])
    (bias,) = signs.possible_bias(_PLAIN)
    return Mixed(np.vstack([block.features for block in mixed]), bias) if bias else None


def _whitener(block: Block) -> np.ndarray:
    variances, axes = np.linalg.eigh(gram(block.features) / block.column.n)
    return (axes / np.sqrt(variances + _RIDGE)).T


def _mixed(block: Block, weights: np.ndarray) -> Block:
    """A block with that mixture as its only feature."""
    features = (weights.astype(np.float32) @ block.features)[None]
    return replace(block, features=features, variances=block.variances[:1], cramped=False)
