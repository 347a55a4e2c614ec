"""Signs that a witness is large only because both regressions missed the same function of Z.

Real dependence joins X and Y within a row. A shared misfit also joins X in one row to Y in rows
with similar Z, so it shows as a correlation between neighbours.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from akci.stats.column import Column
from akci.stats.fit.basis import Basis
from akci.stats.fit.features import EVEN, GUIDED
from akci.stats.fit.stack import stretches
from akci.stats.nearness.layout import RUN, Layout, cut_into_runs
from akci.stats.nearness.neighbours import spacing
from akci.stats.products import ones, short_product
from akci.stats.sorting import order_by
from akci.stats.spectrum import shared_in_waves
from akci.stats.witnesses.grid import Grid, Pair, feature

# The standard errors at which agreement between neighbours is believed. A false alarm costs only
# time, so the bar is low. It rises with the walks tried, and for a misfit that hides dependence.
VISIBLE = 2.0
# A misfit that gives a witness a larger z-score than this, for each column of Z, shows along the
# shared walks.
_CLOSE_LOOK = 4.0
# What cramped regressions may share unseen, until their basis has grown. Where the rows lie far
# apart, it is this multiple of the cube of their spacing.
_HIDDEN_CORRELATION = 0.06
_HIDDEN_BY_SPACING = 4
# A misfit with a lower z-score on the probed rows would not show between their neighbours.
_PROBED_SCORE = 4.8
# With a lower z-score, a misfit in the witness of the noises' sizes is too small to matter.
_SPREAD_SCORE = 1.5
# Runs follow groups of at least this many rows well.
_SMALL_GROUP = 2 * RUN


class Signs(NamedTuple):
    """What neighbours show in each of some witnesses.

    Attributes:
        clarity: The standard errors by which they agree, less an allowance for the walks tried.
        bias: What that puts into the witness, in its standard errors.
        noise: The error of `bias`, which is never less than this.
        cramped: Both regressions ran out of terms.
    """

    clarity: np.ndarray
    bias: np.ndarray
    noise: np.ndarray
    cramped: np.ndarray
    n: np.ndarray
    width: int
    grown: bool

    @property
    def agree(self) -> np.ndarray:
        """Whether a misfit may add to the witness, and not only take from it."""
        return (self.bias > self.noise) | self.cramped

    def possible_bias(self, bar: float = VISIBLE) -> np.ndarray:
        """The standard errors that a shared misfit could explain, or 0 where none shows."""
        # On few rows a misfit can matter before it shows, so running out of terms is sign enough.
        visible = (self.clarity > bar) | self.cramped
        if not visible.any():
            return np.zeros(len(visible))
        # A gross misfit means that the basis is of the wrong kind, and much is finer than a run.
        bias = self.bias + 2 * np.maximum(self.bias - np.maximum(0.06 * self.n**0.5, 2), 0)
        apart = spacing(self.n, self.width)
        hidden = np.maximum(_HIDDEN_BY_SPACING * apart**3, _HIDDEN_CORRELATION)
        hidden *= self.n**0.5 * self.cramped * (not self.grown)
        return visible * np.maximum(bias + self._unseen(), hidden)

    def _unseen(self) -> np.ndarray:
        """What may lie behind the bias that shows, as on simulated nulls.

        Neighbours are further apart in more dimensions and on fewer rows. And no walk follows an
        oblique misfit, so one that is beyond doubt may be several times larger again.
        """
        sparseness = 1000 / self.n
        multiple = min(self.width, 5) ** 3 / 15 * np.maximum(sparseness, sparseness**0.25)
        certain = np.maximum(self.bias - 2.5 * self.noise, 0) * (self.width > 1)
        return multiple * (self.bias - self.noise) + (multiple + 3) * certain


def possible_bias(
    pairs: Sequence[Pair],
    grid: Grid,
    features: np.ndarray,
    bases: Sequence[Basis],
    wanted: np.ndarray,
) -> np.ndarray:
    """`Signs.possible_bias` for the pairs in the mask `wanted`, and 0 for the others."""
    found = np.zeros(len(pairs))
    if bases[0].columns and (places := wanted.nonzero()[0].tolist()):
        pairs, bases = [pairs[i] for i in places], [bases[i] for i in places]
        signs = signs_of_misfit(pairs, grid.take(places), features[places], bases)
        found[places] = signs.possible_bias()
    return found


def bias_in_spread(
    pairs: Sequence[Pair], grid: Grid, bases: Sequence[Basis], wanted: np.ndarray
) -> np.ndarray:
    """As `possible_bias`, for the witness of the noises' sizes, where that is not small.

    A spread that jumps with Z moves many witnesses a little, so none of them need be the strongest.
    """
    large = grid.totals[:, EVEN, EVEN] > _SPREAD_SCORE * np.sqrt(grid.squares[:, EVEN, EVEN])
    return possible_bias(pairs, grid, np.full((len(pairs), 2), EVEN), bases, wanted & large)


def signs_of_misfit(
    pairs: Sequence[Pair], grid: Grid, features: np.ndarray, bases: Sequence[Basis]
) -> Signs:
    """`features`, of shape (pairs, 2), picks each witness. The `bases` have one width."""
    width = len(bases[0].columns)
    chosen = np.arange(len(pairs)), *features.T
    total, square = grid.totals[chosen], grid.squares[chosen] + 1e-30
    # Only a guided feature depends on the partner. The others serve several pairs.
    sides = [
        ((x, y if i == GUIDED else x, i), (y, x if j == GUIDED else y, j))
        for (x, y), (i, j) in zip(pairs, features.tolist(), strict=True)
    ]
    rows = {side: feature(*side) for side in set().union(*sides)}
    walks = [len(basis.layout.runs) for basis in bases]
    # Products of the sums over short and over long runs. The last walk follows a pair's own fit.
    products = total[:, None, None] + np.zeros((2, max(walks) + 1), np.float32)
    for basis, at in stretches(bases):
        runs = basis.layout.runs
        sums = {side: _run_totals(rows[side], runs) for side in set().union(*sides[at])}
        short = np.array([(sums[x], sums[y]) for x, y in sides[at]])
        _multiply_runs(short, basis.n, out=products[at, :, : len(runs)])
    lengths = np.array([(RUN, RUN * _runs_in_long(basis.n)) for basis in bases])
    neighbours = np.sqrt((lengths - 1) * [[x.share] for x, _ in pairs])
    unit = (np.sign(total) / np.sqrt(square))[:, None] / neighbours
    allowance = np.log(walks) / 4

    def agreement() -> tuple[np.ndarray, np.ndarray]:
        """The most with the witness, in short and long runs, and the clarity of either sign."""
        scores = (products - total[:, None, None]) * unit[..., None]
        along = scores.max(axis=2)
        return along, np.maximum(along, -1 - scores.min(axis=2)).max(axis=1) - allowance

    along, clarity = agreement()
    squared_score = total**2 / square
    # The walk along a pair's own fit has to be sorted for it, so only doubtful pairs get one.
    doubtful = (squared_score < (_CLOSE_LOOK * width) ** 2) | (clarity > VISIBLE)
    if width > 1 and doubtful.any():
        for k in doubtful.nonzero()[0].tolist():
            runs = _runs_along_fit(pairs[k][0].target, bases[k])
            short = np.array([[_run_totals(rows[side], runs) for side in sides[k]]])
            _multiply_runs(short, bases[k].n, out=products[k : k + 1, :, -1:])
        along, clarity = agreement()

    noise = 1 / neighbours[:, 0]
    bias = np.maximum((along / neighbours).max(axis=1), noise)
    probed = np.array([basis.layout.n_probed for basis in bases])
    for k in (squared_score * probed > _PROBED_SCORE**2 * grid.n).nonzero()[0].tolist():
        (x, y), layout = sides[k], bases[k].layout
        if layout.n_continuous > 1 and (
            shared := layout.probes.plain_sum(rows[x], rows[y], total[k])
        ):
            clarity[k], bias[k] = np.inf, max(bias[k], shared / square[k] ** 0.5)
    for k, basis in enumerate(bases):
        if basis.layout.groupings or basis.layout.clocks:
            own = [rows[side] for side in sides[k]]
            for amount in _shared_within_runs(pairs[k], own, basis.layout, clarity[k] > VISIBLE):
                if (shared := amount * np.sign(total[k])) > 0:
                    clarity[k], bias[k] = np.inf, max(bias[k], shared / square[k] ** 0.5)
    cramped = np.array([x.cramped and y.cramped for x, y in pairs])
    return Signs(clarity, bias, noise, cramped, grid.n, width, bases[0].trusted is not None)


def _shared_within_runs(
    pair: Pair, rows: list[np.ndarray], layout: Layout, visible: bool
) -> Iterator[float]:
    """What a witness's `rows` plainly share of their sum in ways that are finer than a run.

    A run holds several small groups, or most of a week, and so shows only a part of that.
    """
    for grouping in layout.groupings:
        if (grouping.joint or visible) and grouping.size * _SMALL_GROUP > layout.n:
            yield grouping.shared_by_twins(rows, [block.column for block in pair])
    for clock in layout.clocks:
        yield shared_in_waves(rows[0], rows[1], clock)


def _multiply_runs(short: np.ndarray, n: int, out: np.ndarray) -> None:
    """From sums over runs, (pairs, 2, walks, runs), to (pairs, short and long runs, walks)."""
    for length, sums in enumerate((short, run_sums(short, _runs_in_long(n)))):
        np.vecdot(sums[:, 0], sums[:, 1], out=out[:, length])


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
    return cut_into_runs(order_by(functions.dot(target).dot(functions)))[None]


def clearest_two_columns(rows: np.ndarray, layout: Layout) -> tuple[Column, ...]:
    """Those whose walk shows most misfit in the witness of `rows`, if Z has more than two."""
    if not (pairs := layout.pairs):
        return ()
    agreement = np.vecdot(*(_run_totals(row, layout.runs[: len(pairs)]) for row in rows))
    return pairs[(agreement * np.sign(rows[0].dot(rows[1]))).argmax()]


def bias_by_column(rows: np.ndarray, layout: Layout) -> np.ndarray:
    """What the walk along each continuous column shows of `Signs.bias`, for a witness's `rows`."""
    runs = layout.runs[len(layout.pairs) :][: layout.n_continuous]
    witness = rows[0] * rows[1]
    shared = np.vecdot(*(_run_totals(row, runs) for row in rows)) - (total := witness.sum())
    return shared * np.sign(total) / ((RUN - 1) * np.sqrt(witness.dot(witness) + 1e-30))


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
        ordered = rows.take(order_by(key), axis=1)
        sums = np.array([np.vecdot(*run_sums(ordered, width)) for width in widths])
        biases = (sums - total) * np.sign(total) / unit / (widths - 1)
        score = (biases * np.sqrt(widths - 1)).max()
        walks.append(Walk(score, biases[0], max(2 * (biases[0] - biases[1]) - 1, 0), key))
    return max(walks, key=lambda walk: walk.score)


@lru_cache(maxsize=1024)
def run_length(n: int) -> int:
    """Rows in a run: enough to average out noise, few enough to follow a fast wave."""
    return max(int(0.6 * np.sqrt(n)), 4)


def run_sums(rows: np.ndarray, width: int) -> np.ndarray:
    """Sums over consecutive runs of `width` entries along the last axis."""
    count = rows.shape[-1] // width
    runs = rows[..., : count * width].reshape(-1, width)
    return short_product(runs, ones(width)).reshape(*rows.shape[:-1], count)
