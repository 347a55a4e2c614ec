"""Several tests, each put through the same searches within limits of time and memory."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import networkx as nx
import psutil

from akci.comparison.isolation import LimitError, Sandbox, StoppedError
from akci.errors import InputError
from akci.graphs.marks import edge_list
from akci.graphs.scores import SCORES, score
from akci.oracle import seed_of
from akci.portable import portable_name
from akci.search.discovery import discover
from akci.search.foreign import OUR_TESTS
from akci.search.inquiry import check_settings
from akci.search.result import Discovery
from akci.search.tester import label_of
from akci.tables.table import Table

DEFAULT_TESTS = ("akci", "fisherz", "rcit")
DEFAULT_TIME_LIMIT = 300.0

_GIB = 2**30


@dataclass(frozen=True)
class Run:
    """One test's searches of one table, by alpha. They are absent unless `status` is "ok"."""

    label: str
    status: str
    seconds: float
    results: dict[float, Discovery]
    hit_limit: bool = False

    def row(self, alpha: float, truth: nx.DiGraph | None) -> dict[str, Any]:
        row = {"test": self.label, "alpha": alpha, "status": self.status, "seconds": self.seconds}
        row |= dict.fromkeys(
            ["questions", "edges", *(() if truth is None else SCORES)], float("nan")
        )
        if result := self.results.get(alpha):
            row |= {
                "seconds": result.seconds,
                "questions": result.n_questions,
                "edges": len(edge_list(result.graph)),
                **({} if truth is None else score(result.graph, truth)),
            }
        return row

    def __str__(self) -> str:
        return f"{self.label}: {self.status} ({self.seconds:.2f} s)"


class Contest:
    """Checked settings, and the process in which the searches run. Use it in a `with` block."""

    def __init__(
        self,
        tests: Any,
        alpha: float | Iterable[float],
        time_limit: float | None,
        memory_limit: float | None,
        search: dict[str, Any],
    ) -> None:
        self.tests = _labelled(tests)
        levels = _as_list(alpha)
        if not levels:
            raise InputError("give at least one alpha")
        for level in levels:
            check_settings(level, search["max_depth"], None)
        self.alphas = sorted(set(map(float, levels)))
        for name, limit in (("time", time_limit), ("memory", memory_limit)):
            if limit is not None and not (isinstance(limit, Real) and limit > 0):
                raise InputError(f"the {name} limit must be a positive number, not {limit!r}")
        has_peers = any(isinstance(t, str) and t not in OUR_TESTS for t in self.tests.values())
        self._memory_limit = memory_limit
        if time_limit is None and memory_limit is not None:
            # Memory can be limited only in another process.
            time_limit = float("inf")
        self._search = search | {"rng": seed_of(search["rng"])}
        self._sandbox = Sandbox(time_limit, [__name__, *["causallearn.utils.cit"] * has_peers])

    def __enter__(self) -> "Contest":
        return self

    def __exit__(self, *_: object) -> None:
        self._sandbox.stop()

    def rehearse(self, table: Table) -> Discovery:
        """A search that asks nothing of the data. It raises what every test would fail on."""
        settings: dict[str, Any] = self._search | {"progress": False, "n_jobs": 1}
        if settings["algorithm"] == "pc-refined":
            settings["algorithm"] = "pc"
        return discover(table, test=lambda x, y, given: 1.0, **settings)

    def run(self, label: str, table: Table) -> Run:
        test = self.tests[label]
        memory = min(2 * _GIB + 20 * table.values.nbytes, 0.8 * psutil.virtual_memory().available)
        if self._memory_limit is not None:
            memory = self._memory_limit * _GIB
        try:
            outcome = self._sandbox.run(_sweep, (table, test, self.alphas, self._search), memory)
        except StoppedError as error:
            return Run(label, str(error), error.seconds, {}, isinstance(error, LimitError))
        if isinstance(outcome, tuple):
            return Run(label, outcome[0], outcome[1], {})
        for result in outcome.values():
            result.table, result.settings["test"] = table, label
        return Run(label, "ok", sum(result.seconds for result in outcome.values()), outcome)


def _sweep(
    table: Table, test: Any, alphas: list[float], search: dict[str, Any]
) -> dict[float, Discovery] | tuple[str, float]:
    """The search at each alpha, or how and when it failed.

    The largest alpha goes first: it asks the most questions, and the others reuse its answers.
    """
    began, results = time.perf_counter(), {}
    try:
        for alpha in reversed(alphas):
            results[alpha] = discover(table, test=test, alpha=alpha, n_jobs=1, **search)
            test = results[alpha].tester
    except (Exception, SystemExit) as error:  # whatever one test raises, the others go on
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return f"failed: {' '.join(cause.split())}", time.perf_counter() - began
    return {alpha: replace(found, table=None, tester=None) for alpha, found in results.items()}


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _labelled(tests: Any) -> dict[str, Any]:
    if isinstance(tests, Mapping):
        pairs = [(str(label), test) for label, test in tests.items()]
    else:
        pairs = [(label_of(test), test) for test in _as_list(tests)]
    labelled: dict[str, Any] = {}
    for label, test in pairs:
        if not (isinstance(test, str) or callable(test)):
            raise InputError(f"a test is a name, an Oracle or a function, not {test!r}")
        unique, count = label, 1
        while unique in labelled:
            count += 1
            unique = f"{label} {count}"
        labelled[unique] = portable_name(test) if isinstance(test, str) else test
    if not labelled:
        raise InputError(f"name at least one test, such as {', '.join(DEFAULT_TESTS)}")
    return labelled
