"""The conditional-independence test: one question, or many on one table."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from propcache.api import cached_property

from akci.blas import one_thread
from akci.cache import Cache, CacheInfo
from akci.errors import InputError, TooFewRowsError
from akci.looks import answer_on_samples, settle_obvious
from akci.names import find_names
from akci.pairing import Question, batches
from akci.samples import Positions, Sample
from akci.stats.answer import CIResult
from akci.stats.fit.regression import regress
from akci.stats.fit.residuals import residual_blocks
from akci.stats.fit.stack import Stack
from akci.stats.paper import PaperSettings
from akci.stats.paper.encoding import paper_test_on_columns
from akci.sufficiency import Sufficiency
from akci.tables.table import MAX_LEVELS, Table, as_table
from akci.tables.variables import join_variables

DEFAULT_CACHE_BYTES = 1280 * 2**20
# Sets are answered together up to this many, and until their bases have this many rows in all.
_SETS_AT_ONCE = 32
_ROWS_AT_ONCE = 100_000

Names = Hashable | Iterable[Hashable]


class Oracle:
    """Answers conditional-independence questions about one table, and reuses the work they share.

    A p-value depends on the question's own columns and on `rng` alone, except that rows which are
    copies in every column count once. An Oracle can be shared between searches and between
    threads. A pickled or copied one starts with an empty cache.

    Args:
        table: A DataFrame or a 2-D array, whose columns are then named by position. It is copied.
        rng: A seed or a generator, for the random locations and subsamples.
        cache_bytes: The most memory that the cache may hold. 0 turns it off.
        categorical: Columns whose numbers are only codes for unordered categories.
        variant: "default", or "paper" for the test as its authors published it.
        n_locations, p, rank, delta: The paper's J, p, r and δ. Only for `variant="paper"`.

    Example:
        >>> oracle = Oracle(frame)
        >>> oracle("dose", "outcome", ["age"])
    """

    def __init__(
        self,
        table: Any,
        *,
        rng: int | np.random.Generator | None = 0,
        cache_bytes: int = DEFAULT_CACHE_BYTES,
        categorical: Names = (),
        variant: str = "default",
        n_locations: int | None = None,
        p: float | None = None,
        rank: int | None = None,
        delta: float | None = None,
    ) -> None:
        if not isinstance(cache_bytes, Integral | float) or not 0 <= cache_bytes < np.inf:
            raise InputError(f"cache_bytes must be a number, 0 or more, not {cache_bytes!r}")
        self._paper = _paper_settings(variant, n_locations=n_locations, p=p, rank=rank, delta=delta)
        self._seed = seed_of(rng)
        self.table: Table = as_table(table, categorical)  # type: ignore[arg-type]
        self._cache_bytes = int(cache_bytes)
        self._cache = Cache(self._cache_bytes, self.table.values.nbytes)

    def __call__(self, x: Names, y: Names, given: Names | None = ()) -> float:
        """The p-value for "x is independent of y given `given`". Each may be several columns."""
        return self.test(x, y, given).pvalue

    def test(self, x: Names, y: Names, given: Names | None = ()) -> CIResult:
        """The whole answer: statistic, p-value, rows used and strength."""
        xs, ys, zs = (self._positions(names) for names in (x, y, given))
        if not xs or not ys:
            raise InputError("x and y must each name at least one column")
        self._check_apart(xs, ys, zs)
        (answer,) = self._answer([(min(xs, ys), max(xs, ys), zs)], screen=False)
        if answer is None:
            raise TooFewRowsError(f"too few rows: {self._shortage(xs, ys, zs)}")
        return answer

    def test_pairs(
        self, pairs: Sequence[tuple[int, int]], given: Iterable[int], *, screen: bool = False
    ) -> list[CIResult | None]:
        """Answer many pairs of column positions, given one set, in one batch.

        None stands for a question with too few complete rows. That is no sign of independence.

        With `screen`, pairs with different incomplete rows share their early looks. That is
        quicker, and a p-value below 1e-7 is then another valid bound than `test` gives.
        """
        given = tuple(given)
        return self.test_many([(pair, given) for pair in pairs], screen=screen)

    def test_many(
        self, questions: Iterable[tuple[tuple[int, int], Iterable[int]]], *, screen: bool = False
    ) -> list[CIResult | None]:
        """As `test_pairs`, with a set for each pair. On a short table that is quicker still."""
        return self._answer([_question(*asked) for asked in questions], screen)

    def recall(
        self, pair: tuple[int, int], given: Iterable[int], *, screen: bool = False
    ) -> CIResult | None:
        """The cached answer for these column positions, if there is one."""
        key = _question(pair, given), screen and bool(self._gappy)
        return self._cache.answer(key, needed=False)

    def remember(
        self,
        pairs: Sequence[tuple[int, int]],
        given: Iterable[int],
        results: Sequence[CIResult | None],
        *,
        screen: bool = False,
    ) -> None:
        """Cache what a copy of this Oracle has answered elsewhere."""
        given, screen = tuple(given), screen and bool(self._gappy)
        for pair, result in zip(pairs, results, strict=True):
            if result is not None:
                self._cache.keep_answer((_question(pair, given), screen), result)

    @property
    def sets_at_once(self) -> int:
        """How many conditioning sets gain from being asked about in one call."""
        most = 1 if self._paper else _SETS_AT_ONCE
        return min(_ROWS_AT_ONCE // (self.table.n_rows + 1) + 1, most)

    def cache_info(self) -> CacheInfo:
        """Hits, misses and bytes held, over columns, factorisations, residuals and answers."""
        return self._cache.info()

    @property
    def cache_bytes(self) -> int:
        """The most memory that the cache may hold."""
        return self._cache_bytes

    @property
    def settings(self) -> dict[str, Any]:
        """The options on which the answers depend, as keywords for another Oracle."""
        if self._paper is None:
            return {"variant": "default", "rng": self._seed}
        return {"variant": "paper", "rng": self._seed, **asdict(self._paper)}

    one_thread = staticmethod(one_thread)

    def residuals(self, x: Hashable, given: Names = ()) -> np.ndarray:
        """What a smooth regression on `given` leaves of column `x`, with NaN on unused rows."""
        position, zs = self.table.position(x), self._positions(given)
        sample = self._sample((position, *zs))
        residuals = np.full(self.table.n_rows, np.nan)
        n = len(sample.rows)
        if n >= self._needs.rows_needed(zs) and all(map(self._is_testable, (position, *zs))):
            with one_thread():
                stack = Stack([sample.basis(zs, n)])
                block = residual_blocks([sample.column(position, n)], stack, quick=True)[0][0]
                left = regress(stack, np.array([block.target])).residuals[0]
            residuals[sample.rows] = left * block.column.direction
        return residuals

    def fingerprint(self, position: int) -> int:
        """A number that depends on a column's content, not on its name, place, unit or offset."""
        sample = self._sample((position,))
        n = min(len(sample.rows), 100_000)
        return sample.column(position, n).fingerprint if n else 0

    def additive_design(self) -> list[np.ndarray]:
        """Each column's smoothest basis functions, (terms, rows), centred, and 0 where missing."""
        design = []
        for position in range(len(self.table.names)):
            sample = self._sample((position,))
            n = len(sample.rows)
            functions = sample.column(position, n).smooth_functions() if n else []
            design.append(np.zeros((len(functions), self.table.n_rows), np.float32))
            for row, function in zip(design[-1], functions, strict=True):
                row[sample.rows] = function - function.mean()
        return design

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _cache=Cache(state["_cache_bytes"], state["table"].values.nbytes))

    def _positions(self, names: Names | None) -> Positions:
        if isinstance(names, tuple) and names in self.table.names:
            names = [names]
        return tuple(sorted(set(find_names(names, self.table.names))))  # type: ignore[arg-type]

    def _sample(self, positions: Iterable[int]) -> Sample:
        return Sample(self.table, self._gaps(positions), self._cache, self._seed)

    def _gaps(self, positions: Iterable[int]) -> Positions:
        return tuple(sorted(self._gappy.intersection(positions)))

    @cached_property
    def _gappy(self) -> set[int]:
        return {position for position, has_gaps in enumerate(self.table.has_gaps) if has_gaps}

    @cached_property
    def _needs(self) -> Sufficiency:
        return Sufficiency(self.table)

    def _is_testable(self, position: int) -> bool:
        return self._needs.levels[position] <= MAX_LEVELS

    def _shortage(self, xs: Positions, ys: Positions, zs: Positions) -> str:
        used, names = xs + ys + zs, self.table.names
        if flattened := self._needs.flattened((xs, ys), self._gaps(used)):
            flat, gappy = (repr(names[i]) for i in flattened)
            return (
                f"{flat} hardly varies where {gappy} has a value; "
                f"fill in {gappy} where it does not apply, or leave it out"
            )
        return (
            f"{len(self._sample(used).rows)} are complete for "
            f"{', '.join(repr(names[i]) for i in used)}, and this question needs "
            f"{self._needs.rows_needed(zs)}; add rows, or condition on less"
        )

    def _answer(self, questions: Sequence[Question], screen: bool) -> list[CIResult | None]:
        screen = screen and bool(self._gappy)
        answers = {question: self._cache.answer((question, screen)) for question in questions}
        by_set: dict[Positions, list[Question]] = defaultdict(list)
        for question, answer in answers.items():
            if answer is None:
                by_set[question[2]].append(question)
        for sets in batches(sorted(by_set, key=len), self.sets_at_once):
            with one_thread():
                fresh = self._compute([q for given in sets for q in by_set[given]], screen)
            for question, answer in fresh.items():
                answers[question] = answer
                self._cache.keep_answer((question, screen), answer)
        return [answers[question] for question in questions]

    def _compute(self, questions: list[Question], screen: bool) -> dict[Question, CIResult]:
        """The answers to those questions that have enough complete rows."""
        self._check_columns(set().union(*chain(*questions)))
        for question in questions:
            self._check_apart(*question)
        settings: dict[tuple[Positions, Positions], list[Question]] = defaultdict(list)
        for question in questions:
            gaps = self._gaps(chain(*question)) if self._gappy else ()
            if not (gaps and self._needs.flattened(question[:2], gaps)):
                settings[gaps, question[2]].append(question)
        whole = self._sample(())
        rows_of: dict[Question, int] = {}
        for (gaps, given), batch in settings.items():
            if (n := whole.count_complete(gaps)) >= self._needs.rows_needed(given):
                rows_of |= dict.fromkeys(batch, n)
        if self._paper is not None:
            return {q: self._paper_test(self._paper, *q) for q in rows_of}
        answers = settle_obvious(whole, rows_of) if screen else {}
        left = [
            (gaps, unsettled)
            for (gaps, _), batch in settings.items()
            if (unsettled := [q for q in batch if q in rows_of and q not in answers])
        ]
        # With missing values, one set has a basis for each choice of complete rows.
        for some in batches(left, self.sets_at_once):
            samples = {gaps: self._sample(gaps) for gaps in dict(some)}
            asked = [(samples[gaps], question) for gaps, batch in some for question in batch]
            answers |= answer_on_samples(asked, screened=screen)
        return answers

    def _paper_test(self, settings: PaperSettings, *sides: Positions) -> CIResult:
        sample = self._sample(chain(*sides))
        rows = sample.rows
        columns = [
            [(sample.column(i, len(rows)), self.table.values[i, rows]) for i in side]
            for side in sides
        ]
        return paper_test_on_columns(columns, settings, self._seed)

    def _check_apart(self, xs: Positions, ys: Positions, zs: Positions) -> None:
        if len({*xs, *ys, *zs}) == len(xs + ys + zs):
            return
        for a, b, where in ((xs, ys, "x and y"), (xs, zs, "x and z"), (ys, zs, "y and z")):
            if shared := set(a) & set(b):
                name = self.table.names[min(shared)]
                raise InputError(f"column {name!r} is in both {where}; take it out of one")

    def _check_columns(self, positions: Iterable[int]) -> None:
        for position in sorted(positions):
            if position not in range(width := len(self.table.names)):
                raise InputError(f"{position!r} is no column's position, from 0 to {width - 1}")
            if not self._is_testable(position):
                raise InputError(
                    f"column {self.table.names[position]!r} has {self._needs.levels[position]:,} "
                    f"categories, and the limit is {MAX_LEVELS}; merge its levels or drop it"
                )


