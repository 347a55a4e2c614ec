"""A pair tested again, because its rejection could come from a misfit in both regressions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from akci.stats.fit.basis import Basis
from akci.stats.fit.features import EVEN, LINE, ODD
from akci.stats.fit.residuals import residual_blocks
from akci.stats.fit.stack import Stack
from akci.stats.grain import fine_signal, may_be_shared
from akci.stats.growth.stages import growing_bases
from akci.stats.misfit.centring import (
    centred_along,
    centred_in_groups,
    centred_on_grid,
    left_in_cells,
)
from akci.stats.misfit.leftover import out_of_reach, too_fine_to_see
from akci.stats.misfit.mixture import Mixed, beyond_strongest, misfit_in_mixture
from akci.stats.misfit.signs import (
    VISIBLE,
    Signs,
    bias_by_column,
    bias_in_spread,
    clearest_two_columns,
    signs_of_misfit,
    worst_walk,
)
from akci.stats.misfit.slopes import shared_slopes, terms_for
from akci.stats.nearness.groupings import Grouping
from akci.stats.nearness.layout import CHEAP_SHARE, Layout
from akci.stats.nearness.neighbours import Neighbours
from akci.stats.witnesses.grid import Pair, feature, single_pvalues, witness_grid
from akci.stats.witnesses.groups import Groups, witness_groups

# An answer hangs on a misfit if some user would reject its p-value, and its witness's z-score is no
# longer convincing once the possible bias is written off.
WORTH_CHECKING = 0.2
CONVINCING = 4.2
_CONVINCING_WHILE_GROWING = 5.0
# A lower z-score hardly ever passes that bar, so it is not looked at again until growth has ended.
_HOPEFUL = 6.5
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
# What one walk shows and neighbours do not is fine in its columns. Where that changes with another
# column too, both are blind to it, so it counts this many times more.
_BEYOND_NEIGHBOURS = 2
# A grown basis follows what is constant within so many parts of a column. It is cheaper than a mean
# for each group only while a part holds several groups.
_SMOOTH_PARTS, _GROUPS_A_PART = 50, 6
# Beyond so many standard errors, a signal changes within those parts.
_FINE = 3.0
# Groups whose slopes differ are taken to differ as much again in their curves.
_BEYOND_SLOPES = 2

# A p-value and a strength.
Verdict = tuple[float, float]


class Retested(NamedTuple):
    """A verdict, and the pair on the basis as far as it grew.

    The pair is `unfitted` if growth left it a large witness, which the verdict may write off.
    """

    verdict: Verdict
    pair: Pair
    basis: Basis
    unfitted: bool = False


class _Look:
    """A pair with its grid, and the features and z-score of its strongest witness."""

    def __init__(self, pair: Pair, basis: Basis, seed: int) -> None:
        self.pair, self.basis, self.seed = pair, basis, seed
        self.grid = witness_grid([pair])
        self.features, (self.score,) = self.grid.strongest()

    def on(self, grown: Basis) -> "_Look":
        """The look at the same variables, once this basis has grown."""
        same_rows = np.array_equal(grown.trusted, self.basis.trusted)  # type: ignore[arg-type]
        if same_rows and len(grown.functions) == len(self.basis.functions):
            return self
        x, y = self.pair
        xs, ys = residual_blocks([x.column, y.column], Stack([grown] * 2), quick=False)
        return _Look((xs[x.part], ys[y.part]), grown, self.seed)

    def witness_of(self, pair: Pair) -> np.ndarray:
        (x, y), (i, j) = pair, self.features[0]
        return np.array([feature(x, y, i), feature(y, x, j)])

    @cached_property
    def rows(self) -> np.ndarray:
        return self.witness_of(self.pair)

    @cached_property
    def groups(self) -> Groups:
        return witness_groups([self.pair], self.grid, [self.basis], self.seed)

    @cached_property
    def worth_checking(self) -> bool:
        return self.groups.pvalues()[0] < WORTH_CHECKING

    @cached_property
    def signs(self) -> Signs:
        return signs_of_misfit([self.pair], self.grid, self.features, [self.basis])

    @cached_property
    def mixed(self) -> Mixed | None:
        """A mixture of features that shows a misfit, if the answer rests on several witnesses."""
        if (
            self.score < CONVINCING
            and beyond_strongest(self.groups.pvalues(), self.score, self.features)[0]
        ):
            return misfit_in_mixture(self.pair, self.grid.totals[0], self.basis)
        return None

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Those in which both residuals change from group to group, and twins share that.

        Crossed columns have their means already, so in those it is the slopes that may be shared.
        """
        columns = [block.column for block in self.pair]
        return [
            grouping
            for grouping in self.basis.layout.groupings
            if (
                may_be_shared(*_fine_signals(self.rows, grouping))
                and grouping.shared_by_twins(list(self.rows), columns)
            )
            or (
                self.basis.crossing
                and grouping.joint
                and shared_slopes(self.rows, self.basis, [grouping])
            )
        ]

    def beyond_doubt(self, neighbours: Neighbours, bar: float, bias: float = 0) -> Verdict | None:
        """The strongest witness's verdict, if it passes `bar` whatever the misfit.

        The bound is closer than the possible bias, which has to allow for what walks cannot see.
        """
        if self.score <= bar:
            return None
        near, most = neighbours.bias_and_most(self.rows)
        (walked,) = self.signs.bias
        # Each column may carry a fine misfit of its own, and those add up.
        fine = np.maximum(bias_by_column(self.rows, self.basis.layout) - near - VISIBLE, 0).sum()
        too_fine = _BEYOND_NEIGHBOURS * max(walked - near - VISIBLE, fine)
        walked = walked * (1 + _BEYOND_WALKS * neighbours.spacing**2) + too_fine
        score = np.array([self.score - max(most, walked, bias)])
        return self.verdict(single_pvalues(score, self.features)) if score > bar else None

    def verdict(self, pvalues: np.ndarray) -> Verdict:
        return float(pvalues[0]), float(self.grid.strengths()[0])


