"""`discover`: from a table to a causal graph."""

import platform
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from akci.errors import InputError
from akci.graphs.cpdag import causal_order
from akci.graphs.marks import ARROW, TAIL, to_networkx
from akci.graphs.orientation import Orientation
from akci.names import name_order
from akci.oracle import Oracle
from akci.search.columns import choose_columns
from akci.search.evidence import Evidence
from akci.search.fci import run_fci
from akci.search.foreign import Given, Pair
from akci.search.inquiry import Inquiry, check_settings, open_inquiry, pair_of
from akci.search.knowledge import Constraints, Knowledge, resolved
from akci.search.pc import run_pc
from akci.search.refine import refine
from akci.search.result import Discovery
from akci.search.skeleton import pairs_in
from akci.search.tester import Tester, is_function, resolve_test, typed_for
from akci.tables.table import Table, as_table, check_names

ALGORITHMS = ("pc", "fci", "pc-refined")


def discover(
    table: Any,
    *,
    algorithm: str = "pc",
    test: str | Oracle | Tester | Callable[..., float] = "akci",
    alpha: float = 0.05,
    max_depth: int | None = None,
    knowledge: Knowledge | None = None,
    selection_bias: bool = False,
    categorical: Iterable[Hashable] = (),
    rng: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    notify: Callable[[str], None] | None = None,
) -> Discovery:
    """Learn a causal graph. The order of the columns does not matter.

    Args:
        table: A DataFrame or a 2-D array, one column a variable.
        algorithm: "pc" and "pc-refined" give a CPDAG. "fci" allows hidden causes, and gives a PAG.
        test: "akci", "paper", the name of one of causal-learn's tests, an Oracle on this table,
            or a function `f(x, y, given)` from column names to a p-value.
        alpha: A pair is separated by a p-value above this.
        max_depth: The largest conditioning set, in every stage.
        knowledge: Tiers, and required and forbidden edges.
        selection_bias: For "fci": allow that the rows were selected by the variables' values.
        categorical: The columns whose numbers are codes of unordered categories.
        rng: The seed of the test. An Oracle keeps its own.
        n_jobs: The number of joblib workers, which never changes the result. By default
            `joblib.parallel_config` decides, or else long searches with our test take every core.
        progress: Show a progress bar. By default, on long runs in a terminal or a notebook.
        notify: Called with each of the result's `notes`; for those on the data, before the search.
    """
    began = time.perf_counter()
    check_settings(alpha, max_depth, n_jobs)
    if algorithm not in ALGORITHMS:
        raise InputError(f"there is no algorithm {algorithm!r}; use one of {', '.join(ALGORITHMS)}")
    if selection_bias and algorithm != "fci":
        raise InputError('only FCI allows for selection bias; add algorithm="fci"')
    data = _names_only(table) if is_function(test) else None
    data = data or typed_for(test, as_table(table, categorical))
    knowledge = resolved(knowledge, data.names)
    screening = choose_columns(data, set(knowledge.names), is_function(test))
    notes: list[str] = []

    def note(sentences: Iterable[str]) -> None:
        for sentence in sentences:
            notes.append(sentence)
            if notify:
                notify(sentence)

    note(screening.notes)
    searched = [i for i in range(len(data.names)) if i not in screening.set_aside]
    tester = resolve_test(test, data, searched, rng)
    position = {name: i for i, name in enumerate(data.names)}
    columns = [position[name] for name in tester.names]
    everything_known = knowledge.constraints(data.names)
    known = knowledge.merging(screening.twins).constraints(data.names).among(columns)
    with open_inquiry(tester, alpha, max_depth, n_jobs, progress) as inquiry:
        if algorithm == "fci":
            found = run_fci(inquiry, known, selection_bias)
        else:
            found = run_pc(inquiry, known)
        if algorithm == "pc-refined":
            found = refine(inquiry, found, known, data)
    note(_notes_on_search(inquiry, found))

    order: list[int] = []
    if algorithm != "fci":
        order, exact = causal_order(found.marks, known.tier_order())
        if not exact:
            note(["No DAG has just the colliders of this graph, so to_dag() has to add some."])
    marks = np.zeros((len(position),) * 2, np.int8)
    marks[np.ix_(columns, columns)] = found.marks
    # A required edge is drawn even to a column that was set aside.
    marks[everything_known.required], marks[everything_known.required.T] = ARROW, TAIL
    return Discovery(
        graph=to_networkx(marks, data.names),
        pairs=_evidence(inquiry, found, columns, marks, everything_known),
        order=tuple(tester.names[node] for node in order),
        set_aside={data.names[i]: why for i, why in screening.set_aside.items()},
        notes=notes,
        conflicts=found.conflicts,
        settings={
            "algorithm": algorithm,
            "test": tester.label,
            "alpha": float(alpha),
            "max_depth": None if max_depth is None else int(max_depth),
            "selection_bias": bool(selection_bias),
            "knowledge": {
                field: [list(group) for group in groups]
                for field, groups in asdict(knowledge).items()
                if groups
            },
            "categorical": [data.names[i] for i in np.flatnonzero(data.categorical)],
            "n_rows": data.n_rows,
            "rng": int(rng) if isinstance(rng, Integral) else None,
            **(tester.oracle.settings if tester.oracle else {}),
        },
        versions=dict(_versions(with_causal_learn=not (tester.oracle or tester.wraps_function))),
        n_questions=inquiry.n_questions,
        seconds=time.perf_counter() - began,
        table=data,
        tester=tester,
    )


