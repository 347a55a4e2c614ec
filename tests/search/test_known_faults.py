"""Cases on which causal-learn's own searches go wrong, and its skeleton as a cross-check.

Its wrong PAGs under a perfect test are covered by test_exactness.py.
"""

import networkx as nx
import numpy as np
import pytest

from akci.errors import InputError
from akci.graphs.marks import KINDS, as_graph, edge_list
from akci.search.discovery import ALGORITHMS, discover
from akci.search.knowledge import Knowledge
from reference.graphs import MixedGraph, perfect_test, random_dag
from reference.searches import DISTANT, Recorder, arcs, linear_data, search, with_errors

CHAIN = nx.DiGraph([(0, 1), (1, 2)])


def is_ancestral(graph):
    sign = {-1: "-", 1: ">", 2: "o"}
    marks = {}
    for (a, b), kind in arcs(graph).items():
        marks[b, a], marks[a, b] = (sign[mark] for mark in KINDS[kind])
    # In a CPDAG an arrowhead may meet a `---` edge, so those are left out.
    return MixedGraph({e: m for e, m in marks.items() if m + marks[e[::-1]] != "--"}).is_ancestral()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_noisy_test_gives_one_valid_graph_in_any_column_order(algorithm):
    rng = np.random.default_rng(0)
    conflicts = 0
    for seed in range(25):
        dag = random_dag(rng, 9, 14)
        test = with_errors(perfect_test(dag), 0.03, seed)
        result = search(dag, test, algorithm=algorithm)
        again = search(rng.permutation(9).tolist(), test, algorithm=algorithm)
        assert arcs(result.graph) == arcs(again.graph)
        assert is_ancestral(result.graph)
        if algorithm != "fci":
            assert nx.is_directed_acyclic_graph(result.to_dag())
            assert len(result.to_dag().edges) == len(result.edges)
        conflicts += len(result.conflicts)
    assert conflicts or algorithm == "pc-refined"


def test_a_forbidden_pair_makes_no_collider_out_of_a_chain():
    apart = Knowledge(forbidden=[(0, 2), (2, 0)])
    chain = search(CHAIN, perfect_test(CHAIN), knowledge=apart)
    assert edge_list(chain.graph) == [(0, 1, "---"), (1, 2, "---")]
    collider = search(CHAIN, perfect_test(nx.DiGraph([(0, 1), (2, 1)])), knowledge=apart)
    assert edge_list(collider.graph) == [(0, 1, "-->"), (2, 1, "-->")]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_required_edge_survives_a_test_that_would_remove_it(algorithm):
    knowledge = Knowledge(required=[(0, 2)])
    result = search(CHAIN, perfect_test(CHAIN), algorithm=algorithm, knowledge=knowledge)
    assert arcs(result.graph)[0, 2] == "-->"
    assert "requires" in result.explain(2, 0)


def test_knowledge_that_names_no_column_is_an_error_with_the_nearest_names():
    knowledge = Knowledge(tiers=[["agee"], ["dose"]], forbidden=[("outcom", "dose")])
    with pytest.raises(InputError, match="(?s)'agee'.*'age'.*'outcom'.*'outcome'"):
        search(["age", "dose", "outcome"], lambda x, y, given: 1.0, knowledge=knowledge)


def test_meek_rule_4_follows_from_knowledge():
    dag = nx.DiGraph(["ac", "ad", "ab", "cd", "db"])
    result = search(dag, perfect_test(dag), knowledge=Knowledge(required=[("c", "d")]))
    assert arcs(result.graph)["a", "b"] == "-->"
    assert arcs(result.graph)["a", "c"] == "---"


def test_a_tier_does_not_rule_out_a_hidden_cause():
    test = perfect_test(nx.DiGraph([(2, 0), (2, 1)]))
    result = search([0, 1], test, algorithm="fci", knowledge=Knowledge(tiers=[[0], [1]]))
    assert arcs(result.graph) == {(0, 1): "o->"}


def test_fci_assumes_no_selection_bias_unless_asked():
    dag = nx.DiGraph([(1, 0), (1, 2), (1, 3), (0, 3), (0, 4), (3, 2), (3, 4)])
    result = search(dag, perfect_test(dag), algorithm="fci")
    assert list(result.edges["kind"]) == ["o-o"] * 7


def test_fci_removes_an_edge_that_only_a_distant_set_separates():
    test = perfect_test(nx.DiGraph(DISTANT))
    found = search(range(7), test, algorithm="fci").evidence(0, 6)
    assert not found.adjacent
    assert test(0, 6, found.given) == 1
    assert search(range(7), test).evidence(0, 6).adjacent


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("max_depth", [0, 1, 2])
def test_max_depth_bounds_every_stage(algorithm, max_depth):
    dag = random_dag(np.random.default_rng(1), 11, 24)
    test = Recorder(perfect_test(dag))
    table = linear_data(dag, 100, np.random.default_rng(1)).iloc[:, 2:]
    discover(table, test=test, algorithm=algorithm, max_depth=max_depth)
    assert max(len(given) for _, given in test.asked) == max_depth


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_recorded_set_was_tested_and_separates(algorithm):
    dag = random_dag(np.random.default_rng(2), 10, 16)
    test = Recorder(with_errors(perfect_test(dag), 0.02))
    result = search(dag, test, algorithm=algorithm)
    assert len(test.asked) == len(set(test.asked))
    for a, b in nx.non_edges(result.graph.to_undirected()):
        found = result.evidence(a, b)
        assert (frozenset([a, b]), frozenset(found.given)) in test.asked
        assert found.pvalue == test.test(a, b, found.given)
        assert found.pvalue > 0.05 or algorithm == "pc-refined"


def test_the_skeleton_is_causal_learns_with_fewer_questions():
    from causallearn.search.ConstraintBased.PC import pc

    rng = np.random.default_rng(3)
    for _ in range(6):
        data = linear_data(random_dag(rng, 9, 14), 300, rng).to_numpy()
        theirs = pc(data, 0.05, "fisherz", show_progress=False, node_names=list(range(9)))
        ours = discover(data, test="fisherz")
        assert nx.utils.edges_equal(
            ours.graph.to_undirected().edges, as_graph(theirs).to_undirected().edges
        )
        assert ours.n_questions < len(theirs.test.pvalue_cache)
