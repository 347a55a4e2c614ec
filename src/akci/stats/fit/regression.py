"""Least squares on an orthonormal basis, for many targets at once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis, leverage
from akci.stats.fit.stack import Stack

# Terms cost a share terms/rows of the power, so this many rows a term are as good as free.
_ROWS_PER_FREE_TERM = 40
# A rung stays if it explains this many standard deviations more than noise would. The bar is low,
# because a term that is wrongly left out costs a false positive.
_KEEP_RUNG = 2.0


class Fit(NamedTuple):
    """Residuals (targets, rows), each target's number of terms, and whether it ran out of them."""

    residuals: np.ndarray
    sizes: np.ndarray
    cramped: np.ndarray


def regress(stack: Stack, targets: np.ndarray, *, together: int = 1) -> Fit:
    """Fit each row of `targets` on the rungs up to the last one that it needs.

    The residuals overwrite `targets`. Each run of `together` targets shares its rungs. A target
    with incomplete rows is fitted on every rung. So are the others if their basis has a crossing,
    and they get its means too.
    """
    coefficients = stack.coefficients(targets)
    sizes = np.full(len(targets), stack.size)
    cramped = np.zeros(len(targets), bool)
    each = len(targets) // len(stack.bases)
    free_terms = stack.n.repeat(each) / _ROWS_PER_FREE_TERM
    if complete := stack.complete:
        solved = coefficients.reshape(-1, each, stack.size) @ complete.inverses
        coefficients[:] = solved.reshape(-1, stack.size)
        cramped = sizes > complete.shares.repeat(each) * free_terms
    elif stack.trusted is None and (scarce := stack.size > free_terms).any():
        sizes = _terms_needed(stack, coefficients, np.vecdot(targets, targets))
        if together > 1:
            sizes = sizes.reshape(-1, together).max(axis=1).repeat(together)
        coefficients *= np.arange(stack.size) < sizes[:, None]
        costly = (sizes > 2 * free_terms) | (sizes == stack.size)
        cramped = scarce & costly & (sizes > stack.rungs[0])
    stack.remove(coefficients, targets)
    if complete:
        stack.clear(targets)
    for crossing, variables in stack.crossings:
        at = slice(variables.start * each, variables.stop * each)
        crossing.outside(targets[at, : len(crossing.strata)])
        sizes[at] = stack.size
        if stack.trusted is None and len(crossing.functions):
            # Beside the means, the rungs no longer show which of them are needed.
            cramped[at] = stack.size > free_terms[at]
    return Fit(targets, sizes, cramped)


def _terms_needed(stack: Stack, coefficients: np.ndarray, total: np.ndarray) -> np.ndarray:
    explained, n = coefficients**2, stack.n.repeat(len(total) // len(stack.bases))
    noise = (total - explained.sum(axis=1)) / (n - stack.size)
    sizes = np.full(len(total), stack.rungs[0])
    for start, stop in pairwise(stack.rungs):
        bar = stop - start + _KEEP_RUNG * np.sqrt(2 * (stop - start))
        free = stop * _ROWS_PER_FREE_TERM <= n
        sizes[free | (explained[:, start:stop].sum(axis=1) > bar * noise)] = stop
    return sizes


def terms_spent(basis: Basis, residuals: np.ndarray) -> np.ndarray:
    """For each residual, the terms that would cost it as much if its noise were even.

    A variable that is constant on most rows has its noise, and its grown terms, on the few others.
    """
    squares = np.square(residuals)
    return basis.n * squares.dot(leverage(basis.functions)) / (squares.sum(axis=1) + 1e-30)


def noise_scale(stack: Stack, residuals: np.ndarray) -> np.ndarray:
    """Each residual's standard deviation as a function of Z, with the shape of `residuals`.

    It only weights the rows, so an error in it costs power and never level. That is why this
    regression, unlike the others, is shrunk hard: equal noise should get equal weights.
    """
    size = np.abs(residuals)
    logs = np.log(size + (0.5 * stack.means(size) + np.float32(1e-12)))
    stack.clear(logs)
    rungs = stack.rungs[:2]
    coefficients = stack.coefficients(logs, rungs[-1])
    noise = (np.vecdot(logs, logs) - coefficients[:, 0] ** 2) / stack.n[:, 0]
    coefficients[:, 0] = 0
    for start, stop in pairwise((1, *rungs)):
        rung = coefficients[:, start:stop]
        chance = (2 * (stop - start) + 2) * noise
        rung *= np.maximum(1 - chance / (np.vecdot(rung, rung) + 1e-30), 0)[:, None]
    # The offset flattens the logarithm. Restoring its slope in full (1.7) costs power in trials.
    scale = stack.fitted(1.4 * coefficients)
    np.exp(scale.clip(-1.5, 2), out=scale)
    scale *= 1.25 * stack.means(size / scale) + np.float32(1e-12)
    return scale
