"""Where the rows lie in Z: the orders, strata and neighbours that every basis on it shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, islice
from math import comb, prod

import numpy as np
from propcache.api import cached_property

from akci.stats.column import CELLS, Column
from akci.stats.nearness.collinear import minor_axes
from akci.stats.nearness.groupings import FEW_COMBINATIONS, Grouping, find_groupings
from akci.stats.nearness.neighbours import Neighbours
from akci.stats.sorting import order_by, order_by_integers

# The rows in the shortest run of neighbours.
RUN = 4
# Beyond a few columns, neighbours show ever less of a misfit, so each one doubles the rows probed.
_PROBED_ROWS, _MOST_PROBED_ROWS = 256, 4096
_FEW_COLUMNS = 3
# The bits of a place on a curve. Each of its columns has an equal share, and at least one.
_CURVE_BITS = 56
_MAX_PAIRS = 28
# Groups are cheap up to this share of the rows. Those of discrete columns get a mean each up to the
# second, as a faint interaction of theirs would move a witness without showing.
CHEAP_SHARE, _CROSSED_SHARE = 0.1, 1 / 3


@dataclass(frozen=True, eq=False)
class Layout:
    """The `columns` of Z that vary, ordered by content, on `n` rows."""

    columns: tuple[Column, ...]
    n: int

    @property
    def nbytes(self) -> int:
        # With the columns that it keeps alive, and room for the walks and groupings.
        walks = len(self.columns) + min(comb(len(self.columns), 2), _MAX_PAIRS) + 5
        walks += 4 * len(self.groupings)
        return sum(column.nbytes for column in self.columns) + 8 * self.n * walks

    @cached_property
    def n_continuous(self) -> int:
        return sum(not column.discrete for column in self.columns)

    @cached_property
    def curve(self) -> np.ndarray:
        """The rows along a Z-order curve, on which neighbours have similar values of Z."""
        if len(self.columns) == 1:
            return self.columns[0].order
        return _z_order(self.columns[:_CURVE_BITS])

    @property
    def pairs(self) -> list[tuple[Column, Column]]:
        """The columns that the first walks go through, two at a time."""
        several = len(self.columns) > 2
        return list(islice(combinations(self.columns, 2), _MAX_PAIRS)) if several else []

    @cached_property
    def runs(self) -> np.ndarray:
        """Runs of neighbouring rows, (walks, RUN, runs), along several walks through Z.

        A function of Z that a regression missed is nearly constant within the runs of some walk.
        """
        walks = [_z_order(two) for two in self.pairs]
        walks += [column.order for column in self.columns if not column.discrete]
        if len(self.columns) > 1 or not walks:
            walks.append(self.curve)
        walks += map(order_by, self.minor_axes.values())
        return np.array([cut_into_runs(walk) for walk in walks])

    @cached_property
    def n_probed(self) -> int:
        return min(_PROBED_ROWS << max(self.n_continuous - _FEW_COLUMNS, 0), _MOST_PROBED_ROWS)

    @cached_property
    def probes(self) -> Neighbours:
        """The neighbours of a few rows, which are enough to show a gross misfit."""
        return self.neighbours(self.n_probed)

    def neighbours(self, sample: int | None = None) -> Neighbours:
        curve = self.curve
        # The curve mixes the levels of a category, of which no two are nearer than any others.
        if levels := [column.cell.take(curve) for column in self.columns if column.categorical]:
            curve = curve[np.lexsort(levels)]
        return Neighbours(self.columns, curve, self.minor_axes, sample)

    @cached_property
    def strata(self) -> np.ndarray:
        """Each row's combination of the discrete columns, numbered from the commonest."""
        strata = np.zeros(self.n, np.intp)
        for column in self.columns:
            if column.discrete:
                keys = strata * column.n_levels + column.levels
                strata = np.argsort(np.argsort(-np.bincount(keys), kind="stable"))[keys]
        return strata

    @cached_property
    def crossed(self) -> bool:
        """Whether the `strata` are too many for a smooth basis, but few enough for a mean each."""
        levels = [column.n_levels for column in self.columns if column.discrete]
        if len(levels) < 2 or prod(levels) <= FEW_COMBINATIONS:
            return False
        return bool(FEW_COMBINATIONS < self.strata.max() + 1 < _CROSSED_SHARE * self.n)

    @cached_property
    def groupings(self) -> list[Grouping]:
        return find_groupings(self.columns)

    @cached_property
    def clocks(self) -> list[Column]:
        """The columns along which a cycle may be too short for neighbours to share it."""
        return [column for column in self.columns if column.ticks]

    @cached_property
    def minor_axes(self) -> dict[Column, np.ndarray]:
        """Where columns of Z are close to collinear, the small differences between them."""
        return minor_axes(self.columns)


def cut_into_runs(walk: np.ndarray) -> np.ndarray:
    """An order of the rows as (RUN, runs), so that a column holds neighbours."""
    return walk[: len(walk) // RUN * RUN].reshape(-1, RUN).T


def _z_order(columns: Sequence[Column]) -> np.ndarray:
    each = min(8, _CURVE_BITS // len(columns))
    spread = _spread_bits(each, len(columns))
    keys = spread.take(columns[0].cell)
    for shift, column in enumerate(columns[1:], 1):
        keys |= (spread << shift).take(column.cell)
    return order_by_integers(keys, each * len(columns))


@lru_cache
def _spread_bits(count: int, stride: int) -> np.ndarray:
    """Each cell's `count` highest bits, `stride` places apart."""
    bits, cells = np.arange(count), np.arange(CELLS)[:, None] >> 8 - count
    spread = ((cells >> bits & 1) << bits * stride).sum(axis=1)
    return spread.astype(np.uint16 if stride <= 2 else np.int32 if stride == 3 else np.int64)
