"""How far one graph is from another."""

import networkx as nx
import numpy as np

from akci.graphs.marks import ARROW, from_networkx

SCORES = (
    *(
        f"{what}_{how}"
        for what in ("adjacency", "arrowhead")
        for how in ("precision", "recall", "f1")
    ),
    "shd",
)


def score(graph: nx.DiGraph, truth: nx.DiGraph) -> dict[str, float]:
    """Precision, recall and F1 of adjacencies and of arrowheads, and `shd`.

    `truth` is taken as it stands, so pass its equivalence class to be fair to a search. `shd`, the
    structural Hamming distance, counts the pairs whose edge is missing, extra or otherwise marked.
    A ratio with nothing to count, such as the precision of an empty graph, is NaN.
    """
    nodes = list(dict.fromkeys([*truth, *graph]))
    found, true = _marks_on(graph, nodes), _marks_on(truth, nodes)
    wrong = found != true
    return {
        **_retrieval("adjacency", found != 0, true != 0),
        **_retrieval("arrowhead", found == ARROW, true == ARROW),
        "shd": int(np.count_nonzero(wrong | wrong.T)) // 2,
    }


def _marks_on(graph: nx.DiGraph, nodes: list) -> np.ndarray:
    aligned = nx.DiGraph()
    aligned.add_nodes_from(nodes)
    aligned.add_edges_from(graph.edges(data=True))
    return from_networkx(aligned)[0]


def _retrieval(what: str, found: np.ndarray, true: np.ndarray) -> dict[str, float]:
    hits, n_found, n_true = (int(np.count_nonzero(a)) for a in (found & true, found, true))
    totals = {"precision": n_found, "recall": n_true, "f1": (n_found + n_true) / 2}
    return {f"{what}_{name}": hits / total if total else np.nan for name, total in totals.items()}
