"""The result of a search: its graph, the evidence for it, and what produced it."""

import math
import os
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx

from akci.errors import InputError
from akci.files import write_atomically
from akci.graphs.cpdag import direct_along
from akci.graphs.marks import edge_list
from akci.graphs.writing import WRITERS
from akci.names import find_name, find_names
from akci.oracle import Oracle
from akci.search.evidence import Evidence
from akci.search.inquiry import pair_of
from akci.search.markov import MarkovCheck, check_markov
from akci.search.storage import from_json, to_json
from akci.search.tester import Tester, resolve_test
from akci.tables.table import Table, as_table

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = {".gv": "dot", ".txt": "tetrad"}


@dataclass(eq=False, repr=False)
class Discovery:
    """What `discover` returns.

    Attributes:
        graph: Every column is a node. Each arc has a `kind`, and if tested a `pvalue` and a
            `strength`.
        pairs: The Evidence for each pair that was tested or remarked on, by its two positions.
        order: The searched columns, causes first, as `to_dag` directs them. Empty for a PAG.
        set_aside: Why each of the other columns took no part.
        notes: Remarks on the data and on the search.
        conflicts: The orientations that were refused because they contradicted others.
        table: The data as tested. A loaded result has none, and no `oracle`.
    """

    graph: nx.DiGraph
    pairs: dict[tuple[int, int], Evidence]
    order: tuple[Hashable, ...]
    set_aside: dict[Hashable, str]
    notes: list[str]
    conflicts: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    n_questions: int
    seconds: float
    table: Table | None = None
    tester: Tester | None = None

    def __post_init__(self) -> None:
        self._names = tuple(self.graph)
        position = {name: i for i, name in enumerate(self._names)}
        for a, b, attributes in self.graph.edges(data=True):
            found = self.pairs.get(pair_of(position[a], position[b]))
            if found and not math.isnan(found.pvalue):
                attributes.update(pvalue=found.pvalue, strength=found.strength)

    @property
    def oracle(self) -> Oracle | None:
        """The Oracle that answered, whose cache another search can reuse."""
        return self.tester.oracle if self.tester else None

    @cached_property
    def edges(self) -> "pd.DataFrame":
        """A row an adjacency: source, target, kind, the largest pvalue found, and strength."""
        import pandas as pd

        numbers = ["pvalue", "strength"]
        rows = [
            (a, b, kind, *(self.graph[a][b].get(number) for number in numbers))
            for a, b, kind in edge_list(self.graph)
        ]
        frame = pd.DataFrame(rows, columns=["source", "target", "kind", *numbers])
        return frame.astype(dict.fromkeys(numbers, float))

    def evidence(self, a: Hashable, b: Hashable) -> Evidence:
        i, j = find_name(a, self._names), find_name(b, self._names)
        if i == j:
            raise InputError(f"{a!r} is given twice; name two different columns")
        aside = tuple(self.set_aside[name] for name in (a, b) if name in self.set_aside)
        found = self.pairs.get(pair_of(i, j), Evidence(adjacent=False))
        return found._replace(remarks=found.remarks + aside)

    def explain(self, a: Hashable, b: Hashable) -> str:
        """Why this edge is there, or which set removed it."""
        found = self.evidence(a, b)
        given = f"given {{{', '.join(map(str, found.given))}}}"
        given = given if found.given else "given nothing (the empty set)"
        numbers = f"p = {found.pvalue:.3g}, strength {found.strength:.2f}, {found.n:,} rows"
        if found.adjacent:
            a, b = (a, b) if self.graph.has_edge(a, b) else (b, a)
            verdict = f"{a} {self.graph[a][b]['kind']} {b}."
            test = f"The weakest evidence of dependence was {given}: {numbers}."
        else:
            verdict = f"{a} and {b} are not adjacent."
            test = f"They are separated {given}: {numbers}."
            if found.pvalue <= self.settings["alpha"]:
                test = f"They came closest to independence {given}: {numbers}."
        return " ".join([verdict, *([] if math.isnan(found.pvalue) else [test]), *found.remarks])

    def to_dag(self) -> nx.DiGraph:
        """One DAG of the CPDAG's class. An arc's `oriented` is False where the CPDAG has `---`."""
        self._require_cpdag("to_dag")
        return direct_along(self.graph, self.order)

    def markov_check(
        self, table: Any = None, *, alpha: float = 0.05, n_jobs: int | None = None
    ) -> MarkovCheck:
        """Test the independences that the graph implies, at a family-wise level `alpha`.

        It uses the search's own table and test, or else akci's test on another `table` that has
        the same columns, such as rows that the search did not see.
        """
        self._require_cpdag("markov_check")
        tester = self.tester
        if table is None and tester is None:
            table = self.table  # a comparison's results keep their table, but not their test
        if table is not None:
            table = as_table(table, self.settings["categorical"])
            tester = resolve_test("akci", table, find_names(self.order, table.names), 0)
        if tester is None:
            raise InputError("a loaded result holds no data; call markov_check(table)")
        return check_markov(self.to_dag(), self.order, tester, alpha, n_jobs, self.settings)

    def summary(self) -> str:
        edges = edge_list(self.graph)
        kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(e[2] for e in edges).most_common())
        lines = [
            "{algorithm} with the test {test}, at alpha {alpha}".format(**self.settings),
            f"{len(self.graph)} columns, {self.settings['n_rows']:,} rows, "
            f"{self.n_questions:,} questions in {self.seconds:.2f} s",
            f"{len(edges)} edge{'s' * (len(edges) != 1)}" + (f" ({kinds})" if edges else ""),
            *(f"  {a} {kind} {b}" for a, b, kind in edges),
            *(f"Note: {note}" for note in self.notes),
        ]
        return "\n".join(lines)

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write the graph as graphml, dot, csv, tetrad (.txt) or dagitty, or everything as json.

        By default the suffix of `path` gives the format.
        """
        suffix = Path(path).suffix.lower()
        chosen = format.lower() if format else _SUFFIXES.get(suffix, suffix[1:])
        if chosen == "json":
            self.save(path)
        elif chosen in WRITERS:
            write_atomically(path, WRITERS[chosen](self.graph))
        else:
            raise InputError(
                f"cannot write {format or os.fspath(path)!r}; give one of {', '.join(WRITERS)} or "
                "json as the suffix or as format="
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all but the data as JSON, which `load` reads in this and later releases."""
        write_atomically(path, to_json(vars(self)))

    def _require_cpdag(self, method: str) -> None:
        if self.settings["algorithm"] == "fci":
            raise InputError(
                f"{method} needs a CPDAG, and FCI's PAG allows hidden causes that no DAG on these "
                'columns can show; search with algorithm="pc" or "pc-refined"'
            )

    def __str__(self) -> str:
        return self.summary()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from akci.report.notebook import notebook_html

        return notebook_html(self)


def load(path: str | os.PathLike[str]) -> Discovery:
    """Read a result that `Discovery.save` wrote."""
    try:
        return Discovery(**from_json(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)} ({error.strerror})") from None
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None
