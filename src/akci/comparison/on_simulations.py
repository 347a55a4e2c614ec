"""`compare_simulated`: tests compared on many tables whose graphs are known."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from akci.comparison.contest import DEFAULT_TESTS, DEFAULT_TIME_LIMIT, Contest, Run
from akci.comparison.display import as_text, chart
from akci.comparison.truth import true_class
from akci.errors import InputError
from akci.graphs.scores import SCORES
from akci.simulation import FAMILIES, simulate
from akci.tables.table import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedComparison:
    """What `compare_simulated` returns.

    Attributes:
        table: A row for each family, test and alpha. Each figure is a mean over the `finished`
            searches, and has its standard error in a column whose name ends in `_se`.
        runs: A row for each search.
    """

    table: pd.DataFrame
    runs: pd.DataFrame

    def plot_scores(self) -> "Figure":
        """Each test's scores and time by family, with bars of one standard error."""
        return chart(self.table)

    def summary(self) -> str:
        return as_text(self.table)

    __repr__ = summary


def compare_simulated(
    tests: Any = DEFAULT_TESTS,
    families: Iterable[str] = FAMILIES,
    *,
    n_graphs: int = 5,
    n_columns: int = 8,
    n_rows: int = 500,
    degree: float = 2.4,
    algorithm: str = "pc",
    alpha: float | Iterable[float] = 0.05,
    max_depth: int | None = None,
    rng: int = 0,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    memory_limit: float | None = None,
    notify: Callable[[str], None] | None = None,
) -> SimulatedComparison:
    """Run `compare` on `n_graphs` tables from each family of `simulate`, and average.

    Every test sees the same tables. A test that has outrun a limit skips the rest. `tests` are
    names, since a function or an Oracle is tied to one table: to enter a test of your own,
    register it with causal-learn's `register_ci_test`.
    """
    families = [families] if isinstance(families, str) else list(dict.fromkeys(families))
    for family in families:
        simulate(n_columns, 2, family=family, degree=degree)  # refuse bad settings before any run
    if not families or not isinstance(n_graphs, Integral) or n_graphs < 1:
        raise InputError("ask for at least one family, and a whole number of graphs of at least 1")
    search = {"algorithm": algorithm, "max_depth": max_depth, "rng": rng, "progress": False}
    rows, over_limit = [], {}
    with Contest(tests, alpha, time_limit, memory_limit, search) as contest:
        if not all(isinstance(test, str) for test in contest.tests.values()):
            raise InputError(
                "a function or an Oracle cannot see the simulated tables; register the test with "
                "causal-learn's register_ci_test, and pass its name"
            )
        seeds = np.random.default_rng(rng).integers(2**32, size=n_graphs).tolist()
        for family in families:
            for seed in seeds:
                frame, dag = simulate(n_columns, n_rows, family=family, degree=degree, rng=seed)
                table = as_table(frame)
                aside = contest.rehearse(table).set_aside
                truth, _ = true_class(dag, table.names, aside, algorithm, None)
                for label in contest.tests:
                    run = over_limit.get(label) or contest.run(label, table)
                    if run.hit_limit:
                        over_limit[label] = Run(label, f"skipped, having {run.status}", np.nan, {})
                    where = {"family": family, "seed": seed}
                    rows += [where | run.row(level, truth) for level in contest.alphas]
            if notify:
                notify(f"{family}: done")
    runs = pd.DataFrame(rows)
    return SimulatedComparison(_averaged(runs), runs)


def _averaged(runs: pd.DataFrame) -> pd.DataFrame:
    keys = [runs[key] for key in ("family", "test", "alpha")]
    finished = runs["status"] == "ok"
    figures = (
        runs[["seconds", "questions", "edges", *SCORES]].where(finished).groupby(keys, sort=False)
    )
    outcome = {
        "status": runs["status"].mask(finished).groupby(keys, sort=False).first().fillna("ok"),
        "finished": finished.groupby(keys, sort=False).sum(),
    }
    parts = [pd.DataFrame(outcome), figures.mean(), figures.sem().add_suffix("_se")]
    return pd.concat(parts, axis=1).reset_index()
