"""Signs that a witness is large only because both regressions missed the same function of Z.

Real dependence joins X and Y within a row. A shared misfit also joins X in one row to Y in rows
with similar Z, so it shows as a correlation between neighbours.
"""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.features import GUIDED
from akci.stats.grid import Grid, Pair, feature
from akci.stats.layout import RUN, cut_into_runs
from akci.stats.products import ones, short_product

# The standard errors at which agreement between neighbours is believed. A false alarm costs only
# time, so the bar is low. It rises with the walks tried, and for a misfit that hides dependence.
VISIBLE = 2.0
# A misfit that gives a witness a larger z-score than this, for each column of Z, shows along the
# shared walks.
_CLOSE_LOOK = 4.0
# What cramped regressions may share unseen, until their basis has grown.
_HIDDEN_CORRELATION = 0.06
# A weaker correlation would not show between the neighbours of a few rows.
_PROBED_CORRELATION = 0.3


def possible_bias(
    pairs: Sequence[Pair],
    grid: Grid,
    features: np.ndarray,
    basis: Basis,
    wanted: np.ndarray,
    bar: float = VISIBLE,
) -> np.ndarray:
    """How many standard errors of each pair's witness a shared misfit could explain.

    `features`, of shape (pairs, 2), picks the witness. The result is 0 where no misfit shows, and
    where the mask `wanted` is false.
    """
    found = np.zeros(len(pairs))
    places = wanted.nonzero()[0]
    if not basis.columns or not len(places):
        return found
    visible, bias, noise = signs_of_misfit(pairs, grid, features, basis, places, bar)
    # On few rows a misfit can matter before it shows, so running out of terms is sign enough.
    cramped = np.array([pairs[i][0].cramped and pairs[i][1].cramped for i in places.tolist()])
    if (visible := visible | cramped).any():
        bias = _with_fine_part(bias, basis.n) + _unseen(basis, bias, noise)
        hidden = _HIDDEN_CORRELATION * basis.n**0.5 * (basis.trusted is None)
        found[places] = visible * np.maximum(bias, hidden * cramped)
    return found


class Signs(NamedTuple):
    """For each of some witnesses, whether a misfit is `visible`, and the `bias` that shows.

    That is in the witness's standard errors, and never less than its own error, the `noise`.
    """

    visible: np.ndarray
    bias: np.ndarray
    noise: np.ndarray


def signs_of_misfit(
    pairs: Sequence[Pair],
    grid: Grid,
    features: np.ndarray,
    basis: Basis,
    places: np.ndarray,
    bar: float = VISIBLE,
) -> Signs:
    """What neighbours show in the witnesses of the pairs at `places`."""
    pairs, features = [pairs[i] for i in places.tolist()], features[places]
    chosen = places, features[:, 0], features[:, 1], None
    total, square = grid.totals[chosen], grid.squares[chosen] + 1e-30
    # Only a guided feature depends on the partner. The others serve several pairs.
    sides = [
        ((x, y if i == GUIDED else x, i), (y, x if j == GUIDED else y, j))
        for (x, y), (i, j) in zip(pairs, features.tolist(), strict=True)
    ]
    rows = {side: feature(*side) for side in set().union(*sides)}
    sums = {side: _run_totals(row, basis.layout.runs) for side, row in rows.items()}
    short = np.array([(sums[x], sums[y]) for x, y in sides])
    shares = np.array([x.share for x, _ in pairs])
    neighbours = np.sqrt((np.array([[RUN], [RUN * _runs_in_long(basis.n)]]) - 1) * shares)
    along, against = _agreement(short, total, square, basis.n) / neighbours

    def shows() -> np.ndarray:
        return np.maximum(along, against - 1).max(axis=0) > bar + log(len(basis.layout.runs)) / 4

    # The walk along a pair's own fit has to be sorted for it, so only doubtful pairs get one.
    weak = total[:, 0] ** 2 < (_CLOSE_LOOK * len(basis.columns)) ** 2 * square[:, 0]
    if len(basis.columns) > 1 and len(close := np.flatnonzero(weak | shows())):
        short = np.array(
            [
                [_run_totals(rows[side], runs) for side in sides[k]]
                for k in close.tolist()
                for runs in [_runs_along_fit(pairs[k][0].target, basis)]
            ]
        )
        own = _agreement(short, total[close], square[close], basis.n) / neighbours[:, close]
        along[:, close], against[:, close] = np.maximum(own, [along[:, close], against[:, close]])

    visible, noise = shows(), 1 / neighbours[0]
    bias = np.maximum((along / neighbours).max(axis=0), noise)
    if sum(not column.discrete for column in basis.columns) > 1:
        gross = total[:, 0] ** 2 > _PROBED_CORRELATION**2 * basis.n * square[:, 0]
        for k in np.flatnonzero(gross).tolist():
            x, y = sides[k]
            if shared := basis.layout.probes.plain_sum(rows[x], rows[y], total[k, 0]):
                visible[k], bias[k] = True, max(bias[k], shared / square[k, 0] ** 0.5)
    return Signs(visible, bias, noise)


