"""The questions of one search: asking them in batches, and keeping what each pair's answers say."""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Integral, Real
from typing import Any, NamedTuple

from tqdm import tqdm

from akci.errors import InputError
from akci.pairing import batches
from akci.search.foreign import Given, Pair
from akci.search.tester import Tester
from akci.search.workers import Batch, Workers
from akci.stats.answer import CIResult

Question = tuple[Pair, Given]


class _Bar(tqdm):
    """With no watchdog thread, and no lock between processes, which a stopped one would leak."""

    monitor_interval = 0


_Bar.set_lock(threading.RLock())


class Finding(NamedTuple):
    given: Given
    result: CIResult


def pair_of(a: int, b: int) -> Pair:
    return (a, b) if a < b else (b, a)


def question(a: int, b: int, given: Iterable[int]) -> Question:
    return pair_of(a, b), tuple(sorted(given))


def dependence(result: CIResult | None) -> tuple[float, float]:
    """A sort key that grows with the evidence against independence.

    It is rounded, so that float32 noise cannot decide between answers that are equal in theory,
    and the strength decides between p-values that have underflowed to 0.
    """
    if result is None:
        return -2.0, 0.0
    return -float(f"{result.pvalue:.2e}"), round(result.strength, 4)


def _tile(pair: Pair) -> tuple[int, ...]:
    """An order in which consecutive pairs have few columns between them, and so share residuals."""
    a, b = pair
    return a // 16, b // 16, a // 4, b // 4, a, b


class Inquiry:
    """Asks a Tester and keeps the findings.

    Attributes:
        separated: The set that separated each pair, at level `alpha`.
        weakest: For every pair that `sweep` has had an answer on, the set with the largest p-value.
        untestable: The pairs for which some question had too few complete rows.
        answers: Everything that `ask` has been told.
        remarks: A sentence for each pair whose findings alone do not explain the graph.
    """

    def __init__(
        self, tester: Tester, workers: Workers, alpha: float, max_depth: int | None, bar: tqdm
    ) -> None:
        self.tester = tester
        self.names = tester.names
        self.alpha = alpha
        self.max_depth = max_depth
        self.separated: dict[Pair, Finding] = {}
        self.weakest: dict[Pair, Finding] = {}
        self.untestable: set[Pair] = set()
        self.remarks: dict[Pair, str] = {}
        self.n_questions = 0
        self._workers = workers
        self._bar = bar
        self.answers: dict[Question, CIResult | None] = {}

    def within_depth(self, size: int) -> bool:
        return self.max_depth is None or size <= self.max_depth

    def sweep(self, stage: str, plan: Mapping[Given, list[Pair]]) -> None:
        """Try each set on its pairs, in order, and stop asking about a pair once separated."""
        for pair, given, result in self._answers(stage, plan, self.separated, self.alpha):
            if result is None:
                continue
            best = self.weakest.get(pair)
            if best is None or (
                result.pvalue >= best.result.pvalue and dependence(result) < dependence(best.result)
            ):
                self.weakest[pair] = Finding(given, result)
            if result.pvalue > self.alpha:
                self.separated[pair] = self.weakest[pair] = Finding(given, result)

    def ask(self, stage: str, questions: list[Question]) -> list[CIResult | None]:
        """Answer every question, without separating any pair."""
        plan = defaultdict(list)
        for pair, given in dict.fromkeys(questions):
            if (pair, given) not in self.answers:
                plan[given].append(pair)
        for pair, given, result in self._answers(stage, plan, {}, alpha=1):
            self.answers[pair, given] = result
        return [self.answers[asked] for asked in questions]

    def _answers(
        self,
        stage: str,
        plan: Mapping[Given, list[Pair]],
        settled: Mapping[Pair, Any],
        alpha: float,
    ) -> Iterator[tuple[Pair, Given, CIResult | None]]:
        planned: list[Batch] = [
            (given, list(pairs))
            for given, listed in plan.items()
            for pairs in batches(sorted(listed, key=_tile), self._workers.batch_size)
        ]
        self._bar.total += sum(map(len, plan.values()))
        self._bar.set_description(stage, refresh=False)
        answered = self._workers.answer(planned, settled, alpha)
        for number, (given, pairs, results) in enumerate(answered):
            for pair, result in zip(pairs, results, strict=True):
                # An answer that a worker found by running ahead is dropped, as if never asked.
                if pair not in settled:
                    self.n_questions += 1
                    if result is None:
                        self.untestable.add(pair)
                    yield pair, given, result
            self._bar.update(len(planned[number][1]))


@contextmanager
def open_inquiry(
    tester: Tester, alpha: float, max_depth: int | None, n_jobs: int | None, progress: bool | None
) -> Iterator[Inquiry]:
    """An Inquiry whose workers, thread limits and progress bar end with the block."""
    with ExitStack() as stack:
        stack.enter_context(tester.in_use())
        bar = stack.enter_context(progress_bar(progress, total=0, unit=" questions"))
        yield Inquiry(tester, Workers(tester, n_jobs, stack), alpha, max_depth, bar)


def progress_bar(progress: bool | None, *steps: Iterable[Any], total: int, unit: str) -> tqdm:
    """A bar that by default shows only on a long run, in a terminal or a notebook."""
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    shown = watched if progress is None else progress
    delay = 0 if progress else 1.5
    return _Bar(
        *steps, total=total, unit=unit, leave=False, disable=not shown, delay=delay, miniters=1
    )


def check_settings(alpha: Any, max_depth: Any, n_jobs: Any) -> None:
    def whole(value: Any) -> bool:
        return isinstance(value, Integral) and not isinstance(value, bool)

    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise InputError(f"alpha must be a number between 0 and 1, such as 0.05, not {alpha!r}")
    if max_depth is not None and not (whole(max_depth) and max_depth >= 0):
        raise InputError(
            f"max_depth must be a whole number from 0 up, or None for no limit, not {max_depth!r}"
        )
    if n_jobs is not None and not (whole(n_jobs) and n_jobs != 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all cores, not {n_jobs!r}")
