"""The two forms of a graph: a matrix of edge marks inside, a networkx graph outside.

`marks[i, j]` is the mark at j's end of the edge between i and j, so i --> j is
`marks[i, j] == ARROW` and `marks[j, i] == TAIL`.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np

from akci.errors import InputError
from akci.names import name_order

# One end of an edge. The values are those of causal-learn's endpoint matrix.
NONE, TAIL, ARROW, CIRCLE = 0, -1, 1, 2

# kind -> (mark at the source, mark at the target). `--o` arises only under selection bias.
KINDS = {
    "-->": (TAIL, ARROW),
    "o->": (CIRCLE, ARROW),
    "--o": (TAIL, CIRCLE),
    "---": (TAIL, TAIL),
    "o-o": (CIRCLE, CIRCLE),
    "<->": (ARROW, ARROW),
}
_KIND_OF = {ends: kind for kind, ends in KINDS.items()}


def to_networkx(marks: np.ndarray, names: Sequence[Hashable]) -> nx.DiGraph:
    """Arcs with a `kind`: one each way for a symmetric edge, and a single arc for any other."""
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    for i, j in np.argwhere(marks).tolist():
        if kind := _KIND_OF.get((marks[j, i], marks[i, j])):
            graph.add_edge(names[i], names[j], kind=kind)
    return graph


def from_networkx(graph: nx.DiGraph) -> tuple[np.ndarray, tuple[Hashable, ...]]:
    """The marks and node names. An arc with no `kind` is `-->`, and two opposite ones `---`."""
    names = tuple(graph)
    position = {name: i for i, name in enumerate(names)}
    marks = np.zeros((len(names), len(names)), np.int8)
    for source, target, kind in graph.edges(data="kind"):
        if source == target:
            raise InputError(f"the graph joins {source!r} to itself; remove that edge")
        if kind is None:
            kind = "---" if graph.has_edge(target, source) else "-->"
        if kind not in KINDS:
            raise InputError(
                f"the edge from {source!r} to {target!r} has the kind {kind!r}; "
                f"use one of {', '.join(KINDS)}"
            )
        i, j = position[source], position[target]
        if marks[i, j] and (marks[j, i], marks[i, j]) != KINDS[kind]:
            raise InputError(
                f"the graph has two edges of different meaning between {source!r} and "
                f"{target!r}; keep one"
            )
        marks[j, i], marks[i, j] = KINDS[kind]
    return marks, names


def edge_list(graph: nx.DiGraph) -> list[tuple[Hashable, Hashable, str]]:
    """(source, target, kind) for each adjacency, sorted by name whatever the order of nodes."""
    marks, names = from_networkx(graph)
    order = sorted(range(len(names)), key=lambda i: name_order(names[i]))
    marks = marks[np.ix_(order, order)]
    return [
        (names[order[i]], names[order[j]], kind)
        for i, j in np.argwhere(marks).tolist()
        if (kind := _KIND_OF.get((marks[j, i], marks[i, j])))
        and (i < j or marks[i, j] != marks[j, i])
    ]


def as_graph(source: Any) -> nx.DiGraph:
    """A new graph with a `kind` on every arc, keeping any other attributes of the arcs.

    `source` is a networkx graph, a result that holds one as `.graph`, or what causal-learn's
    `pc`, `fci`, `cdnod` or `ges` returned.
    """
    if isinstance(source, nx.Graph):
        graph = to_networkx(*from_networkx(source))
        for a, b, attributes in nx.DiGraph(source).edges(data=True):
            if graph.has_edge(a, b):
                graph.edges[a, b].update(attributes | graph.edges[a, b])
        return graph
    if isinstance(getattr(source, "graph", None), nx.Graph):
        return as_graph(source.graph)
    if isinstance(source, tuple) and source:
        return as_graph(source[0])
    if isinstance(source, dict) and "G" in source:
        return as_graph(source["G"])
    general = getattr(source, "G", source)
    if hasattr(general, "get_node_names"):
        # causal-learn's entry [i, j] is the mark at i's end.
        return to_networkx(np.asarray(general.graph).T, general.get_node_names())
    raise InputError(
        f"a {type(source).__name__} is not a graph; pass a networkx graph, or the result of "
        "akci.discover or of one of causal-learn's searches"
    )
