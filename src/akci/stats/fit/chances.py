"""The chance of each of a few outcomes given Z, by a multinomial logit.

Where Z predicts them well, a chance goes from 0 to 1 within a narrow band. No smooth basis follows
that, but the log-odds behind it are nearly linear.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from akci.stats.fit.basis import Basis
from akci.stats.products import gram, inner

# Below this squared canonical correlation with Z, the chances are as smooth as the basis.
_WELL_PREDICTED = 0.25
# The log-odds use so many mixtures of the linear terms, of the next rung, and of all the others.
_MIXTURES = (16, 3, 2)
_ROWS_A_WEIGHT, _MOST_WEIGHTS = 4, 300
_MOST_ROWS = 2**15
_RIDGE = 1e-8
_MAX_STEPS = 60
# A step that promises less log-likelihood than this is not taken.
_SETTLED = 1e-4
# A fit that misses fewer rows may owe them to its own error next to the boundaries.
_FEW_MISSES = 3


def chances_of(shown: np.ndarray, basis: Basis) -> np.ndarray | None:
    """The means of the indicators `shown` (outcomes, rows), or None if Z says little about them."""
    # The basis has a term for each level of a lone discrete column.
    lone = len(basis.columns) < 2 and not basis.layout.n_continuous
    if lone or len(terms := _predictors(basis, shown)) < 2:
        return None
    weights = _logit_weights(terms[:, :_MOST_ROWS], shown[:, :_MOST_ROWS])
    return shown if weights is None else _softmax(weights @ terms)


def _predictors(basis: Basis, shown: np.ndarray) -> np.ndarray:
    """A constant, then mixtures of each rung that plainly tell the outcomes apart.

    The other linear terms come last, since a sharp boundary tells its own direction best.
    """
    loadings = inner(shown, basis.functions) / np.sqrt(shown.sum(axis=1, keepdims=True))
    edges = (1, *basis.rungs[:2], len(basis.functions))
    plain, explained = [basis.functions[:1]], 0.0
    others: list[np.ndarray] = []
    for (start, stop), most in zip(pairwise(edges), _MIXTURES, strict=False):
        _, correlations, mixtures = np.linalg.svd(loadings[:, start:stop], full_matrices=start == 1)
        by_chance = ((stop - start) ** 0.5 + len(shown) ** 0.5) ** 2 / basis.n
        excess = correlations[:most] ** 2 - by_chance
        explained += excess.max(initial=0)
        count = np.count_nonzero(excess > 0)
        terms = mixtures[: most if start == 1 else count] @ basis.functions[start:stop]
        plain, others = [*plain, terms[:count]], [*others, terms[count:]]
    room = min(basis.n // _ROWS_A_WEIGHT, _MOST_WEIGHTS) // len(shown)
    return np.vstack(plain + others)[: room * (explained > _WELL_PREDICTED)] * basis.n**0.5


def _softmax(scores: np.ndarray) -> np.ndarray:
    # Far lower scores would give subnormal numbers, which slow every later product.
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    return odds / odds.sum(axis=0)


def _logit_weights(terms: np.ndarray, shown: np.ndarray) -> np.ndarray | None:
    """The likeliest weights (outcomes, terms), or None if the `terms` fix the outcome.

    Newton's steps are halved if they overshoot. They are in float64, as the likelihood hardly
    curves towards a yet sharper boundary.
    """
    terms, least = terms.astype(float), np.inf
    step: np.ndarray = np.zeros((len(shown), len(terms)))
    best = step
    for _ in range(_MAX_STEPS):
        weights = best + step
        chances = _softmax(weights @ terms)
        own = (chances * shown).sum(axis=0)
        if (loss := _RIDGE / 2 * np.square(weights).sum() - np.log(own).sum()) > least:
            step = step / 2
            continue
        if (1 - own).sum() < _FEW_MISSES:
            return None
        best, least = weights, loss
        slope = (inner(shown - chances, terms) - _RIDGE * weights).ravel()
        weighted = (chances[:, None] * terms).reshape(weights.size, -1)
        curvature = block_diag(*inner(weighted, terms).reshape(len(shown), len(terms), -1))
        curvature += _RIDGE * np.eye(weights.size) - gram(weighted)
        step = np.linalg.solve(curvature, slope).reshape(weights.shape)
        if slope.dot(step.ravel()) < _SETTLED:
            break
    return best.astype(np.float32)
