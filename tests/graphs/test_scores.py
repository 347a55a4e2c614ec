import math

import networkx as nx
import numpy as np
import pytest
from causallearn.graph.AdjacencyConfusion import AdjacencyConfusion
from causallearn.graph.ArrowConfusion import ArrowConfusion
from causallearn.graph.GeneralGraph import GeneralGraph
from causallearn.graph.GraphNode import GraphNode
from causallearn.graph.SHD import SHD

from akci.graphs.marks import KINDS, to_networkx
from akci.graphs.scores import score

NAMES = list("abcdefgh")


def random_graph(rng):
    """One graph in both libraries' forms. Ours has its nodes in a random order."""
    marks = np.zeros((8, 8), int)
    for i, j in zip(*np.triu_indices(8, 1), strict=True):
        if rng.random() < 0.5:
            marks[i, j], marks[j, i] = rng.permutation(KINDS[rng.choice(["-->", "---", "o->"])])
    theirs = GeneralGraph([GraphNode(name) for name in NAMES])
    theirs.graph = marks.T
    order = rng.permutation(8)
    return to_networkx(marks[np.ix_(order, order)], [NAMES[k] for k in order]), theirs


@pytest.mark.parametrize("seed", range(20))
def test_scores_agree_with_causal_learn(seed):
    rng = np.random.default_rng(seed)
    (truth, their_truth), (found, their_found) = random_graph(rng), random_graph(rng)
    adjacency = AdjacencyConfusion(their_truth, their_found)
    arrows = ArrowConfusion(their_truth, their_found)
    expected = {"shd": SHD(their_truth, their_found).get_shd()}
    for what, precision, recall in [
        ("adjacency", adjacency.get_adj_precision(), adjacency.get_adj_recall()),
        ("arrowhead", arrows.get_arrows_precision(), arrows.get_arrows_recall()),
    ]:
        f1 = 2 * precision * recall / (precision + recall or 1)
        expected |= {f"{what}_precision": precision, f"{what}_recall": recall, f"{what}_f1": f1}
    assert score(found, truth) == pytest.approx(expected)


def test_an_empty_graph_has_no_precision_and_zero_f1():
    scores = score(nx.DiGraph(), nx.DiGraph([("a", "b")]))
    assert math.isnan(scores["adjacency_precision"])
    assert (scores["adjacency_recall"], scores["adjacency_f1"], scores["shd"]) == (0, 0, 1)
