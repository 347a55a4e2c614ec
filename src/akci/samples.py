"""The rows that a question uses, and the cached work on them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice, product
from typing import Any

import numpy as np

from akci.cache import Cache, Kind
from akci.stats.answer import CIResult
from akci.stats.basis import Basis, smooth_basis
from akci.stats.column import Column
from akci.stats.default import OVERWHELMING, answer_pairs, merge_answers, mixtures
from akci.stats.gaps import complete_rows, filled
from akci.stats.grid import Pair
from akci.stats.residuals import Block, residual_blocks
from akci.tables.table import Table

# Positions in the table, in increasing order.
Positions = tuple[int, ...]
Sides = tuple[Positions, Positions]

# The first subsample of a long table, and how much longer each next one is.
_FIRST_STAGE = 1_500
_STAGE_GROWTH = 6
# After a look at this share of the rows, a question with a lower z-score goes straight to the last
# look. Further quick ones would cost a third as much, and hardly ever settle it.
_TELLING_SHARE = 1 / 20
_HOPEFUL = 2.5
# Columns are residualised together until their features would outgrow the processor's cache.
_BATCH_CELLS = 60_000
_HELD_CELLS = 400_000
# What a look needs of complete rows, where it has incomplete ones too. Misfit shows between
# neighbours, so they must not be sparse.
_LEAST_SHARE = 0.25
_LEAST_ROWS_A_TERM = 10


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
        """A column on the first `n` of these rows, with any gaps of its own filled."""

        def build() -> Column:
            values = self._table.values[position].take(self.rows[:n])
            values = filled(values) if self._gappy((position,)) else values
            return Column(values, self._table.categorical[position], self._seed)

        return self._cached("columns", (n, position), build)

    def _gappy(self, positions: Iterable[int]) -> list[int]:
        """The columns that may be missing on some of these rows."""
        return [i for i in positions if self._table.has_gaps[i] and i not in self._gaps]

    def count_complete(self, positions: Iterable[int]) -> int:
        gappy, n = self._gappy(positions), len(self.rows)
        return int(np.count_nonzero(self._observed(gappy, n))) if gappy else n

    def _observed(self, positions: Iterable[int], n: int) -> np.ndarray:
        """Which of the first `n` rows are complete for these columns, of which some have gaps."""
        return reduce(np.logical_and, map(self._present, self._gappy(positions)))[:n]

    def _present(self, position: int) -> np.ndarray:
        values = self._table.values[position]
        return self._cached("columns", (position,), lambda: ~np.isnan(values).take(self.rows))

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

    def settle_obvious(self, rows_of: dict[Sides, int], given: Positions) -> dict[Sides, CIResult]:
        """The answers that quick looks find, on subsamples first. Rows may be incomplete.

        `rows_of` holds the questions, each with its number of complete rows.
        """
        answers: dict[Sides, CIResult] = {}
        total, unsettled = len(self.rows), list(rows_of)
        for n in _looks(total):
            if not unsettled:
                break
            basis = self.basis(given, n)
            gappy = [q for q in unsettled if rows_of[q] < total]
            whole = [q for q in unsettled if rows_of[q] == total]
            hopeless = set()
            for paired in chain(
                self._shared_pairs(whole, given, basis, quick=True),
                self._own_pairs(gappy, given, basis),
            ):
                for question, answer in self._look(paired, basis, rows_of, last=False):
                    if answer.pvalue < OVERWHELMING:
                        answers[question] = answer
                    elif n >= _TELLING_SHARE * total and answer.strength * n**0.5 < _HOPEFUL:
                        hopeless.add(question)
            unsettled = [q for q in unsettled if q not in answers and q not in hopeless]
        return answers

    def answer(self, questions: Sequence[Sides], given: Positions) -> dict[Sides, CIResult]:
        """The answers of the last look, for questions that are complete on these rows."""
        answers: dict[Sides, CIResult] = {}
        if rows_of := dict.fromkeys(questions, len(self.rows)):
            basis = self.basis(given, len(self.rows))
            for paired in self._shared_pairs(questions, given, basis, quick=False):
                answers.update(self._look(paired, basis, rows_of, last=True))
        return answers

    def _shared_pairs(
        self, questions: Sequence[Sides], given: Positions, basis: Basis, *, quick: bool
    ) -> Iterator[dict[Sides, list[Pair]]]:
        """Each question's pairs of blocks. On a long table only a few are held at a time."""
        for batch in _batches(questions, _HELD_CELLS // basis.n):
            sides = dict.fromkeys(side for question in batch for side in question)
            blocks = self.blocks(sorted(set().union(*sides)), given, basis, quick=quick)
            parts = {side: [block for i in side for block in blocks[i]] for side in sides}
            for side in sides:
                if len(side) > 1:
                    mixed = mixtures([blocks[i][0].column for i in side], self._seed)
                    parts[side] += chain(*residual_blocks(mixed, basis, quick=quick))
            yield {(a, b): list(product(parts[a], parts[b])) for a, b in batch}

    def _own_pairs(
        self, questions: Sequence[Sides], given: Positions, basis: Basis
    ) -> Iterator[dict[Sides, list[Pair]]]:
        """Quick blocks on each question's complete rows, for plain questions that have enough."""
        n = basis.n
        least = max(_LEAST_SHARE * n, _LEAST_ROWS_A_TERM * len(basis.functions))
        plain = [(xs, ys) for xs, ys in questions if len(xs) == len(ys) == 1]
        for listed in _batches(plain, _BATCH_CELLS // (2 * n)):
            masks = {(xs, ys): self._observed(xs + ys + given, n) for xs, ys in listed}
            if batch := [q for q in listed if np.count_nonzero(masks[q]) >= least]:
                complete = complete_rows(basis, np.array([masks[q] for q in batch]))
                columns = [self.column(i, n) for xs, ys in batch for i in xs + ys]
                twice = complete.take(np.arange(len(columns)) // 2)
                blocks = iter(residual_blocks(columns, basis, quick=True, complete=twice))
                yield {q: list(product(next(blocks), next(blocks))) for q in batch}

    def _look(
        self, paired: dict[Sides, list[Pair]], basis: Basis, rows_of: dict[Sides, int], last: bool
    ) -> Iterator[tuple[Sides, CIResult]]:
        """Each question with what one look finds."""
        found = chain.from_iterable(
            answer_pairs(batch, basis, self._seed, last_look=last)
            for batch in _batches(list(chain(*paired.values())), _HELD_CELLS // basis.n)
        )
        for question, pairs in paired.items():
            verdicts = list(islice(found, len(pairs)))
            yield question, merge_answers(verdicts, rows_of[question], last_look=last)


def _looks(total: int) -> Iterator[int]:
    """The rows of each quick look at a question."""
    n = _FIRST_STAGE
    while 3 * n <= total:
        yield n
        n *= _STAGE_GROWTH
    yield total


def _batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
