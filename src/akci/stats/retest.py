"""A pair tested again, because its rejection could come from a misfit in both regressions."""

from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.centring import centred_along, centred_on_grid, left_in_cells
from akci.stats.features import LINE, ODD
from akci.stats.grid import Grid, Pair, feature, single_pvalues, witness_grid
from akci.stats.groups import Groups, witness_groups
from akci.stats.growth import growing_bases
from akci.stats.misfit import VISIBLE, possible_bias, signs_of_misfit, worst_walk
from akci.stats.neighbours import Neighbours
from akci.stats.residuals import residual_blocks

# An answer hangs on a misfit if some user would reject its p-value, and its witness's z-score is no
# longer convincing once the possible bias is written off.
WORTH_CHECKING = 0.2
CONVINCING = 4.2
_CONVINCING_WHILE_GROWING = 5.0
# So many standard errors are written off rather than fitted.
_SLIGHT_BIAS = 0.3
# An alarm that chance raised goes off again within the cells. From this many rows on, a true one is
# seldom that faint and growth is slow, so the bar rises by a half for each tenfold.
_FAINT_ALARM_ROWS = 2_000
# After growth, a misfit is plain at this many standard errors. So many walks are then centred.
_PLAIN = 5.0
_MAX_CENTRINGS = 2
# Where even the nearest neighbours are far apart, a bound has to rest on the walks. What they miss
# grows with the square of that spacing.
_BEYOND_WALKS = 60
# What neighbours still share after growth is put down to chance up to a bar, which falls with what
# they shared before. The rest is the tip of a misfit that the terms have made fine.
_CHANCE, _LEAST_CHANCE = 1.8, 0.5
_FALL = 1 / 3
_BEHIND = 5

# A p-value and a strength.
Verdict = tuple[float, float]


class _Look(NamedTuple):
    """A pair with its grid, and the features and z-score of its strongest witness."""

    pair: Pair
    basis: Basis
    grid: Grid
    features: np.ndarray
    score: float

    @property
    def rows(self) -> np.ndarray:
        (x, y), (i, j) = self.pair, self.features[0]
        return np.array([feature(x, y, i), feature(y, x, j)])

    def groups(self, seed: int) -> Groups:
        return witness_groups([self.pair], self.grid, self.basis, seed)

    def shown_bias(self, bar: float = VISIBLE) -> float:
        wanted = np.ones(1, bool)
        return possible_bias([self.pair], self.grid, self.features, self.basis, wanted, bar)[0]

    def most_bias(self, neighbours: Neighbours) -> float:
        """A closer bound than `shown_bias`, which has to allow for what walks cannot see."""
        signs = signs_of_misfit([self.pair], self.grid, self.features, self.basis, np.zeros(1, int))
        walked = signs.bias[0] * (1 + _BEYOND_WALKS * neighbours.spacing**2)
        return max(neighbours.most_bias(self.rows), walked)

    def beyond_doubt(self, neighbours: Neighbours, bar: float, bias: float = 0) -> Verdict | None:
        """The strongest witness's verdict, if it passes `bar` whatever the misfit."""
        if self.score > bar and (score := self.score - max(self.most_bias(neighbours), bias)) > bar:
            return self.verdict(single_pvalues(np.array([score]), self.features))
        return None

    def verdict(self, pvalues: np.ndarray) -> Verdict:
        return pvalues[0], self.grid.strengths(self.basis.n)[0]


def _look(pair: Pair, basis: Basis) -> _Look:
    grid = witness_grid([pair])
    features, scores = grid.strongest()
    return _Look(pair, basis, grid, features, scores[0])


def retest(pair: Pair, basis: Basis, seed: int) -> Verdict:
    """The verdict once the misfit is taken out."""
    if verdict := _in_cells(pair, basis, seed):
        return verdict
    look, neighbours = _look(pair, basis), basis.layout.neighbours()
    return look.beyond_doubt(neighbours, CONVINCING) or _on_grown_basis(look, neighbours, seed)


def _in_cells(pair: Pair, basis: Basis, seed: int) -> Verdict | None:
    """The verdict within a fine grid on Z, or None if it could still hang on a misfit."""
    if not (centred := centred_on_grid(pair, basis)):
        return None
    look = _look(centred, basis)
    groups, bias = look.groups(seed), 0.0
    if groups.pvalues() < WORTH_CHECKING and not all(z.discrete for z in basis.columns):
        unit = np.sqrt(look.grid.squares[0, *look.features[0]] + 1e-30)
        bias = left_in_cells(look._replace(pair=pair).rows, basis) / unit
        bar = VISIBLE + max(np.log10(basis.n / _FAINT_ALARM_ROWS), 0) / 2
        if bias > _SLIGHT_BIAS or look.shown_bias(bar):
            return None
    return look.verdict(groups.pvalues(bias))


def _on_grown_basis(look: _Look, neighbours: Neighbours, seed: int) -> Verdict:
    pair, at_first = look.pair, neighbours.bias(look.rows)
    columns = [block.column for block in pair]
    has_ties = any(column.has_ties for column in columns)
    rows = np.array([block.target for block in pair])
    keys = [column.levels for column in look.basis.columns]
    of_means = 0.0
    # The first round fits the means. The spread or the shape of the noise may also change sharply
    # with Z, so if a misfit still shows, a second round fits the features in which it does.
    for last_round in (False, True):
        for stage in growing_bases(look.basis, rows, has_ties=has_ties):
            xs, ys = residual_blocks(columns, stage.basis, quick=False)
            look = _look((xs[pair[0].part], ys[pair[1].part]), stage.basis)
            if stage.bias_beyond is not None:
                of_means = max(of_means, stage.bias_beyond)
            # Terms that were just fitted hide the coarse part of a misfit, so the bar is higher.
            elif verdict := look.beyond_doubt(neighbours, _CONVINCING_WHILE_GROWING, of_means):
                return verdict
        rows, groups = look.rows, look.groups(seed)
        keys += stage.summaries
        if (
            last_round
            or stage.full
            or groups.pvalues() > WORTH_CHECKING
            or not (shown := look.shown_bias())
            or look.score - max(shown, of_means) > CONVINCING
            or look.beyond_doubt(neighbours, CONVINCING, of_means)
        ):
            break

    look, groups, bias = _centred_along_walks(look, groups, keys, seed)
    chance = max(_CHANCE - _FALL * at_first, _LEAST_CHANCE)
    bias = max(bias, _BEHIND * (neighbours.bias(look.rows) - chance))
    # A misfit of the means moves the linear witnesses, and a group only as far as it follows them.
    grid = look.grid
    linear = max(grid.totals[0, i, i] ** 2 / (grid.squares[0, i, i] + 1e-30) for i in (LINE, ODD))
    follows = np.sqrt(np.minimum(linear / (groups.statistics + 1e-30), 1))
    return look.verdict(groups.pvalues(np.maximum(bias, of_means * follows)))


def _centred_along_walks(
    look: _Look, groups: Groups, keys: list[np.ndarray], seed: int
) -> tuple[_Look, Groups, float]:
    """Centre away what is too fine for any term, such as the error of rounding a sum.

    The number is the bias that this leaves.
    """
    bias = 0.0
    for centrings in range(_MAX_CENTRINGS + 1):
        if (
            groups.pvalues() > WORTH_CHECKING
            or (walk := worst_walk(look.rows, keys)).score < _PLAIN
        ):
            break
        bias = max(bias, walk.finer)
        if centrings == _MAX_CENTRINGS:
            bias += walk.bias
        else:
            look = _look(centred_along(look.pair, walk.key), look.basis)
            groups = look.groups(seed)
    return look, groups, bias