def ci_test(
    x: Any,
    y: Any,
    z: Any = None,
    *,
    rng: int | np.random.Generator | None = 0,
    categorical: Names = (),
    variant: str = "default",
    n_locations: int | None = None,
    p: float | None = None,
    rank: int | None = None,
    delta: float | None = None,
) -> CIResult:
    """Test whether `x` is independent of `y` given `z`. For many questions, use an `Oracle`.

    Args:
        x, y, z: Arrays of shape (rows,) or (rows, columns), Series or DataFrames. Rows are matched
            by position, and those with a missing value are left out. `z` may be None or empty.
        categorical: Coded categories: "x", "y" or "z" for a whole argument, a pandas column's
            name, or a position among the columns of x, y and z side by side.
        rng, variant, n_locations, p, rank, delta: As for `Oracle`.

    Example:
        >>> result = ci_test(frame["dose"], frame["outcome"], frame[["age", "weight"]])
        >>> result.statistic, result.pvalue, result.n
    """
    table, (xs, ys, zs) = join_variables({"x": x, "y": y, "z": z}, categorical)
    oracle = Oracle(
        table, rng=rng, variant=variant, n_locations=n_locations, p=p, rank=rank, delta=delta
    )
    return oracle.test(xs, ys, zs)


def seed_of(rng: int | np.random.Generator | None) -> int:
    """A seed stays itself. A generator gives one, and None gives a fresh one."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed of 0 or more, or a Generator, not {rng!r}") from None
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**63))


def _question(pair: tuple[int, int], given: Iterable[int]) -> Question:
    a, b = pair
    zs = tuple(sorted({*given}))
    return ((a,), (b,), zs) if a < b else ((b,), (a,), zs)


def _paper_settings(variant: str, **options: Any) -> PaperSettings | None:
    chosen = {name: value for name, value in options.items() if value is not None}
    if variant == "paper":
        return PaperSettings(**chosen)
    if variant != "default":
        raise InputError(f"variant must be 'default' or 'paper', not {variant!r}")
    if chosen:
        raise InputError(
            f"{', '.join(chosen)}: only for variant='paper'; add that, or leave it out"
        )
    return None
