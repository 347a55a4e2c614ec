"""Equivalence classes of DAGs."""

import networkx as nx
import numpy as np

from akci.errors import InputError
from akci.graphs.marks import ARROW, TAIL, as_graph, from_networkx, to_networkx


def meek_implies(marks: np.ndarray, a: int, b: int) -> bool:
    """Whether one of Meek's (1995) four rules turns a --- b into a --> b."""
    into_a, into_b = marks[:, a] == ARROW, marks[:, b] == ARROW
    apart_from_b = marks[b] == 0
    apart_from_b[b] = False
    if (into_a & apart_from_b).any() or ((marks[a] == ARROW) & into_b).any():
        return True
    beside_a = (marks[a] == TAIL) & ~into_a
    middle = np.flatnonzero(beside_a & into_b)
    if (marks[np.ix_(middle, middle)] == 0).sum() > len(middle):
        return True
    return bool((marks[np.ix_(beside_a & apart_from_b, into_b & (marks[a] != 0))] == ARROW).any())


def cpdag_of(dag: nx.DiGraph) -> nx.DiGraph:
    """The CPDAG of a DAG: an edge stays directed if every equivalent DAG directs it so."""
    dag = as_graph(dag)
    if not nx.is_directed_acyclic_graph(dag) or any(k != "-->" for *_, k in dag.edges(data="kind")):
        raise InputError("only a DAG has a CPDAG: every edge must be -->, with no directed cycle")
    directed, names = from_networkx(dag)
    marks = np.where(directed != 0, TAIL, 0).astype(np.int8)
    for child in range(len(names)):
        parents = np.flatnonzero(directed[:, child] == ARROW)
        marks[parents[(directed[np.ix_(parents, parents)] == 0).sum(1) > 1], child] = ARROW
    while implied := [
        (a, b)
        for a, b in np.argwhere((directed == ARROW) & (marks == TAIL))
        if meek_implies(marks, a, b)
    ]:
        marks[tuple(np.transpose(implied))] = ARROW
    return to_networkx(marks, names)
