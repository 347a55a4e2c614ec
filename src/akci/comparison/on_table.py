"""`compare`: the same search on the same table, once with each test."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import networkx as nx
import pandas as pd

from akci.comparison.contest import DEFAULT_TESTS, DEFAULT_TIME_LIMIT, Contest
from akci.comparison.display import as_text, chart
from akci.comparison.truth import true_class
from akci.errors import InputError
from akci.graphs.tally import tally
from akci.search.knowledge import Knowledge
from akci.search.result import Discovery
from akci.tables.table import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns.

    Attributes:
        table: A row for each test and alpha: status, seconds, questions, edges, and with a truth
            the scores. A status other than "ok" says why the test has no graph.
        results: The finished searches by label, which in a sweep is like "rcit @ 0.01".
        disagreements: The pairs on which those differ, with each one's edge from a to b.
        truth: The equivalence class that the scores refer to.
        notes: Remarks on the data and on the truth.
    """

    table: pd.DataFrame
    results: dict[str, Discovery]
    disagreements: pd.DataFrame
    truth: nx.DiGraph | None
    notes: list[str]

    @property
    def graphs(self) -> dict[str, nx.DiGraph]:
        return {label: result.graph for label, result in self.results.items()}

    def plot(self) -> "Figure":
        """The graphs side by side on one layout."""
        from akci.drawing.figures import plot_side_by_side

        if not self.results:
            raise InputError("no test finished, so there is no graph to draw; see the table")
        return plot_side_by_side(self.graphs, truth=self.truth)

    def plot_scores(self) -> "Figure":
        """Each test's scores and time, against alpha in a sweep."""
        return chart(self.table)

    def summary(self) -> str:
        parts = [as_text(self.table)]
        if len(self.disagreements):
            parts.append(f"The graphs disagree on {len(self.disagreements)} of the pairs:")
            parts.append(self.disagreements.replace("", ".").to_string(index=False))
        elif len(self.results) > 1:
            parts.append("The graphs agree on every pair.")
        return "\n\n".join(parts)

    __repr__ = summary


def compare(
    table: Any,
    tests: Any = DEFAULT_TESTS,
    truth: Any = None,
    *,
    algorithm: str = "pc",
    alpha: float | Iterable[float] = 0.05,
    max_depth: int | None = None,
    knowledge: Knowledge | None = None,
    selection_bias: bool = False,
    categorical: Iterable[Hashable] = (),
    rng: int = 0,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    memory_limit: float | None = None,
    progress: bool | None = None,
    notify: Callable[[str], None] | None = None,
) -> Comparison:
    """Run `discover` with each test in turn, and tabulate cost, accuracy and disagreements.

    Args:
        tests: A list of anything that `discover` takes as `test`, or a dict of them by label.
        truth: A networkx graph, a list of (cause, effect), an adjacency matrix (row = cause), or
            the path of an edge list, an adjacency CSV, Tetrad text or GraphML.
        alpha: One level, or several. A sweep shares each test's p-values between the levels.
        time_limit: The seconds that a test may take for all the levels together. Tests run in a
            separate process, so that they can be stopped; with neither limit they run here.
        memory_limit: In GiB. By default 2 GiB and 20 times the table's size, if that is free.
        notify: Called with each note, and with a line as each test ends.

    The other arguments are those of `discover`.
    """
    data = as_table(table, categorical)
    search = {"algorithm": algorithm, "max_depth": max_depth, "knowledge": knowledge, "rng": rng}
    search |= {"selection_bias": selection_bias, "progress": progress}
    notify = notify or (lambda line: None)
    runs = []
    with Contest(tests, alpha, time_limit, memory_limit, search) as contest:
        rehearsal = contest.rehearse(data)
        notes = list(rehearsal.notes)
        if truth is not None:
            truth, remarks = true_class(
                truth, data.names, rehearsal.set_aside, algorithm, knowledge
            )
            notes += remarks
        for note in notes:
            notify(note)
        for label in contest.tests:
            runs.append(contest.run(label, data))
            notify(str(runs[-1]))

    rows = [run.row(level, truth) for run in runs for level in contest.alphas]
    results = {
        run.label if len(contest.alphas) == 1 else f"{run.label} @ {level:g}": run.results[level]
        for run in runs
        for level in sorted(run.results)
    }
    return Comparison(pd.DataFrame(rows), results, _disagreements(results, truth), truth, notes)


def _disagreements(results: dict[str, Discovery], truth: nx.DiGraph | None) -> pd.DataFrame:
    graphs = [result.graph for result in results.values()]
    shown = [] if truth is None else [truth]
    rows = [
        [*pair, *kinds]
        for pair, kinds in tally(graphs + shown).items()
        if len(set(kinds[: len(graphs)])) > 1
    ]
    return pd.DataFrame(rows, columns=["a", "b", *results, *["truth"] * len(shown)])
