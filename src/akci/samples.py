"""The rows that a question uses, and the cached work on them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from akci.cache import Cache, Kind
from akci.stats.basis import Basis, smooth_basis
from akci.stats.column import Column
from akci.stats.default import mixtures
from akci.stats.gaps import complete_rows, filled
from akci.stats.grid import Pair
from akci.stats.residuals import Block, residual_blocks
from akci.stats.stack import Stack, shape_of
from akci.tables.table import Table

# Positions in the table, in increasing order.
Positions = tuple[int, ...]
# X, Y and Z.
Question = tuple[Positions, Positions, Positions]

# Columns are residualised together until their features would outgrow the processor's cache.
_BATCH_CELLS = 60_000
# The rows of all the pairs whose blocks are held at one time.
HELD_CELLS = 400_000
# What a look needs of complete rows, where it has incomplete ones too. Misfit shows between
# neighbours, so they must not be sparse.
_LEAST_SHARE = 0.25
_LEAST_ROWS_A_TERM = 10


class Asked(NamedTuple):
    """A question, ready for a look at each of its `pairs` of blocks."""

    question: Question
    basis: Basis
    pairs: list[Pair]


class Sample:
    """The rows that are complete for the columns `gaps`, in a seeded random order."""

    def __init__(self, table: Table, gaps: Positions, cache: Cache, seed: int) -> None:
        self._table, self._gaps, self._cache, self.seed = table, gaps, cache, seed
        self.rows: np.ndarray = self._cached("columns", (), self._shuffled_rows)

    def _shuffled_rows(self) -> np.ndarray:
        complete = np.flatnonzero(~np.isnan(self._table.values[list(self._gaps)]).any(axis=0))
        return np.random.default_rng(self.seed).permutation(complete)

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
        self, wanted: Iterable[tuple[int, Positions]], bases: dict[Positions, Basis], *, quick: bool
    ) -> dict[tuple[int, Positions], list[Block]]:
        """The residuals of each column given its set, on the basis of that set."""
        n = next(iter(bases.values())).n
        found = {
            key: self._cache.arrays("regressions", (self._gaps, n, quick, key)) for key in wanted
        }
        missing = {key: bases[key[1]] for key, blocks in found.items() if blocks is None}
        for batch in _stackable(missing, _BATCH_CELLS // n):
            columns = [self.column(position, n) for position, _ in batch]
            fresh = residual_blocks(columns, Stack([missing[key] for key in batch]), quick=quick)
            for key, blocks in zip(batch, fresh, strict=True):
                found[key] = blocks
                self._cache.keep_arrays(
                    "regressions",
                    (self._gaps, n, quick, key),
                    blocks,
                    sum(b.nbytes for b in blocks),
                )
        return found

    def _bases(self, questions: Sequence[Question], n: int) -> dict[Positions, Basis]:
        return {given: self.basis(given, n) for given in dict.fromkeys(q[2] for q in questions)}

    def paired(self, questions: Sequence[Question], n: int, *, quick: bool) -> Iterator[Asked]:
        """Questions on the first `n` rows, all complete. Only a few are prepared at a time."""
        bases = self._bases(questions, n)
        for batch in batches(questions, HELD_CELLS // n):
            sides = dict.fromkeys((side, given) for xs, ys, given in batch for side in (xs, ys))
            wanted = dict.fromkeys((i, given) for side, given in sides for i in side)
            blocks = self.blocks(wanted, bases, quick=quick)
            parts = {}
            for side, given in sides:
                parts[side, given] = [block for i in side for block in blocks[i, given]]
                if len(side) > 1:
                    mixed = mixtures([blocks[i, given][0].column for i in side], self.seed)
                    stack = Stack([bases[given]] * len(mixed))
                    parts[side, given] += chain(*residual_blocks(mixed, stack, quick=quick))
            for question in batch:
                xs, ys, given = question
                pairs = list(product(parts[xs, given], parts[ys, given]))
                yield Asked(question, bases[given], pairs)

    def paired_with_gaps(self, questions: Sequence[Question], n: int) -> Iterator[Asked]:
        """Quick blocks on each question's complete rows, for plain questions that have enough."""
        bases = self._bases(questions, n)
        plain = {q: bases[q[2]] for q in questions if len(q[0]) == len(q[1]) == 1}
        for listed in _stackable(plain, _BATCH_CELLS // (2 * n)):
            least = max(_LEAST_SHARE * n, _LEAST_ROWS_A_TERM * len(plain[listed[0]].functions))
            masks = {q: self._observed(chain(*q), n) for q in listed}
            if batch := [q for q in listed if np.count_nonzero(masks[q]) >= least]:
                own = [plain[q] for q in batch]
                stack = Stack(own, complete_rows(own, np.array([masks[q] for q in batch])))
                columns = [self.column(i, n) for xs, ys, _ in batch for i in xs + ys]
                twice = stack.take([i // 2 for i in range(len(columns))])
                blocks = iter(residual_blocks(columns, twice, quick=True))
                for q in batch:
                    yield Asked(q, plain[q], list(product(next(blocks), next(blocks))))


def _stackable(bases: dict[Any, Basis], size: int) -> Iterator[Sequence[Any]]:
    """The keys, in batches whose bases fit in one stack."""
    by_shape = defaultdict(list)
    for key, basis in bases.items():
        by_shape[shape_of(basis)].append(key)
    for keys in by_shape.values():
        yield from batches(keys, size)


def batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