def retest(pair: Pair, basis: Basis, seed: int) -> Retested:
    """Test the pair again, once the misfit is taken out."""
    if verdict := _in_cells(pair, basis, seed):
        return Retested(verdict, pair, basis)
    look, neighbours = _Look(pair, basis, seed), basis.layout.neighbours()
    found = look.groupings
    # Many combinations cost most of the rows, for an interaction that a few terms might fit.
    cheap = [each for each in found if not each.joint or each.size < CHEAP_SHARE * basis.n]
    verdict = _in_groups(look, cheap, neighbours, finest=cheap == found)
    if not (verdict := verdict or look.beyond_doubt(neighbours, CONVINCING)):
        verdict, look = _on_grown_basis(look, neighbours)
    unfitted = look.basis is not basis and look.score > CONVINCING
    return Retested(verdict, look.pair, look.basis, unfitted)


def within_subjects(pair: Pair, basis: Basis, seed: int) -> Verdict | None:
    """The verdict within groups whose levels would drown a dependence, as in a paired design."""
    rows, columns = [block.features[ODD] for block in pair], [block.column for block in pair]
    loud = [
        grouping
        for grouping in basis.layout.groupings
        if not grouping.joint and grouping.drowns(rows, columns)
        if max(_fine_signals(rows, grouping)) > _FINE
    ]
    return _in_groups(_Look(pair, basis, seed), loud, basis.layout.neighbours()) if loud else None


