"""What a search with a perfect test would return, given the true graph."""

import difflib
import os
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Sequence, Set
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from akci.errors import InputError
from akci.graphs.cpdag import cpdag_of
from akci.graphs.marks import as_graph
from akci.graphs.reading import edge_columns, graph_of_matrix, read_graph
from akci.names import some_names
from akci.search.discovery import discover
from akci.search.knowledge import Knowledge
from akci.tables.table import Table


def true_class(
    truth: Any,
    names: Sequence[Hashable],
    set_aside: Collection[Hashable],
    algorithm: str,
    knowledge: Knowledge | None,
) -> tuple[nx.DiGraph, list[str]]:
    """The truth's CPDAG, or for FCI its PAG, on the table's columns; and notes on how they fit."""
    graph = _rename(_as_graph(truth), names)
    notes = []
    if unmentioned := [name for name in names if name not in graph and name not in set_aside]:
        notes.append(
            f"The truth does not mention {some_names(unmentioned)}: any edge there is extra."
        )
    if lost := [name for name in set_aside if name in graph and graph.degree(name)]:
        notes.append(
            f"The true edges of {some_names(lost)} are not scored, as no search sees them."
        )
    graph.remove_nodes_from(set_aside)
    graph.add_nodes_from(names)
    hidden = [node for node in graph if node not in names]

    directed = all(kind == "-->" for *_, kind in graph.edges(data="kind"))
    if not (directed and nx.is_directed_acyclic_graph(graph)):
        notes.append("The truth is not a DAG, so its edge marks are scored as they stand.")
        return nx.DiGraph(graph.subgraph(names)), notes
    if hidden:
        notes.append(f"The table lacks {some_names(hidden)}, which the truth has: taken as hidden.")
    if algorithm != "fci" and not hidden and knowledge is None:
        return cpdag_of(graph), notes

    def d_separation(x: Hashable, y: Hashable, given: list[Hashable]) -> float:
        return float(nx.is_d_separator(graph, {x}, {y}, set(given)))

    perfect = discover(
        Table(tuple(names), np.zeros((len(names), 1)), (False,) * len(names)),
        algorithm="fci" if algorithm == "fci" else "pc",
        test=d_separation,
        knowledge=knowledge and _true_part(knowledge, graph, tuple(names)),
        progress=False,
    )
    bare = nx.DiGraph()
    bare.add_nodes_from(names)
    bare.add_edges_from((a, b, {"kind": kind}) for a, b, kind in perfect.graph.edges(data="kind"))
    return bare, notes


def _as_graph(truth: Any) -> nx.DiGraph:
    """A path, some edges, an adjacency matrix (row = cause) or a graph, as a graph."""
    if isinstance(truth, str | os.PathLike):
        return read_graph(truth)
    try:
        if isinstance(truth, pd.DataFrame):
            truth = _from_frame(truth)
        elif isinstance(truth, np.ndarray) or _is_nested_matrix(truth):
            truth = _from_frame(pd.DataFrame(truth))
        elif isinstance(truth, list | Set) or (isinstance(truth, tuple) and _are_edges(truth)):
            truth = _from_edges(truth)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the truth is neither (cause, effect) pairs nor a square matrix ({error})"
        ) from None
    return as_graph(truth)


def _is_nested_matrix(rows: Any) -> bool:
    # Two rows of two numbers could be two edges, and a row of three an edge with its kind.
    return (
        isinstance(rows, list)
        and len(rows) > 2
        and all(len(row) == len(rows) and isinstance(row[2], Real) for row in rows)
    )


def _are_edges(items: tuple[Any, ...]) -> bool:
    """Another tuple is what causal-learn's `fci` returns."""
    return all(isinstance(item, tuple | list) for item in items)


def _from_frame(frame: pd.DataFrame) -> nx.DiGraph:
    is_matrix = set(frame.index) == set(frame.columns)
    if not is_matrix and (columns := edge_columns(frame.columns)):
        used = frame.iloc[:, [j for j in columns if j is not None]]
        return _from_edges(used.itertuples(index=False))
    if not is_matrix:
        raise ValueError("its rows and columns differ")
    return graph_of_matrix(frame[frame.index].to_numpy(float), frame.index.tolist())


def _from_edges(edges: Iterable[Any]) -> nx.DiGraph:
    graph = nx.DiGraph()
    for cause, effect, *kind in edges:
        graph.add_edge(cause, effect, kind=kind[0] if kind else None)
    return graph


def _rename(graph: nx.DiGraph, names: Sequence[Hashable]) -> nx.DiGraph:
    """The graph in the table's spelling. Nodes 0, 1, ... may stand for its columns in order."""

    def loosely(name: Hashable) -> str:
        return re.sub(r"[\s._]+", " ", unicodedata.normalize("NFKC", str(name)).casefold()).strip()

    free = {loosely(name): name for name in names if name not in graph}
    strangers = [node for node in graph if node not in names]
    renamed = {node: free.pop(loosely(node)) for node in strangers if loosely(node) in free}
    strangers = [node for node in strangers if node not in renamed]
    if strangers and len(strangers) == len(graph):
        if set(map(str, graph)) != set(map(str, range(len(names)))):
            raise InputError(
                f"no node of the truth ({some_names(strangers)}) is a column of the table "
                f"({some_names(names)}); give them the same names"
            )
        return nx.relabel_nodes(graph, {node: names[int(node)] for node in graph})
    for node in strangers:
        if close := difflib.get_close_matches(loosely(node), free, n=1, cutoff=0.82):
            raise InputError(
                f"the truth has a node {node!r}, and the table a column {free[close[0]]!r}; "
                "give them the same name, or add that column to the truth"
            )
    return nx.relabel_nodes(graph, renamed)


def _true_part(knowledge: Knowledge, dag: nx.DiGraph, names: tuple[Hashable, ...]) -> Knowledge:
    """Knowledge narrows the class, but a false claim must not become part of the truth."""
    known = knowledge.resolve(names).constraints(names)
    required, forbidden = (
        [(names[i], names[j]) for i, j in np.argwhere(matrix)]
        for matrix in (known.required, known.forbidden)
    )
    return Knowledge(
        required=[pair for pair in required if dag.has_edge(*pair)],
        forbidden=[pair for pair in forbidden if not nx.has_path(dag, *pair)],
    )
