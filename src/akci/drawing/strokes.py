"""How each edge should look, and the legend that says so in words."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import networkx as nx

from akci.errors import InputError
from akci.graphs.cpdag import cpdag_of
from akci.graphs.marks import ARROW, CIRCLE, KINDS, TAIL, edge_list

INK = "#2b3440"
PLAIN_WIDTH, THINNEST, THICKEST = 1.1, 0.5, 2.8

MEANINGS = {
    "-->": "causes",
    "---": "linked, direction unknown",
    "o->": "causes, or hidden common cause",
    "<->": "hidden common cause",
    "o-o": "linked, either end unknown",
    "--o": "causes, or linked by selection of rows",
}

# Okabe and Ito's colours. Each also has its own dashes, so that it survives grey print.
_LOOKS: dict[str, tuple[str, tuple[float, ...] | None]] = {
    "same": (INK, None),
    "extra": ("#d55e00", (6, 2)),
    "missing": ("#0072b2", (1.3, 2)),
    "reversed": ("#cc79a7", (6, 1.5, 1.3, 1.5)),
    "other marks": ("#009e73", (3, 1.5)),
    "not in every graph": ("#d55e00", (6, 2)),
}

Ends = tuple[int, int]


@dataclass(frozen=True)
class Stroke:
    """One edge. `ends` holds the marks at the source and at the target."""

    source: Hashable = None
    target: Hashable = None
    ends: Ends = (TAIL, TAIL)
    width: float = PLAIN_WIDTH
    status: str = "same"

    @property
    def colour(self) -> str:
        return _LOOKS[self.status][0]

    @property
    def dashes(self) -> tuple[float, ...] | None:
        return _LOOKS[self.status][1]


Legend = list[list[tuple[Stroke, str]]]


@dataclass(frozen=True)
class WidthScale:
    """Line width in proportion to an attribute of the arcs, from 0 to `largest`."""

    attribute: str
    largest: float

    @classmethod
    def of(cls, graph: nx.DiGraph) -> "WidthScale | None":
        for attribute in ("frequency", "strength"):
            values = [_size(arc, attribute) for *_, arc in graph.edges.data()]
            if known := [value for value in values if value is not None]:
                return cls(attribute, max(1, *known))
        return None

    def width(self, arc: dict) -> float:
        value = _size(arc, self.attribute)
        if value is None:
            return PLAIN_WIDTH
        return THINNEST + (THICKEST - THINNEST) * value / self.largest

    def legend(self) -> list[tuple[Stroke, str]]:
        words = "in {:.0%} of resamples" if self.attribute == "frequency" else "strength {:.2g}"
        shares = (0.5, 1) if self.attribute == "frequency" else (0.1, 0.8)
        return [
            (Stroke(width=self.width({self.attribute: value})), words.format(value))
            for value in (share * self.largest for share in shares)
        ]


def _size(arc: dict, attribute: str) -> float | None:
    value = arc.get(attribute)
    return abs(float(value)) if isinstance(value, Real) and math.isfinite(value) else None


def strokes_of(graph: nx.DiGraph, scale: WidthScale | None = None) -> list[Stroke]:
    """A stroke for each adjacency, in the order of `edge_list`."""
    return [
        Stroke(a, b, KINDS[kind], scale.width(graph.edges[a, b]) if scale else PLAIN_WIDTH)
        for a, b, kind in edge_list(graph)
    ]


def strokes_against(graph: nx.DiGraph, reference: nx.DiGraph) -> list[Stroke]:
    """The edges of either graph, each with how `graph` differs there from `reference`.

    No search can direct every edge of a DAG. So against a DAG an edge also counts as the same if
    it is undirected where the DAG's CPDAG is, or has circles where that has no arrowhead.
    """
    if graph and reference and not set(graph) & set(reference):
        raise InputError(
            f"the graphs share no node: one has {next(iter(graph))!r} and the other "
            f"{next(iter(reference))!r}; give them the same names, as networkx.relabel_nodes does"
        )
    expected = _ends_by_pair(reference)
    is_dag = nx.is_directed_acyclic_graph(reference) and all(
        kind == "-->" for *_, kind in reference.edges(data="kind")
    )
    knowable = _ends_by_pair(cpdag_of(reference)) if is_dag else {}
    strokes = [
        replace(stroke, status=_status(stroke.ends, expected.get(pair), knowable.get(pair)))
        for stroke in strokes_of(graph)
        for pair in [(stroke.source, stroke.target)]
    ]
    found = _ends_by_pair(graph)
    return strokes + [
        replace(stroke, status="missing")
        for stroke in strokes_of(reference)
        if (stroke.source, stroke.target) not in found
    ]


def _status(found: Ends, expected: Ends | None, knowable: Ends | None) -> str:
    if expected is None:
        return "extra"
    if found == expected or knowable == tuple(TAIL if end == CIRCLE else end for end in found):
        return "same"
    if [end == ARROW for end in found] == [end != ARROW for end in expected] and found.count(
        ARROW
    ) == 1:
        return "reversed"
    return "other marks"


def strokes_among(graphs: Sequence[nx.DiGraph]) -> list[list[Stroke]]:
    """Each graph's edges, singling out those that another graph lacks or marks differently."""
    everyone = [_ends_by_pair(graph) for graph in graphs]

    def judged(stroke: Stroke) -> Stroke:
        versions = {ends.get((stroke.source, stroke.target)) for ends in everyone}
        if None in versions:
            return replace(stroke, status="not in every graph")
        return replace(stroke, status="other marks") if len(versions) > 1 else stroke

    return [[judged(stroke) for stroke in strokes_of(graph)] for graph in graphs]


def _ends_by_pair(graph: nx.DiGraph) -> dict[tuple[Hashable, Hashable], Ends]:
    ends = {(a, b): KINDS[kind] for a, b, kind in edge_list(graph)}
    return ends | {(b, a): (at_b, at_a) for (a, b), (at_a, at_b) in ends.items()}


def legend_for(strokes: Sequence[Stroke], scale: WidthScale | None, compared: bool) -> Legend:
    """Groups of sample strokes with their meanings, for only what the picture contains."""
    ends = {stroke.ends for stroke in strokes}
    statuses = {stroke.status for stroke in strokes} if compared else set()
    groups = [
        [
            (Stroke(ends=KINDS[kind]), words)
            for kind, words in MEANINGS.items()
            if KINDS[kind] in ends
        ],
        [
            (Stroke(status=status), "solid: agrees" if status == "same" else status)
            for status in _LOOKS
            if status in statuses
        ],
        scale.legend() if scale else [],
    ]
    return [group for group in groups if group]
