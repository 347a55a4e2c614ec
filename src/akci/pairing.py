"""From questions to the pairs of blocks that a look tests, many sets and samples at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from akci.samples import Positions, Sample
from akci.stats.default import mixtures
from akci.stats.fit.basis import Basis
from akci.stats.fit.gaps import complete_rows
from akci.stats.fit.residuals import Block, residual_blocks
from akci.stats.fit.stack import Stack
from akci.stats.witnesses.grid import Pair

# X, Y and Z.
Question = tuple[Positions, Positions, Positions]
# A column's position, given a set, on a sample.
_Regression = tuple[Sample, Positions, int]

# Columns are residualised together until their features would outgrow the processor's cache.
_BATCH_CELLS = 60_000
# On a long table nothing fits that cache, and a basis is best fetched once for X and Y.
_LEAST_COLUMNS = 2
# The rows of all the pairs whose blocks are held at one time. A few pairs share products of their
# blocks, so they are held together as long as memory allows.
_HELD_CELLS, _MOST_HELD_CELLS = 400_000, 4_000_000
_FEW_PAIRS = 8
# More sets than this at once are a search of a short table. Its quick blocks cost more to keep than
# to compute again.
_FEW_SETS = 4
# What a look needs of complete rows, where it has incomplete ones too. Misfit shows between
# neighbours, so they must not be sparse.
_LEAST_SHARE = 0.25
_LEAST_ROWS_A_TERM = 10


class Asked(NamedTuple):
    """A question, ready for a look at each of its `pairs` of blocks."""

    question: Question
    basis: Basis
    pairs: list[Pair]


def pairs_at_once(n: int) -> int:
    return max(_HELD_CELLS // n, min(_MOST_HELD_CELLS // n, _FEW_PAIRS), 1)


def paired(questions: Sequence[tuple[Sample, Question]], n: int, *, quick: bool) -> Iterator[Asked]:
    """Questions on at most `n` rows of their samples, all complete. Few are held at a time."""
    settings = dict.fromkeys((sample, question[2]) for sample, question in questions)
    bases = {(s, given): s.basis(given, min(n, len(s.rows))) for s, given in settings}
    for batch in batches(questions, pairs_at_once(n)):
        sides = dict.fromkeys((s, given, side) for s, (xs, ys, given) in batch for side in (xs, ys))
        wanted = {(s, z, i): bases[s, z] for s, z, side in sides for i in side}
        fleeting = quick and len(bases) > _FEW_SETS
        blocks = _fresh_blocks(wanted, quick) if fleeting else _cached_blocks(wanted, quick)
        parts = {}
        for sample, given, side in sides:
            own = [blocks[sample, given, i] for i in side]
            if len(side) > 1:
                mixed = mixtures([first.column for first, *_ in own], sample.seed)
                stack = Stack([bases[sample, given]] * len(mixed))
                own += residual_blocks(mixed, stack, quick=quick)
            parts[sample, given, side] = list(chain(*own))
        for sample, question in batch:
            xs, ys, given = question
            pairs = list(product(parts[sample, given, xs], parts[sample, given, ys]))
            yield Asked(question, bases[sample, given], pairs)


def _cached_blocks(bases: dict[_Regression, Basis], quick: bool) -> dict[_Regression, list[Block]]:
    known = {(s, z, i): s.known_blocks(i, z, basis.n, quick) for (s, z, i), basis in bases.items()}
    fresh = _fresh_blocks({key: bases[key] for key in bases if not known[key]}, quick)
    for (sample, given, i), blocks in fresh.items():
        sample.keep_blocks(i, given, bases[sample, given, i].n, quick, blocks)
    return known | fresh


def _fresh_blocks(bases: dict[_Regression, Basis], quick: bool) -> dict[_Regression, list[Block]]:
    found: dict[_Regression, list[Block]] = {}
    for batch in _stackable(bases, _BATCH_CELLS, _LEAST_COLUMNS):
        columns = [sample.column(i, basis.n) for (sample, _, i), basis in batch]
        blocks = residual_blocks(columns, Stack([basis for _, basis in batch]), quick=quick)
        found.update(zip(dict(batch), blocks, strict=True))
    return found


def paired_with_gaps(sample: Sample, questions: Sequence[Question], n: int) -> Iterator[Asked]:
    """Quick blocks on each question's complete rows, for plain questions that have enough."""
    bases = {given: sample.basis(given, n) for given in dict.fromkeys(q[2] for q in questions)}
    plain = {q: bases[q[2]] for q in questions if len(q[0]) == len(q[1]) == 1}
    for listed in _stackable(plain, _BATCH_CELLS // 2, 1):
        least = max(_LEAST_SHARE * n, _LEAST_ROWS_A_TERM * len(listed[0][1].functions))
        masks = {q: sample.observed(chain(*q), n) for q, _ in listed}
        if batch := [q for q, mask in masks.items() if np.count_nonzero(mask) >= least]:
            own = [plain[q] for q in batch]
            stack = Stack(own, complete_rows(own, np.array([masks[q] for q in batch])))
            columns = [sample.column(i, n) for xs, ys, _ in batch for i in xs + ys]
            twice = stack.take([i // 2 for i in range(len(columns))])
            blocks = iter(residual_blocks(columns, twice, quick=True))
            for q in batch:
                yield Asked(q, plain[q], list(product(next(blocks), next(blocks))))


def _stackable(
    bases: dict[Any, Basis], cells: int, least: int
) -> Iterator[Sequence[tuple[Any, Basis]]]:
    """The items, in batches whose bases can be in one stack and have so many rows in all."""
    by_rungs = defaultdict(list)
    for key, basis in bases.items():
        by_rungs[basis.rungs].append((key, basis))
    for items in by_rungs.values():
        yield from batches(items, max(cells // max(basis.n for _, basis in items), least))


def batches(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    size = max(size, 1)
    return [items[start : start + size] for start in range(0, len(items), size)]