def _agreement(short: np.ndarray, total: np.ndarray, square: np.ndarray, n: int) -> np.ndarray:
    """The most that neighbours along any walk agree with each witness, and the most against it.

    `short` holds sums over runs, as (pairs, 2, walks, runs). The result is in the witness's
    standard errors, with shape (with and against, short and long runs, pairs).
    """
    runs = short, run_sums(short, _runs_in_long(n))
    agreement = np.array([np.vecdot(sums[:, 0], sums[:, 1]) for sums in runs])
    signs = (agreement - total) * (np.sign(total) / np.sqrt(square))
    return np.array([signs.max(axis=2), -signs.min(axis=2)])


def _runs_in_long(n: int) -> int:
    return max(run_length(n) // RUN, 2)


def _run_totals(row: np.ndarray, runs: np.ndarray) -> np.ndarray:
    # No index wraps, but that mode has the quickest loop.
    return ones(RUN) @ row.take(runs, mode="wrap")


def _runs_along_fit(target: np.ndarray, basis: Basis) -> np.ndarray:
    """Runs of rows with similar fitted values, as one walk.

    They show a curve such as that of a binary outcome, or a jump along a curved boundary. The
    terms of a grown basis are left out, as they would carry each row's noise into the order.
    """
    functions = basis.functions[1 : basis.rungs[-1]]
    return cut_into_runs(functions.dot(target).dot(functions).argsort())[None]


def _with_fine_part(bias: np.ndarray, n: int) -> np.ndarray:
    """A gross misfit means that the basis is of the wrong kind, and much is finer than a run."""
    gross = max(0.06 * n**0.5, 2)
    return bias + 2 * np.maximum(bias - gross, 0)


def _unseen(basis: Basis, bias: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """What may lie behind a `bias` that shows with an error of `noise`, as on simulated nulls.

    Neighbours are further apart in more dimensions and on fewer rows. And no walk follows an
    oblique misfit, so one that is beyond doubt may be several times larger again.
    """
    width = min(len(basis.columns), 5)
    sparseness = 1000 / basis.n
    multiple = width**3 / 15 * max(sparseness, sparseness**0.25)
    certain = np.maximum(bias - 2.5 * noise, 0) * (width > 1)
    return multiple * (bias - noise) + (multiple + 3) * certain


class Walk(NamedTuple):
    """The misfit that shows in a witness, along the rows by increasing `key`.

    Attributes:
        score: How far neighbours agree with the witness, in standard deviations above chance.
        bias: What that puts into the witness, in its standard errors.
        finer: What may hide within the short runs: twice what only they show, beyond chance.
    """

    score: float
    bias: float
    finer: float
    key: np.ndarray


def worst_walk(rows: np.ndarray, keys: Sequence[np.ndarray]) -> Walk:
    """The walk, among those by each of `keys`, that shows most misfit in the witness of `rows`."""
    witness = rows[0] * rows[1]
    total, unit = witness.sum(), np.sqrt(witness @ witness + 1e-30)
    widths, walks = np.array([RUN, 4 * RUN]), []
    for key in keys:
        ordered = rows.take(key.argsort(), axis=1)
        sums = np.array([np.vecdot(*run_sums(ordered, width)) for width in widths])
        biases = (sums - total) * np.sign(total) / unit / (widths - 1)
        score = (biases * np.sqrt(widths - 1)).max()
        walks.append(Walk(score, biases[0], max(2 * (biases[0] - biases[1]) - 1, 0), key))
    return max(walks, key=lambda walk: walk.score)


def run_length(n: int) -> int:
    """Rows in a run: enough to average out noise, few enough to follow a fast wave."""
    return max(int(0.6 * np.sqrt(n)), 4)


def run_sums(rows: np.ndarray, width: int) -> np.ndarray:
    """Sums over consecutive runs of `width` entries along the last axis."""
    count = rows.shape[-1] // width
    runs = rows[..., : count * width].reshape(-1, width)
    return short_product(runs, ones(width)).reshape(*rows.shape[:-1], count)
