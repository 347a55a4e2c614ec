"""The rows that a question uses, and the cached work on them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from akci.cache import Cache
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
# A subsample settles a question only if its p-value is below this. It is then multiplied by the
# penalty, which pays for the extra looks at the data.
_OVERWHELMING = 1e-10
_STAGE_PENALTY = 100
# Columns are residualised together until their features would outgrow the processor's cache.
_BATCH_CELLS = 60_000


class Sample:
    """The rows that are complete for the columns `gaps`, in a seeded random order."""

    def __init__(self, table: Table, gaps: Positions, cache: Cache, seed: int) -> None:
        self._table, self._gaps, self._cache, self._seed = table, gaps, cache, seed
        self.rows: np.ndarray = self._cached((), self._shuffled_rows)

    def _shuffled_rows(self) -> np.ndarray:
        complete = np.flatnonzero(~np.isnan(self._table.values[list(self._gaps)]).any(axis=0))
        return np.random.default_rng(self._seed).permutation(complete)

    def _cached(self, key: tuple[Hashable, ...], build: Callable[[], Any]) -> Any:
        key = (self._gaps, *key)
        if (value := self._cache.arrays(key)) is None:
            value = build()
            self._cache.keep_arrays(key, value, value.nbytes)
        return value

    def column(self, position: int, n: int) -> Column:
        """A column on the first `n` of these rows."""
        values, categorical = self._table.values[position], self._table.categorical[position]
        return self._cached(
            ("column", n, position),
            lambda: Column(values.take(self.rows[:n]), categorical, self._seed),
        )

    def basis(self, given: Positions, n: int) -> Basis:
        return self._cached(
            ("basis", n, given), lambda: smooth_basis([self.column(z, n) for z in given], n)
        )

    def blocks(
        self, positions: Iterable[int], given: Positions, basis: Basis
    ) -> dict[int, list[Block]]:
        n = basis.n
        keys = {position: (self._gaps, "blocks", n, given, position) for position in positions}
        found = {position: self._cache.arrays(key) for position, key in keys.items()}
        missing = [position for position, blocks in found.items() if blocks is None]
        for batch in _batches(missing, _BATCH_CELLS // n):
            fresh = residual_blocks([self.column(position, n) for position in batch], basis)
            for position, blocks in zip(batch, fresh, strict=True):
                found[position] = blocks
                self._cache.keep_arrays(keys[position], blocks, sum(b.nbytes for b in blocks))
        return found

    def answer(self, questions: Sequence[Sides], given: Positions) -> list[CIResult]:
        """The default test's answers. On a long table, subsamples settle the obvious ones."""
        total = len(self.rows)
        answers: dict[Sides, CIResult] = {}
        n = _FIRST_STAGE
        while len(answers) < len(questions):
            n = n if 3 * n <= total else total
            unsettled = [question for question in questions if question not in answers]
            found = self._answer_on(n, unsettled, given, None if n == total else _OVERWHELMING)
            for question, answer in zip(unsettled, found, strict=True):
                pvalue = answer.pvalue
                if n == total:
                    # The share of the level that the subsamples used, with room to spare.
                    pvalue += min(pvalue, _OVERWHELMING * _STAGE_PENALTY) / 10
                elif pvalue < _OVERWHELMING:
                    pvalue *= _STAGE_PENALTY
                else:
                    continue
                answers[question] = CIResult(
                    answer.statistic, min(pvalue, 1.0), total, answer.strength
                )
            n *= _STAGE_GROWTH
        return [answers[question] for question in questions]

    def _answer_on(
        self, n: int, questions: Sequence[Sides], given: Positions, cutoff: float | None
    ) -> list[CIResult]:
        basis = self.basis(given, n)
        answers = []
        # On a long table, only a few variables' blocks are held at a time.
        for batch in _batches(questions, 20 * _BATCH_CELLS // n):
            sides = dict.fromkeys(side for question in batch for side in question)
            blocks = self.blocks({p: None for side in sides for p in side}, given, basis)
            parts = {side: [blocks[position] for position in side] for side in sides}
            for side in sides:
                if len(side) > 1:
                    mixed = mixtures([self.column(position, n) for position in side], self._seed)
                    parts[side] += residual_blocks(mixed, basis)
            pairs = [[(x, y) for x in parts[a] for y in parts[b]] for a, b in batch]
            found = iter(
                answer_pairs([pair for some in pairs for pair in some], basis, self._seed, cutoff)
            )
            answers += [merge_answers([next(found) for _ in some]) for some in pairs]
        return answers


def _batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
