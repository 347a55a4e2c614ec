"""A pair tested again, because its rejection could come from a misfit in both regressions."""

from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis
from akci.stats.centring import centred_along, centred_on_grid, left_in_cells
from akci.stats.features import LINE, ODD
from akci.stats.grid import Grid, Pair, feature, single_pvalues, witness_grid
from akci.stats.groups import Groups, witness_groups
from akci.stats.growth import growing_bases
from akci.stats.misfit import VISIBLE, possible_bias, unexplained_bias, worst_walk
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

    def verdict(self, pvalues: np.ndarray) -> Verdict:
        return pvalues[0], self.grid.strengths(self.basis.n)[0]


def _look(pair: Pair, basis: Basis) -> _Look:
    grid = witness_grid([pair])
    features, scores = grid.strongest()
    return _Look(pair, basis, grid, features, scores[0])


def retest(pair: Pair, basis: Basis, seed: int) -> Verdict:
    """The verdict once the misfit is taken out."""
    return _in_cells(pair, basis, seed) or _on_grown_basis(pair, basis, seed)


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


def _on_grown_basis(pair: Pair, basis: Basis, seed: int) -> Verdict:
    columns = [block.column for block in pair]
    has_ties = any(column.has_ties for column in columns)
    rows = np.array([block.target for block in pair])
    keys = [column.levels for column in basis.columns]
    bias = of_means = 0.0
    # The first round fits the means. The spread or the shape of the noise may also change sharply
    # with Z, so if a misfit still shows, a second round fits the features in which it does.
    for _ in range(2):
        for stage in growing_bases(basis, rows, has_ties=has_ties):
            xs, ys = residual_blocks(columns, stage.basis, quick=False)
            look = _look((xs[pair[0].part], ys[pair[1].part]), stage.basis)
            shown = look.shown_bias()
            bias, of_means = max(bias, shown * stage.full), max(of_means, stage.bias_beyond or 0)
            score = look.score - max(shown, bias, of_means)
            # Terms that were just fitted hide the coarse part of a misfit, so the bar is higher.
            if stage.bias_beyond is None and score > _CONVINCING_WHILE_GROWING:
                return look.verdict(single_pvalues(np.array([score]), look.features))
        basis, rows, groups = stage.basis, look.rows, look.groups(seed)
        keys += stage.summaries
        if stage.full or not shown or score > CONVINCING or groups.pvalues() > WORTH_CHECKING:
            break

    # What is too fine for any term, such as the error of rounding a sum, may still follow one walk.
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
            look = _look(centred_along(look.pair, walk.key), basis)
            groups = look.groups(seed)
    bias = max(bias, unexplained_bias(look.rows, basis))
    # A misfit of the means moves the linear witnesses, and a group only as far as it follows them.
    grid = look.grid
    linear = max(grid.totals[0, i, i] ** 2 / (grid.squares[0, i, i] + 1e-30) for i in (LINE, ODD))
    follows = np.sqrt(np.minimum(linear / (groups.statistics + 1e-30), 1))
    return look.verdict(groups.pvalues(np.maximum(bias, of_means * follows)))
