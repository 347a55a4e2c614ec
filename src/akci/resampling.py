"""`stability`: how often each edge appears when the search is repeated on parts of the table.

Rows are drawn without replacement. A bootstrap repeats rows, and to a kernel test two equal rows
are evidence of dependence, which would inflate the frequency of false edges.
"""

import time
from collections import Counter
from collections.abc import Generator, Hashable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import joblib
import networkx as nx
import numpy as np
import pandas as pd

from akci.errors import InputError, TooFewRowsError
from akci.graphs.marks import KINDS
from akci.graphs.tally import MIRRORED, tally
from akci.oracle import Oracle, seed_of
from akci.portable import portable_name
from akci.search.cluster import fetch, on_every_worker
from akci.search.columns import choose_columns
from akci.search.discovery import discover
from akci.search.inquiry import check_settings, progress_bar
from akci.search.knowledge import Knowledge, resolved
from akci.search.tester import typed_for
from akci.tables.table import Table, as_table

# The seconds of work ahead that repay starting worker processes.
_WORTH_STARTING = 4.0
_REVERSED = MIRRORED | {back: kind for kind, back in MIRRORED.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """What `stability` returns.

    Attributes:
        edges: A row for each pair that was ever joined, most frequent first. `frequency` is the
            share of the searches that joined it, and `kind` its commonest edge. A column named
            for each kind, such as "-->" and "<--", has the share that drew it so from `source`
            to `target`.
        graph: The consensus: the pairs whose frequency is over `threshold`, each with its
            commonest edge unless that would close a cycle. Arcs have a `frequency`.
    """

    edges: pd.DataFrame
    graph: nx.DiGraph
    n_resamples: int
    n_rows: int
    threshold: float
    seconds: float
    notes: list[str]

    def summary(self) -> str:
        kept = self.edges[self.edges["frequency"] > self.threshold]
        heading = (
            f"{self.n_resamples} searches on {self.n_rows:,} rows each, in {self.seconds:.2f} s: "
            f"{len(kept)} of the {len(self.edges)} edges seen are in over {self.threshold:.0%}"
        )
        lines = [kept.to_string(index=False, float_format="{:.2f}".format)] if len(kept) else []
        return "\n".join([heading, *lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary


@dataclass(frozen=True)
class _Resampler:
    """Everything but the seed of one search."""

    table: Table
    n_rows: int
    test: str | dict[str, Any]  # a name, or the settings of an Oracle
    search: dict[str, Any]

    def __call__(self, seed: int) -> nx.DiGraph:
        rows = np.random.default_rng(seed).choice(self.table.n_rows, self.n_rows, replace=False)
        part = self.table.take(np.sort(rows))
        test: Any = self.test
        if isinstance(test, dict):
            test = Oracle(part, **{**test, "rng": seed})
        try:
            found = discover(part, test=test, rng=seed, n_jobs=1, progress=False, **self.search)
        except TooFewRowsError:
            raise TooFewRowsError(
                f"a subsample of {self.n_rows:,} rows has too few complete ones to be tested; "
                "raise fraction, or add rows"
            ) from None
        nx.set_node_attributes(found.graph, found.set_aside, "set_aside")
        return found.graph


def stability(
    table: Any,
    n_resamples: int = 100,
    *,
    fraction: float = 0.5,
    threshold: float = 0.5,
    algorithm: str = "pc",
    test: str | Oracle = "akci",
    alpha: float = 0.05,
    max_depth: int | None = None,
    knowledge: Knowledge | None = None,
    selection_bias: bool = False,
    categorical: Iterable[Hashable] = (),
    rng: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Stability:
    """Repeat `discover` on random subsamples, and count each edge and each orientation.

    Args:
        fraction: The share of the rows in a subsample.
        threshold: An edge is in the consensus graph if its frequency is over this.
        test: A name, or an Oracle whose settings are used.
        rng: Seeds the subsamples and the test.
        n_jobs: The number of joblib workers, which never changes the result. By default
            `joblib.parallel_config` decides, or else a long run takes every core.

    The other arguments are those of `discover`.
    """
    began = time.perf_counter()
    check_settings(alpha, max_depth, n_jobs)
    check_resampling(n_resamples, fraction, threshold)
    if not isinstance(test, str | Oracle):
        raise InputError(
            "a function f(x, y, given) cannot see the subsamples, so every search would be the "
            "same; register the test with causal-learn's register_ci_test, and pass its name"
        )
    data = typed_for(test, as_table(table, categorical))
    knowledge = resolved(knowledge, data.names)
    screening = choose_columns(data, knowledge.names, for_function=False)
    if len(data.repeats):
        # Half of a table with copies would hold most of its distinct rows, every time.
        data = data.take(np.delete(np.arange(data.n_rows), data.repeats))
    if screening.set_aside:
        # A subsample of a row counter no longer looks like one, so such columns are emptied here.
        values = data.values.copy()
        values[list(screening.set_aside)] = np.nan
        data = replace(data, values=values)

    resampler = _Resampler(
        data,
        max(1, round(fraction * data.n_rows)),
        test.settings if isinstance(test, Oracle) else portable_name(test),
        {
            "algorithm": algorithm,
            "alpha": alpha,
            "max_depth": max_depth,
            "knowledge": knowledge.merging(screening.twins),
            "selection_bias": selection_bias,
        },
    )
    seeds = np.random.default_rng(seed_of(rng)).integers(2**32, size=n_resamples).tolist()
    with closing(_searches(resampler, seeds, n_jobs)) as searches:
        graphs = list(progress_bar(progress, searches, total=n_resamples, unit=" searches"))
    edges = _count(graphs)
    graph = _consensus(edges[edges["frequency"] > threshold], data.names, algorithm == "fci")
    searched = [name for i, name in enumerate(data.names) if i not in screening.set_aside]
    notes = screening.notes + _notes_on_absences(graphs, searched)
    seconds = time.perf_counter() - began
    return Stability(edges, graph, n_resamples, resampler.n_rows, threshold, seconds, notes)


def check_resampling(n_resamples: int, fraction: float = 0.5, threshold: float = 0.5) -> None:
    if not isinstance(n_resamples, Integral) or n_resamples < 1:
        raise InputError(f"the resamples must be a whole number of at least 1, not {n_resamples!r}")
    if not (isinstance(fraction, Real) and 0 < fraction <= 1):
        raise InputError(f"fraction must be over 0 and at most 1, not {fraction!r}")
    if not (isinstance(threshold, Real) and 0 <= threshold < 1):
        raise InputError(f"threshold must be at least 0 and under 1, not {threshold!r}")


def _searches(
    resampler: _Resampler, seeds: list[int], n_jobs: int | None
) -> Generator[nx.DiGraph, None, None]:
    """The graph of each seed. The first runs here, to meet bad settings and to learn the pace."""
    yield resampler(seeds[0])
    backend, configured = joblib.parallel.get_active_backend()
    n_jobs = n_jobs or configured
    on_dask = hasattr(backend, "client")
    done, began = 1, time.perf_counter()
    while n_jobs is None and not on_dask and done < len(seeds):
        yield resampler(seeds[done])
        pace = (time.perf_counter() - began) / done
        done += 1
        if pace * (len(seeds) - done) > _WORTH_STARTING:
            break
    if done == len(seeds):
        return
    parallel = joblib.Parallel(n_jobs or -1, return_as="generator")
    if not on_dask:
        yield from parallel(joblib.delayed(resampler)(seed) for seed in seeds[done:])
        return
    with on_every_worker(backend.client, resampler) as token:
        yield from parallel(joblib.delayed(_search_on_dask)(token, seed) for seed in seeds[done:])


def _search_on_dask(token: str, seed: int) -> nx.DiGraph:
    return fetch(token)(seed)


def _notes_on_absences(graphs: list[nx.DiGraph], names: list[Hashable]) -> list[str]:
    """A column with few values, or a rare one, can be usable in the table but not in a part."""
    absences = Counter(name for g in graphs for name in nx.get_node_attributes(g, "set_aside"))
    return [
        f"Column {name!r} could not be searched in {absences[name]} of the {len(graphs)} "
        "subsamples, which lowers the frequency of its edges; a larger fraction helps."
        for name in names
        if absences[name]
    ]


def _count(graphs: list[nx.DiGraph]) -> pd.DataFrame:
    rows = []
    for (source, target), kinds in tally(graphs).items():
        counts = Counter(filter(None, kinds))
        # Where two kinds tie, the one that claims less wins.
        kind = max(
            sorted(counts), key=lambda kind: (counts[kind], kind in ("---", "o-o"), "o" in kind)
        )
        if kind not in KINDS:
            source, target, kind = target, source, _REVERSED[kind]
            counts = Counter({_REVERSED.get(old, old): count for old, count in counts.items()})
        shares = {seen: count / len(graphs) for seen, count in counts.items()}
        frequency = counts.total() / len(graphs)
        rows.append(
            {"source": source, "target": target, "kind": kind, "frequency": frequency} | shares
        )
    seen = {"-->", "<--"}.union(*rows)
    shown = [kind for kind in dict.fromkeys(["-->", "<--", *KINDS, *_REVERSED]) if kind in seen]
    edges = pd.DataFrame(rows, columns=["source", "target", "kind", "frequency", *shown])
    edges[["frequency", *shown]] = edges[["frequency", *shown]].astype(float).fillna(0)
    return edges.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)


def _consensus(edges: pd.DataFrame, names: tuple[Hashable, ...], is_pag: bool) -> nx.DiGraph:
    """Orientations go in from the most frequent down. Each graph is acyclic, but a vote is not."""
    graph, causes = nx.DiGraph(), nx.DiGraph()
    graph.add_nodes_from(names)
    causes.add_nodes_from(names)
    rows = edges.to_dict("records")
    # Whether an arrowhead contradicts a directed path is known only once those paths are in.
    for row in sorted(rows, key=lambda row: (row["kind"] != "-->", -row[row["kind"]])):
        a, b, kind = row["source"], row["target"], row["kind"]
        tied = kind in MIRRORED and row.get(MIRRORED[kind]) == row[kind]
        backward = kind.endswith(">") and nx.has_path(causes, b, a)
        if tied or backward or (kind == "<->" and nx.has_path(causes, a, b)):
            kind = "o-o" if is_pag else "---"
        elif kind == "-->":
            causes.add_edge(a, b)
        graph.add_edge(a, b, kind=kind, frequency=row["frequency"])
        if kind not in MIRRORED:
            graph.add_edge(b, a, kind=kind, frequency=row["frequency"])
    return graph
