"""The rows that a question uses, and the cached work on them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, product
from typing import Any

import numpy as np

from akci.cache import Cache, Kind
from akci.stats.answer import CIResult
from akci.stats.basis import Basis, smooth_basis
from akci.stats.column import Column
from akci.stats.default import answer_pairs, merge_answers, mixtures
from akci.stats.residuals import Block, residual_blocks
from akci.tables.table import Table

# Positions in the table, in increasing order.
Positions = tuple[int, ...]
Sides = tuple[Positions, Positions]

# The first subsample of a long table, and how much longer each next one is.
_FIRST_STAGE = 1_500
_STAGE_GROWTH = 6
# Columns are residualised together until their features would outgrow the processor's cache.
_BATCH_CELLS = 60_000
_HELD_CELLS = 400_000


class Sample:
    """The rows that are complete for the columns `gaps`, in a seeded random order."""

    def __init__(self, table: Table, gaps: Positions, cache: Cache, seed: int) -> None:
        self._table, self._gaps, self._cache, self._seed = table, gaps, cache, seed
        self.rows: np.ndarray = self._cached("columns", (), self._shuffled_rows)

    def _shuffled_rows(self) -> np.ndarray:
        complete = np.flatnonzero(~np.isnan(self._table.values[list(self._gaps)]).any(axis=0))
        return np.random.default_rng(self._seed).permutation(complete)

    def _cached(self, kind: Kind, key: tuple[Hashable, ...], build: Callable[[], Any]) -> Any:
        key = (self._gaps, *key)
        if (value := self._cache.arrays(kind, key)) is None:
            value = build()
            self._cache.keep_arrays(kind, key, value, value.nbytes)
        return value

    def column(self, position: int, n: int) -> Column:
        """A column on the first `n` of these rows."""
        values, categorical = self._table.values[position], self._table.categorical[position]
        return self._cached(
            "columns",
            (n, position),
            lambda: Column(values.take(self.rows[:n]), categorical, self._seed),
        )

    def basis(self, given: Positions, n: int) -> Basis:
        return self._cached(
            "regressions", (n, given), lambda: smooth_basis([self.column(z, n) for z in given], n)
        )

    def blocks(
        self, positions: Iterable[int], given: Positions, basis: Basis, *, quick: bool
    ) -> dict[int, list[Block]]:
        """Each column's residuals on the basis of `given`."""
        n = basis.n
        keys = {position: (self._gaps, n, given, quick, position) for position in positions}
        found = {position: self._cache.arrays("regressions", key) for position, key in keys.items()}
        missing = [position for position, blocks in found.items() if blocks is None]
        for batch in _batches(missing, _BATCH_CELLS // n):
            columns = [self.column(position, n) for position in batch]
            fresh = residual_blocks(columns, basis, quick=quick)
            for position, blocks in zip(batch, fresh, strict=True):
                found[position] = blocks
                self._cache.keep_arrays(
                    "regressions", keys[position], blocks, sum(b.nbytes for b in blocks)
                )
        return found

    def answer(self, questions: Sequence[Sides], given: Positions) -> list[CIResult]:
        """The default test's answers. Quick looks, on subsamples first, settle the obvious ones."""
        answers: dict[Sides, CIResult] = {}
        basis = None
        for n, quick in _looks(len(self.rows)):
            unsettled = [question for question in questions if question not in answers]
            # On a long table, only a few variables' blocks are held at a time.
            for batch in _batches(unsettled, _HELD_CELLS // n):
                basis = basis if basis and basis.n == n else self.basis(given, n)
                answers.update(self._look(batch, given, basis, quick))
        return [answers[question] for question in questions]

    def _look(
        self, questions: Sequence[Sides], given: Positions, basis: Basis, quick: bool
    ) -> Iterator[tuple[Sides, CIResult]]:
        """The questions that one look settles, with their answers."""
        sides = dict.fromkeys(side for question in questions for side in question)
        blocks = self.blocks(sorted(set().union(*sides)), given, basis, quick=quick)
        parts = {side: [block for position in side for block in blocks[position]] for side in sides}
        for side in sides:
            if len(side) > 1:
                mixed = mixtures([blocks[position][0].column for position in side], self._seed)
                parts[side] += chain(*residual_blocks(mixed, basis, quick=quick))
        pairs = [list(product(parts[a], parts[b])) for a, b in questions]
        found = chain.from_iterable(
            answer_pairs(batch, basis, self._seed, last_look=not quick)
            for batch in _batches(list(chain(*pairs)), _HELD_CELLS // basis.n)
        )
        for question, own in zip(questions, pairs, strict=True):
            if answer := merge_answers(list(islice(found, len(own))), len(self.rows)):
                yield question, answer


def _looks(total: int) -> Iterator[tuple[int, bool]]:
    """The rows of each look at a question, and whether it is a quick one."""
    n = _FIRST_STAGE
    while 3 * n <= total:
        yield n, True
        n *= _STAGE_GROWTH
    yield total, True
    yield total, False


def _batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