def _fine_signals(rows: Iterable[np.ndarray], grouping: Grouping) -> list[np.floating]:
    parts = min(_SMOOTH_PARTS, grouping.size // _GROUPS_A_PART + 1)
    return [fine_signal(row, grouping.order, parts) for row in rows]


def _in_cells(pair: Pair, basis: Basis, seed: int) -> Verdict | None:
    """The verdict within a fine grid on Z, or None if it could still hang on a misfit."""
    if not (centred := centred_on_grid(pair, basis)):
        return None
    look, bias = _Look(centred, basis, seed), 0.0
    if look.worth_checking and basis.layout.n_continuous:
        unit = np.sqrt(look.grid.squares[0, *look.features[0]] + 1e-30)
        bias = left_in_cells(look.witness_of(pair), basis) / unit
        bar = VISIBLE + max(np.log10(basis.n / _FAINT_ALARM_ROWS), 0) / 2
        if bias > _SLIGHT_BIAS or look.signs.possible_bias(bar)[0] or look.mixed:
            return None
    return look.verdict(look.groups.pvalues(bias))


def _in_groups(
    look: _Look, groupings: list[Grouping], neighbours: Neighbours, *, finest: bool = True
) -> Verdict | None:
    """The verdict once each group has a level of its own, or None if it could hang on a misfit.

    The `groupings` are the `finest` if no others are left to try.
    """
    basis = look.basis
    groupings = [g for g in groupings if not any({*g.columns} < {*h.columns} for h in groupings)]
    if not groupings:
        return None
    pair, seed, levels = look.pair, look.seed, [each.levels for each in groupings]
    look = _Look(centred_in_groups(pair, basis, levels, seed), basis, seed)
    slopes = shared_slopes(look.rows, basis, groupings)
    # A variable with ties bends within each group, so no slope would fit it.
    if not any(block.column.has_ties for block in pair) and (terms := terms_for(slopes, basis.n)):
        look = _Look(centred_in_groups(pair, basis, levels, seed, terms), basis, seed)
        # Curves that differ are taken to go on beyond those that were fitted.
        slopes = shared_slopes(look.rows, basis, groupings) + [s for s in slopes if s.curved]
    bias = _BEYOND_SLOPES * sum(each.bias for each in slopes)
    # Centring makes the rows of a group disagree with the witness, which is no sign of a misfit.
    shown = look.worth_checking and look.signs.agree[0] and look.signs.possible_bias()[0]
    if verdict := shown and look.beyond_doubt(neighbours, CONVINCING, bias):
        return verdict
    # Growth could not fit the slopes that are left, but finer groups may.
    final = finest if bias else not shown
    return look.verdict(look.groups.pvalues(bias + shown)) if final else None


def _on_grown_basis(look: _Look, neighbours: Neighbours) -> tuple[Verdict, _Look]:
    pair, first = look.pair, look
    has_ties = any(block.column.has_ties for block in pair)
    rows = np.array([block.target for block in pair])
    keys = [column.levels for column in look.basis.columns]
    of_means = thinly_shared = 0.0
    # The first round fits the means. The spread or the shape of the noise may also change sharply
    # with Z, so if a misfit still shows, a second round fits the features in which it does.
    for last_round in (False, True):
        for stage in growing_bases(look.basis, rows, has_ties=has_ties):
            if stage.bias_beyond is not None:
                look, of_means = look.on(stage.basis), max(of_means, stage.bias_beyond)
            # Terms that were just fitted hide the coarse part of a misfit, so the bar is higher.
            elif look.score > _HOPEFUL:
                look = look.on(stage.basis)
                if verdict := look.beyond_doubt(neighbours, _CONVINCING_WHILE_GROWING, of_means):
                    return verdict, look
        thinly_shared = max(thinly_shared, stage.thinly_shared)
        keys += stage.summaries
        if last_round or stage.full or not (misfits := _still_misfit(look, neighbours, of_means)):
            break
        rows = np.array(misfits)

    # The groups may make the new terms needless, and cost fewer rows than growth has spent.
    spent = len(look.basis.functions) + np.count_nonzero(look.basis.trusted == 0)
    found = look.groupings or [each for each in first.groupings if each.size < spent]
    if verdict := _in_groups(first, found, neighbours) or _in_groups(look, found, neighbours):
        return verdict, look
    last, bias = _centred_along_walks(look, keys)
    near = neighbours.bias(last.rows)
    bias = max(bias, _unseen_after_growth(first, last, neighbours, near))
    if last.mixed:
        bias = max(bias, last.mixed.bias)
    of_means = max(of_means, out_of_reach(near, thinly_shared, neighbours.spacing))
    # A misfit of the means moves the linear witnesses, and a group only as far as it follows them.
    grid, groups = last.grid, last.groups
    linear = max(grid.totals[0, i, i] ** 2 / (grid.squares[0, i, i] + 1e-30) for i in (LINE, ODD))
    follows = np.sqrt(np.minimum(linear / (groups.statistics + 1e-30), 1))
    return last.verdict(groups.pvalues(np.maximum(bias, of_means * follows))), look


def _still_misfit(look: _Look, neighbours: Neighbours, of_means: float) -> list[np.ndarray]:
    """The two features in which a misfit shows, or none if the answer does not hang on one."""
    if not look.worth_checking:
        return []
    shown = look.signs.possible_bias()[0]
    if look.score - max(shown, of_means) > CONVINCING:
        return []
    if look.mixed:
        rows = list(look.mixed.rows)
    elif bias_in_spread([look.pair], look.grid, [look.basis], np.array([True]))[0]:
        rows = [block.features[EVEN] for block in look.pair]
    else:
        rows = list(look.rows) if shown else []
    return rows if rows and not look.beyond_doubt(neighbours, CONVINCING, of_means) else []


def _unseen_after_growth(first: _Look, last: _Look, neighbours: Neighbours, near: float) -> float:
    """The bias behind `near`, which is what the `neighbours` share at the `last` look.

    A misfit in two columns, as on a map, is blurred by the others, so those two may judge alone.
    """
    at_first = neighbours.bias(first.rows)
    if two := clearest_two_columns(first.rows, first.basis.layout):
        in_two = Layout(two, first.basis.n).neighbours()
        if (in_two_at_first := in_two.bias(first.rows)) > at_first + VISIBLE:
            return too_fine_to_see(in_two.bias(last.rows), in_two_at_first)
    return too_fine_to_see(near, at_first)


def _centred_along_walks(look: _Look, keys: list[np.ndarray]) -> tuple[_Look, float]:
    """Centre away what is too fine for any term, such as the error of rounding a sum.

    The number is the bias that this leaves.
    """
    bias = 0.0
    for centrings in range(_MAX_CENTRINGS + 1):
        if not look.worth_checking or (walk := worst_walk(look.rows, keys)).score < _PLAIN:
            break
        bias = max(bias, walk.finer)
        if centrings == _MAX_CENTRINGS:
            bias += walk.bias
        else:
            centred = centred_along(look.pair, look.basis, walk.key, look.seed)
            look = _Look(centred, look.basis, look.seed)
    return look, bias
