"""Where batches of questions are answered: here, or on joblib's threads, processes or cluster."""

import time
import uuid
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cloudpickle
import joblib

from akci.oracle import Oracle
from akci.search.cluster import fetch, on_every_worker
from akci.search.foreign import Given, Pair
from akci.search.tester import Tester
from akci.stats.answer import CIResult

Batch = tuple[Given, list[Pair]]
Answered = tuple[Given, list[Pair], list[CIResult | None]]


class _Task(NamedTuple):
    """Consecutive batches from number `first` on, with the answers that are known already.

    `ended` holds the pairs found separated at level `alpha`, each with its batch's number.
    """

    first: int
    batches: list[Answered]
    alpha: float
    ended: dict[Pair, int]

    def is_open(self, pair: Pair, number: int) -> bool:
        """Whether no batch before this `number` is known to have separated the pair."""
        return self.ended.get(pair, number) >= number


# From this many rows on, a batch is mostly numpy working without the interpreter's lock.
_ROWS_FOR_THREADS = 60_000
# The rows of all the questions in a batch.
_BATCH_ROWS = 1_600_000
# Short batches share a call up to this many questions. One of them may separate a pair, and what
# the later ones find for that pair is then wasted.
_QUESTIONS_AT_ONCE = 120
# The seconds of work ahead that repay starting each kind of worker.
_WORTH_STARTING = {"threads": 0.2, "processes": 4.0}
# The rest of a search takes about this many times its first round of questions, and the next two.
_OUTLOOK = (4, 3, 2)
# A deep search has many short rounds. It is taken to go on for this many times what it has run.
_STILL_TO_COME = 2
# Short batches travel together until they take this many seconds, to be worth the trip. joblib's
# own grouping is far longer, so its workers would run far ahead, on pairs already settled.
_TASK_SECONDS = {"threads": 0.0, "processes": 0.08}
# The batches of one set share their regressions, so they also stay together, up to this long.
_LONGEST_TASK_SECONDS = 2.0
# joblib restarts a process that has grown by 300 MB, taking it for a leak.
_PROCESS_CACHE_BYTES = 240 * 10**6

# In a worker process: the current search's Tester, whose cache thus outlives a task.
_resident: dict[str, Tester] = {}


