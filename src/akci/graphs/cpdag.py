"""Equivalence classes of DAGs: Meek's rules, the class of a DAG, and one DAG of a class."""

from collections.abc import Hashable, Sequence
from itertools import combinations

import networkx as nx
import numpy as np

from akci.errors import InputError
from akci.graphs.marks import ARROW, CIRCLE, TAIL, as_graph, from_networkx, to_networkx
from akci.graphs.orientation import Orientation, arc


def apply_meek_rules(graph: Orientation) -> None:
    """Direct every edge that the directed ones force, and leave the rest as `---`."""
    changed = True
    while changed:
        changed = False
        for a, b in graph.circles():
            if (reason := _why_directed(graph, a, b)) and graph.apply(reason, arc(a, b)):
                changed = True
    graph.marks[graph.marks == CIRCLE] = TAIL


def _why_directed(graph: Orientation, a: int, b: int) -> str | None:
    """Which of the four rules of Meek (1995) turns a --- b into a --> b, in words."""
    for c in graph.neighbours[a]:
        if graph.directed(c, a) and graph.apart(c, b):
            return f"{graph.names[a]} is no collider between {graph.names[c]} and {graph.names[b]}"
    # Rule 2, for a directed path of any length.
    if not graph.allows(arc(b, a)):
        return "the other direction would close a cycle or run against the tiers"
    beside = [c for c in graph.neighbours[a] if graph.marks[a, c] == CIRCLE]
    parents = [c for c in graph.neighbours[a] if graph.directed(c, b)]
    rule_3 = any(graph.apart(c, d) for c, d in combinations(set(beside) & set(parents), 2))
    rule_4 = any(graph.apart(c, b) and graph.directed(c, d) for c in beside for d in parents)
    return "the other direction would force a cycle or a new collider" if rule_3 or rule_4 else None


def cpdag_of(dag: nx.DiGraph) -> nx.DiGraph:
    """The CPDAG of a DAG: an edge stays directed if every equivalent DAG directs it so."""
    dag = as_graph(dag)
    if not nx.is_directed_acyclic_graph(dag) or any(k != "-->" for *_, k in dag.edges(data="kind")):
        raise InputError("only a DAG has a CPDAG: every edge must be -->, with no directed cycle")
    marks, names = from_networkx(dag)
    graph = Orientation(marks != 0, names)
    for a, middle, b in graph.unshielded_triples():
        if marks[a, middle] == marks[b, middle] == ARROW:
            graph.apply("a collider", arc(a, middle), arc(b, middle))
    apply_meek_rules(graph)
    return to_networkx(graph.marks, names)


def causal_order(marks: np.ndarray, preferred: Sequence[int]) -> tuple[list[int], bool]:
    """An order, causes first, that directs the `---` edges of an acyclic graph.

    Sinks are peeled off as by Dor and Tarsi (1992), with ties going by the `preferred` order.
    Also returns whether the order adds no collider. Where every order adds some, which a noisy
    test can bring about, each step takes the sink that adds the fewest.
    """
    around = {v: set(np.flatnonzero(marks[v]).tolist()) for v in reversed(preferred)}

    def new_colliders(v: int) -> float:
        if any(marks[v, u] == ARROW for u in around[v]):
            return np.inf
        return sum(len(around[v] - around[u]) - 1 for u in around[v] if marks[u, v] == TAIL)

    costs = {v: new_colliders(v) for v in around}
    order, exact = [], True
    while costs:
        sink = min(costs, key=costs.__getitem__)
        exact &= costs.pop(sink) == 0
        order.append(sink)
        for u in around[sink]:
            around[u].remove(sink)
        costs.update({u: new_colliders(u) for u in around[sink]})
    return order[::-1], exact


def direct_along(cpdag: nx.DiGraph, order: Sequence[Hashable]) -> nx.DiGraph:
    """The DAG in which each `---` follows `order`. Those arcs have `oriented=False`."""
    rank = {name: i for i, name in enumerate(order)}
    dag = nx.DiGraph()
    dag.add_nodes_from(cpdag)
    for a, b, attributes in cpdag.edges(data=True):
        oriented = attributes["kind"] == "-->"
        if oriented or rank[a] < rank[b]:
            dag.add_edge(a, b, **attributes | {"kind": "-->", "oriented": oriented})
    return dag