def _names_only(table: Any) -> Table | None:
    """A table with columns but no rows, which is enough for a test that has its own data."""
    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) != 2 or shape[0] or not shape[1]:
        return None
    names = tuple(getattr(table, "columns", range(shape[1])))
    check_names(names)
    return Table(names, np.empty(shape[::-1]), (False,) * len(names))


def _notes_on_search(inquiry: Inquiry, found: Orientation) -> list[str]:
    notes = []
    if doubtful := sorted(pair for pair in inquiry.untestable if found.marks[pair]):
        a, b = (inquiry.names[node] for node in doubtful[0])
        notes.append(
            f"For {len(doubtful):,} of the edges, such as between {a!r} and {b!r}, a test had too "
            "few complete rows. That never removes an edge, so they may be spurious."
        )
    if shielded := pairs_in(found.shields):
        a, b = (inquiry.names[node] for node in shielded[0])
        notes.append(
            f"No set separates {len(shielded):,} of the pairs that the knowledge keeps apart, such "
            f"as {a!r} and {b!r}. That can come from a hidden cause, so they orient no edge."
        )
    if cancelled := [
        (x, a, b) for x, a, b in _cancelling(inquiry) if not found.marks[x, [a, b]].any()
    ]:
        x, a, b = (repr(inquiry.names[node]) for node in cancelled[0])
        notes.append(
            f"{x} is joined to neither {a} nor {b}, because each separates it from the other, as "
            "happens when two columns measure much the same thing. One of those edges may be "
            "missing; to find out, search again without one of the two columns."
        )
    if found.conflicts:
        notes.append(
            f"Orientations left out for contradicting firmer ones: {len(found.conflicts):,}. "
            "The result lists them as its conflicts."
        )
    return notes


def _cancelling(inquiry: Inquiry) -> Iterator[tuple[int, int, int]]:
    """Each (x, a, b) where b separates x from a, and a separates it from b, beside the same others.

    If both were true, those others alone would have separated it from the two.
    """
    for pair, (given, _) in sorted(inquiry.separated.items()):
        for (x, a), b in product((pair, pair[::-1]), given):
            other = inquiry.separated.get(pair_of(x, b))
            if a < b and other and {*other.given, b} == {*given, a}:
                yield x, a, b


def _evidence(
    inquiry: Inquiry, found: Orientation, columns: list[int], marks: np.ndarray, known: Constraints
) -> dict[Pair, Evidence]:
    """The findings by positions in the table, where `columns[node]` is a node's position."""

    def placed(pair: Pair) -> Pair:
        return pair_of(columns[pair[0]], columns[pair[1]])

    @cache
    def named(given: Given) -> tuple[Hashable, ...]:
        return tuple(sorted((inquiry.names[z] for z in given), key=name_order))

    edges = set(pairs_in(marks))
    evidence = {pair: Evidence(adjacent=True) for pair in edges}
    for nodes, (given, result) in inquiry.weakest.items():
        pair = placed(nodes)
        evidence[pair] = Evidence(
            pair in edges, named(given), float(result.pvalue), float(result.strength), int(result.n)
        )

    remarks = defaultdict(list)
    for pair in pairs_in(known.required | known.required.T):
        remarks[pair].append("The knowledge requires this edge, so it was not tested.")
    for pair in pairs_in(known.forbidden & known.forbidden.T):
        remarks[pair].append("The knowledge forbids an edge in both directions.")
    for nodes, sentence in inquiry.remarks.items():
        remarks[placed(nodes)].append(sentence)
    for nodes in inquiry.untestable - inquiry.separated.keys():
        remarks[placed(nodes)].append("At least one test had too few complete rows to be run.")
    for nodes, reasons in found.reasons.items():
        remarks[placed(nodes)].append(f"Orientation: {'; '.join(reasons)}.")
    for pair, sentences in remarks.items():
        evidence[pair] = evidence.get(pair, Evidence(False))._replace(remarks=tuple(sentences))
    return evidence


@cache
def _versions(with_causal_learn: bool) -> dict[str, str]:
    packages = ["akci", "numpy", "scipy", "pandas", "networkx"]
    packages += ["causal-learn"] if with_causal_learn else []
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}