class Workers:
    """Answers batches in their order. Close `stack` to release what that started.

    With `n_jobs=None`, a backend or a number set by `joblib.parallel_config` is obeyed. Failing
    that, our own test takes every core once the work ahead repays it, and other tests take one.
    """

    def __init__(self, tester: Tester, n_jobs: int | None, stack: ExitStack) -> None:
        self._tester = tester
        self._stack = stack
        self._token = f"akci-{uuid.uuid4().hex}"
        self._parallel: joblib.Parallel | None = None
        self._spent, self._answered = 0.0, 0
        self._outlook = iter(_OUTLOOK)
        rows = tester.oracle.table.n_rows if tester.oracle else 1
        # A longer batch is cut up, so that workers can share it and the progress bar moves.
        self.batch_size = min(max(_BATCH_ROWS // rows, 16), 400)
        self._prefer = "threads" if rows >= _ROWS_FOR_THREADS else "processes"
        self._backend, _ = joblib.parallel.get_active_backend(prefer=self._prefer)
        # Asked with a preference for threads, joblib would report one job though none was set.
        _, configured = joblib.parallel.get_active_backend()
        self._on_dask = hasattr(self._backend, "client")
        if n_jobs is None:
            n_jobs = configured if configured or not self._on_dask else -1
        self._threshold = _WORTH_STARTING[self._prefer] if n_jobs is None else 0.0
        self._n_jobs = n_jobs or (-1 if tester.oracle else 1)

    def answer(
        self, batches: list[Batch], settled: Container[Pair], alpha: float
    ) -> Iterator[Answered]:
        """Each batch with its answers, leaving out the pairs in `settled`.

        The caller adds a pair to those at its first p-value above `alpha`. Workers run ahead, so
        they can still answer for it.
        """
        ahead = sum(len(pairs) for _, pairs in batches)
        outlook = next(self._outlook, 1)
        for together in _together(batches, self._tester):
            asked = list(self._still_open(batches[together], settled, alpha))
            if (
                any(pairs for _, pairs in asked)
                and self._should_share(ahead, outlook)
                and any(None in self._tester.recall(pairs, given) for given, pairs in asked)
            ):
                yield from self._share(batches[together.start :], settled, alpha)
                return
            began = time.perf_counter()
            results = self._tester.test_sets(asked)
            self._spent += time.perf_counter() - began
            listed = sum(len(pairs) for _, pairs in batches[together])
            self._answered += listed
            ahead -= listed
            for given, pairs in asked:
                yield given, pairs, [results[pair, given] for pair in pairs]

    def _still_open(
        self, batches: list[Batch], settled: Container[Pair], alpha: float
    ) -> Iterator[Batch]:
        """The batches of one call, less the pairs that are settled or that a cached answer ends.

        A repeated search would else compute what workers had rightly skipped.
        """
        ended: set[Pair] = set()
        all_cached = len(batches) > 1
        for given, listed in batches:
            pairs = [pair for pair in listed if pair not in settled and pair not in ended]
            yield given, pairs
            if all_cached:
                results = self._tester.recall(pairs, given)
                all_cached = None not in results
                ended.update(
                    p for p, r in zip(pairs, results, strict=True) if r and r.pvalue > alpha
                )

    @property
    def _pace(self) -> float:
        """The seconds that a question has taken so far."""
        return self._spent / max(self._answered, 1)

    def _should_share(self, questions_ahead: int, outlook: int) -> bool:
        if self._n_jobs == 1:
            return False
        if self._parallel is None:
            # The first batches are slow, as they prepare the columns, so the pace is trusted only
            # for four times the questions that it was measured on.
            in_sight = outlook * self._pace * min(questions_ahead, 4 * self._answered)
            if max(in_sight, _STILL_TO_COME * self._spent) < self._threshold:
                return False
            if not self._on_dask and joblib.effective_n_jobs(self._n_jobs) == 1:
                self._n_jobs = 1
                return False
            self._start()
        return True

    def _start(self) -> None:
        if self._on_dask:
            holding = on_every_worker(self._backend.client, self._tester)
            self._token = self._stack.enter_context(holding)
        self._parallel = self._stack.enter_context(
            joblib.Parallel(
                self._n_jobs,
                prefer=self._prefer,
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch="1.5 * n_jobs",
            )
        )

    def _share(
        self, batches: list[Batch], settled: Container[Pair], alpha: float
    ) -> Iterator[Answered]:
        shares_memory = getattr(self._backend, "supports_sharedmem", False)
        if shares_memory:
            work = partial(_answer, self._tester)
        elif self._on_dask:
            work = partial(_answer_on_dask, self._token)
        else:
            work = partial(_answer_in_process, self._token, self._tester)
        # While one slow batch holds up the caller, the workers still learn from the later ones.
        ended: dict[Pair, int] = {}
        n_workers = joblib.effective_n_jobs(self._n_jobs)

        def tasks() -> Iterator[_Task]:
            task, size = None, 0
            ahead = sum(len(listed) for _, listed in batches)
            for number, (given, listed) in enumerate(batches):
                # Tasks shrink towards the end, so that the workers finish together.
                fair = ahead / (2 * n_workers)
                if task and self._is_full(size, fair, given == task.batches[-1][0]):
                    yield task
                    task, size = None, 0
                task = task or _Task(number, [], alpha, ended if shares_memory else {})
                pairs = [pair for pair in listed if pair not in settled and pair not in ended]
                task.batches.append((given, pairs, self._tester.recall(pairs, given)))
                size += len(pairs)
                ahead -= len(listed)
            if task:
                yield task

        done: dict[int, Answered] = {}
        due = 0
        for task, seconds in self._parallel(map(joblib.delayed(work), tasks())):  # type: ignore[misc]
            self._spent += seconds
            self._answered += sum(len(pairs) for _, pairs, _ in task.batches)
            done.update(enumerate(task.batches, task.first))
            if not shares_memory:
                ended.update(task.ended)
                for given, pairs, results in task.batches:
                    self._tester.remember(pairs, given, results)
            while due in done:
                yield done.pop(due)
                due += 1

    def _is_full(self, questions: int, fair: float, same_set_follows: bool) -> bool:
        limit = _LONGEST_TASK_SECONDS if same_set_follows else _TASK_SECONDS[self._prefer]
        return questions > 0 and not (0 < questions * self._pace < limit and questions < fair)


def _together(batches: Sequence[Batch | Answered], tester: Tester) -> Iterator[slice]:
    """The stretches of `batches` that the test gets in one call."""
    start = questions = 0
    most_sets = tester.sets_at_once
    for stop, batch in enumerate(batches, 1):
        questions += len(batch[1])
        if questions >= _QUESTIONS_AT_ONCE or stop - start == most_sets or stop == len(batches):
            yield slice(start, stop)
            start, questions = stop, 0


def _answer(tester: Tester, task: _Task) -> tuple[_Task, float]:
    """The task with its missing answers filled in, and the seconds that took."""
    began = time.perf_counter()
    answered = []
    for together in _together(task.batches, tester):
        first = task.first + together.start
        known = [
            (given, {p: r for p, r in zip(pairs, recalled, strict=True) if task.is_open(p, i)})
            for i, (given, pairs, recalled) in enumerate(task.batches[together], first)
        ]
        fresh = tester.test_sets([(z, [p for p in found if not found[p]]) for z, found in known])
        for number, (given, found) in enumerate(known, first):
            results = [result or fresh[pair, given] for pair, result in found.items()]
            for pair, result in zip(found, results, strict=True):
                if result and result.pvalue > task.alpha and task.is_open(pair, number):
                    task.ended[pair] = number
            answered.append((given, list(found), results))
    return task._replace(batches=answered), time.perf_counter() - began


def _answer_in_process(token: str, tester: Tester, task: _Task) -> tuple[_Task, float]:
    if token not in _resident:
        _resident.clear()
        # The table arrives as a mapped file, which joblib could not delete while it stayed in use.
        tester = cloudpickle.loads(cloudpickle.dumps(tester))
        if oracle := tester.oracle:
            room = min(oracle.cache_bytes, _PROCESS_CACHE_BYTES)
            modest = Oracle(oracle.table, cache_bytes=room, **oracle.settings)
            tester = replace(tester, test=modest)
        _resident[token] = tester
    with _resident[token].in_use():
        return _answer(_resident[token], task)


def _answer_on_dask(token: str, task: _Task) -> tuple[_Task, float]:
    return _answer(fetch(token), task)
