"""The rows that a question uses, and the cached work on them."""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from akci.cache import Cache, Kind
from akci.stats.column import Column
from akci.stats.fit.basis import Basis, smooth_basis
from akci.stats.fit.gaps import filled
from akci.stats.fit.residuals import Block
from akci.stats.grain import fine_signal
from akci.stats.spectrum import fast_wave
from akci.tables.table import Table

# Positions in the table, in increasing order.
Positions = tuple[int, ...]


class Sample:
    """The rows that are complete for the columns `gaps`, less copies, in a seeded random order."""

    def __init__(self, table: Table, gaps: Positions, cache: Cache, seed: int) -> None:
        self._table, self._gaps, self._cache, self.seed = table, gaps, cache, seed
        self.rows: np.ndarray = self._cached("columns", (), self._shuffled_rows)

    def _shuffled_rows(self) -> np.ndarray:
        complete = ~np.isnan(self._table.values[list(self._gaps)]).any(axis=0)
        complete[self._table.repeats] = False
        return np.random.default_rng(self.seed).permutation(np.flatnonzero(complete))

    def _cached(self, kind: Kind, key: tuple[Hashable, ...], build: Callable[[], Any]) -> Any:
        key = (self._gaps, *key)
        if (value := self._cache.arrays(kind, key)) is None:
            value = build()
            self._cache.keep_arrays(kind, key, value, value.nbytes)
        return value

    def column(self, position: int, n: int) -> Column:
        """A column on the first `n` of these rows, with any gaps of its own filled."""

        def build() -> Column:
            values = self._table.values[position].take(self.rows[:n])
            values = filled(values) if self._gappy((position,)) else values
            return Column(values, self._table.categorical[position], self.seed)

        return self._cached("columns", (n, position), build)

    def _gappy(self, positions: Iterable[int]) -> list[int]:
        """The columns that may be missing on some of these rows."""
        return [i for i in positions if self._table.has_gaps[i] and i not in self._gaps]

    def count_complete(self, positions: Iterable[int]) -> int:
        gappy, n = self._gappy(positions), len(self.rows)
        return int(np.count_nonzero(self.observed(gappy, n))) if gappy else n

    def observed(self, positions: Iterable[int], n: int) -> np.ndarray:
        """Which of the first `n` rows are complete for these columns, of which some have gaps."""
        return reduce(np.logical_and, map(self._present, self._gappy(positions)))[:n]

    def _present(self, position: int) -> np.ndarray:
        values = self._table.values[position]
        return self._cached("columns", (position,), lambda: ~np.isnan(values).take(self.rows))

    def fine_signal(self, position: int, along: int, parts: int) -> np.floating:
        """The standard errors by which a column follows another finely, on all these rows."""

        def build() -> np.floating:
            column, key = (self.column(i, len(self.rows)) for i in (position, along))
            if key.discrete:
                return np.float32(0)
            # Adjacent rows need not agree in a cycle of a few rows.
            cycle = fast_wave(column.scaled, key, parts / 2) if key.ticks else np.float32(0)
            return max(fine_signal(column.scaled, key.order, parts), cycle)

        return self._cached("columns", ("fine", parts, position, along), build)

    def basis(self, given: Positions, n: int) -> Basis:
        return self._cached(
            "regressions", (n, given), lambda: smooth_basis([self.column(z, n) for z in given], n)
        )

    def known_blocks(self, position: int, given: Positions, n: int, quick: bool) -> list[Block]:
        """A column's residuals on the basis of `given`, or none if the cache lacks them."""
        return self._cache.arrays("regressions", (self._gaps, n, given, quick, position)) or []

    def keep_blocks(
        self, position: int, given: Positions, n: int, quick: bool, blocks: list[Block]
    ) -> None:
        for block in blocks:
            block.detach()
        key = self._gaps, n, given, quick, position
        self._cache.keep_arrays("regressions", key, blocks, sum(b.nbytes for b in blocks))
