"""Signs that a witness is large only because both regressions missed the same function of Z.

Real dependence joins X and Y within a row. A shared misfit also joins X in one row to Y in rows
with similar Z, so it shows as a correlation between neighbours.
"""

from collections.abc import Sequence

import numpy as np

from akci.stats.basis import Basis
from akci.stats.regression import row_means
from akci.stats.residuals import Block

P = dict(sig=2.2, margin=8)
_CURVE_WIDTH = 8


def may_be_misfit(
    pairs: Sequence[tuple[Block, Block]], features: np.ndarray, basis: Basis
) -> np.ndarray:
    """For each pair, whether the witness of `features` (2, pairs) needs a better regression."""
    n = basis.n
    sides = list(zip(pairs, *features.T, strict=True))
    rows = np.array([(x.features[i], y.features[j]) for (x, y), i, j in sides])
    witness = rows[:, 0] * rows[:, 1]
    total = n * row_means(witness)[:, 0]
    error = np.sqrt(np.vecdot(witness, witness)) + 1e-30

    walked = rows.take(basis.walks, axis=-1)
    if len(basis.columns) > 1:
        by_fit = [
            r.take(np.argsort(x.target - x.residual), axis=-1)
            for r, (x, _) in zip(rows, pairs, strict=True)
        ]
        walked = np.concatenate([walked, np.array(by_fit)[:, :, None]], axis=2)
    short = run_sums(walked, 4)
    longer = max(run_length(n) // 4, 2)
    signs, biases = [], []
    for sums, width in ((short, 4), (run_sums(short, longer), 4 * longer)):
        sign = (np.vecdot(sums[:, 0], sums[:, 1]).T - total) / (error * np.sqrt(width - 1))
        signs += list(sign)
        biases += list(sign / np.sqrt(width - 1))
    if terms := pairs[0][0].roughest.shape[1]:
        # What both took from the roughest terms is gone, but more is likely to lie beyond them.
        shared = np.array([x.roughest[i] @ y.roughest[j] for (x, y), i, j in sides])
        bias = (shared - total * terms / n) / error
        signs.append(bias * np.sqrt(n / terms))
        biases.append(bias * P.get("last", 0.3))
    visible = np.maximum(signs * np.sign(total) - P["sig"], np.abs(signs) - P["sig"] - 1) > 0
    explained = P["margin"] * (np.abs(biases) * visible).max(axis=0) + 5
    return visible.any(axis=0) & (np.abs(total) < explained * error)


def unexplained_bias(rows: np.ndarray, basis: Basis) -> float:
    """How many standard errors of the odd witness to write off, once the basis can grow no more."""
    a, b = rows.take(basis.curve, axis=1)
    neighbours = a[1:] * b[:-1] + a[:-1] * b[1:]
    witness = a * b
    excess = abs(neighbours.sum()) - 2 * np.sqrt(neighbours @ neighbours)
    return float(P.get("allow", 2.5) * max(excess, 0) / np.sqrt(witness @ witness + 1e-30))


def run_length(n: int) -> int:
    """Rows in a run: enough to average out noise, few enough to follow a fast wave."""
    return max(int(0.6 * np.sqrt(n)), 4)


def run_sums(rows: np.ndarray, width: int) -> np.ndarray:
    """Sums over consecutive runs of `width` entries along the last axis."""
    count = rows.shape[-1] // width
    runs = rows[..., : count * width].reshape(*rows.shape[:-1], count, width)
    return runs @ np.ones(width, np.float32)
