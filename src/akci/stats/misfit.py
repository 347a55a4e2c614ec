"""Signs that a witness is large only because both regressions missed the same function of Z.

Real dependence joins X and Y within a row. A shared misfit also joins X in one row to Y in rows
with similar Z, so it shows as a correlation between neighbours.
"""

from collections.abc import Sequence
from math import log

import numpy as np

from akci.stats.basis import RUN, Basis, cut_into_runs
from akci.stats.features import GUIDED
from akci.stats.grid import Grid, Pair, feature
from akci.stats.products import ones, short_product

# The standard errors at which agreement between neighbours is believed. A false alarm costs only
# time, so the bar is low. It rises with the walks tried, and for a misfit that hides dependence.
_VISIBLE = 2.0
# A misfit that gives a witness a larger z-score than this shows along the shared walks.
_CLOSE_LOOK = 8.0


def possible_bias(
    pairs: Sequence[Pair], grid: Grid, features: np.ndarray, basis: Basis, wanted: np.ndarray
) -> np.ndarray:
    """How many standard errors of each pair's witness a shared misfit could explain.

    `features`, of shape (pairs, 2), picks the witness. The result is 0 where no misfit shows, and
    where the mask `wanted` is false.
    """
    found = np.zeros(len(pairs))
    places = wanted.nonzero()[0]
    if not basis.columns or not len(places):
        return found
    pairs, features = [pairs[i] for i in places.tolist()], features[places]
    chosen = places, features[:, 0], features[:, 1], None
    total, square = grid.totals[chosen], grid.squares[chosen] + 1e-30
    short = _short_runs(pairs, features, basis, total**2 < _CLOSE_LOOK**2 * square)
    longer = max(run_length(basis.n) // RUN, 2)
    # Each pair's agreement along each walk, within short and within long runs.
    agreement = [np.vecdot(sums[:, 0], sums[:, 1]) for sums in (short, run_sums(short, longer))]
    neighbours = np.sqrt([[RUN - 1], [RUN * longer - 1]] * np.array([x.share for x, _ in pairs]))
    signs = (np.array(agreement) - total) * (np.sign(total) / np.sqrt(square))
    along, against = signs.max(axis=2) / neighbours, -signs.min(axis=2) / neighbours

    visible = np.maximum(along, against - 1).max(axis=0) > _VISIBLE + log(len(basis.runs)) / 4
    # On few rows a misfit can matter before it shows, so running out of terms is sign enough.
    visible |= [x.cramped and y.cramped for x, y in pairs]
    if visible.any():
        # The standard error of a bias that is read off the shortest runs.
        noise = 1 / neighbours[0]
        bias = np.maximum((along / neighbours).max(axis=0), noise)
        found[places] = visible * (_with_fine_part(bias, basis.n) + _unseen(basis) * (bias - noise))
    return found


def _short_runs(
    pairs: Sequence[Pair], features: np.ndarray, basis: Basis, close: np.ndarray
) -> np.ndarray:
    """Sums of each pair's two features over runs of neighbours: (pairs, 2, walks, runs)."""
    # Only a guided feature depends on the partner. The others serve several pairs.
    sides = [
        ((x, y if i == GUIDED else x, i), (y, x if j == GUIDED else y, j))
        for (x, y), (i, j) in zip(pairs, features.tolist(), strict=True)
    ]
    rows = {side: feature(*side) for side in set().union(*sides)}
    total = ones(RUN)
    # No index wraps, but that mode has the quickest loop.
    sums = {side: total @ row.take(basis.runs, mode="wrap") for side, row in rows.items()}
    short = np.array([(sums[x], sums[y]) for x, y in sides])
    if len(basis.columns) == 1 or not close.any():
        return short
    # One more walk, along the linear fit, shows a curve such as that of a binary outcome. It has
    # to be sorted for each pair, so a pair that needs no `close` look repeats another walk.
    short = np.concatenate([short, short[:, :, :1]], axis=2)
    linear = basis.functions[1 : basis.rungs[0]]
    for k in np.flatnonzero(close).tolist():
        runs = cut_into_runs(np.argsort(linear @ pairs[k][0].target @ linear))
        short[k, :, -1] = [total @ rows[side].take(runs) for side in sides[k]]
    return short


def _with_fine_part(bias: np.ndarray, n: int) -> np.ndarray:
    """A gross misfit means that the basis is of the wrong kind, and much is finer than a run."""
    gross = max(0.06 * n**0.5, 2)
    return bias + 2 * np.maximum(bias - gross, 0)


def _unseen(basis: Basis) -> float:
    """The multiple of a misfit that may not show, as found on simulated nulls.

    Neighbours are further apart in more dimensions and on fewer rows.
    """
    width = min(len(basis.columns), 5)
    return width**3 / 15 * min(1000 / basis.n, 1) ** 0.25


def unexplained_bias(rows: np.ndarray, basis: Basis) -> float:
    """How many standard errors of a witness to write off, once the basis can grow no more."""
    a, b = rows.take(basis.curve, axis=1)
    neighbours = a[1:] * b[:-1] + a[:-1] * b[1:]
    witness = a * b
    excess = neighbours.sum() * np.sign(witness.sum()) - 3 * np.sqrt(neighbours @ neighbours)
    bias = max(excess, 0) / np.sqrt(witness @ witness + 1e-30)
    return float(_with_fine_part(bias, basis.n))


def run_length(n: int) -> int:
    """Rows in a run: enough to average out noise, few enough to follow a fast wave."""
    return max(int(0.6 * np.sqrt(n)), 4)


def run_sums(rows: np.ndarray, width: int) -> np.ndarray:
    """Sums over consecutive runs of `width` entries along the last axis."""
    count = rows.shape[-1] // width
    runs = rows[..., : count * width].reshape(-1, width)
    return short_product(runs, ones(width)).reshape(*rows.shape[:-1], count)
