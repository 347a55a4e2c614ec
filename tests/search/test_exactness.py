"""With a perfect test, every search returns the truth as the references define it."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from akci.graphs.cpdag import cpdag_of
from akci.search.knowledge import Knowledge
from reference.graphs import perfect_test, random_dag, true_cpdag, true_pag, true_separators
from reference.searches import DISTANT, arcs, search


def small_dag(rng, extra_nodes=0):
    n_nodes = rng.integers(4, 8) + extra_nodes
    return random_dag(rng, n_nodes, rng.integers(n_nodes - 1, n_nodes + 4))


def hide(dag, rng, count):
    """The nodes left after hiding some that have several children."""
    ranked = sorted(dag, key=lambda node: (dag.out_degree(node) < 2, rng.random()))
    return sorted(ranked[count:])


def test_the_reference_agrees_with_networkx_on_separation():
    rng = np.random.default_rng(0)
    for _ in range(300):
        dag = small_dag(rng)
        x, y, *rest = rng.permutation(len(dag)).tolist()
        given = set(rest[: rng.integers(4)])
        assert perfect_test(dag)(x, y, given) == nx.is_d_separator(dag, x, y, given)


@pytest.mark.parametrize(("algorithm", "n_graphs"), [("pc", 1000), ("pc-refined", 150)])
def test_the_true_cpdag_is_returned_every_time(algorithm, n_graphs):
    rng = np.random.default_rng(1)
    for _ in range(n_graphs):
        dag = small_dag(rng)
        truth = true_cpdag(dag)
        assert arcs(cpdag_of(dag)) == truth
        result = search(dag, perfect_test(dag), algorithm=algorithm)
        assert arcs(result.graph) == truth, dag.edges
        assert not result.conflicts


def test_fci_returns_the_true_pag_of_1000_graphs_with_hidden_causes():
    rng = np.random.default_rng(2)
    kinds = set()
    for _ in range(1000):
        n_hidden = rng.integers(4)
        dag = small_dag(rng, n_hidden)
        observed = hide(dag, rng, n_hidden)
        result = search(observed, perfect_test(dag), algorithm="fci")
        assert arcs(result.graph) == true_pag(dag, observed), (dag.edges, observed)
        assert not result.conflicts
        kinds.update(arcs(result.graph).values())
    assert kinds == {"-->", "o->", "o-o", "<->"}


def test_fci_returns_the_true_pag_under_selection_bias():
    rng = np.random.default_rng(3)
    kinds = set()
    for _ in range(100):
        dag = small_dag(rng, 1)
        observed = hide(dag, rng, 1)
        dag.add_edges_from((node, -1) for node in rng.choice(observed, 2, replace=False).tolist())
        result = search(observed, perfect_test(dag, [-1]), algorithm="fci", selection_bias=True)
        assert arcs(result.graph) == true_pag(dag, observed, [-1]), (dag.edges, observed)
        kinds.update(arcs(result.graph).values())
    assert {"---", "--o"} <= kinds


def test_fci_finds_separating_sets_beyond_the_neighbours():
    rng = np.random.default_rng(4)
    beyond = 0
    for _ in range(40):
        dag = nx.DiGraph(DISTANT)
        dag.add_nodes_from(range(9, 12))
        for a, b in rng.integers(12, size=(rng.integers(6), 2)).tolist():
            if not nx.has_path(dag, b, a):
                dag.add_edge(a, b)
        observed = sorted(set(dag) - {7, 8})
        graph = search(observed, perfect_test(dag), algorithm="fci").graph.to_undirected()
        assert set(map(frozenset, nx.non_edges(graph))) == set(
            map(frozenset, true_separators(dag, observed))
        ), dag.edges
        beyond += search(observed, perfect_test(dag)).evidence(0, 6).adjacent > graph.has_edge(0, 6)
    assert beyond > 10


@pytest.mark.parametrize("algorithm", ["pc", "pc-refined"])
def test_true_knowledge_gives_the_most_oriented_graph(algorithm):
    rng = np.random.default_rng(5)
    for _ in range(150):
        dag = small_dag(rng)
        order = list(nx.topological_sort(dag))
        cut = rng.integers(len(order))
        required = [edge for edge in dag.edges if rng.random() < 0.1]
        absent = [(a, b) for a in dag for b in dag if a != b and not dag.has_edge(a, b)]
        forbidden = [edge for edge in absent if rng.random() < 0.2]
        tiers = [order[:cut], order[cut:]] if rng.random() < 0.3 else []
        backwards = [(b, a) for early, late in combinations(tiers, 2) for a in early for b in late]
        knowledge = Knowledge(tiers, required, forbidden)
        result = search(dag, perfect_test(dag), algorithm=algorithm, knowledge=knowledge)
        assert arcs(result.graph) == true_cpdag(dag, required, forbidden + backwards), knowledge
