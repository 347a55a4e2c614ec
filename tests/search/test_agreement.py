from itertools import permutations

import networkx as nx
import numpy as np

from akci.graphs.orientation import Orientation, arc
from akci.search.agreement import agreeing_colliders
from reference.graphs import perfect_test, random_dag
from reference.searches import arcs, search


def colliders_along(order, triples):
    rank = np.argsort(order)
    return {(a, c, b) for a, c, b in triples if rank[c] > max(rank[a], rank[b])}


def test_the_colliders_are_those_of_a_dag_and_nearly_always_of_the_best():
    rng = np.random.default_rng(0)
    best_found = 0
    for _ in range(100):
        dag = random_dag(rng, 6, 7)
        graph = Orientation(nx.to_numpy_array(dag.to_undirected(), range(6)) != 0, range(6))
        evidence = {t: int(rng.integers(-400, 400)) for t in graph.unshielded_triples()}
        start = rng.permutation(6).tolist()
        found = frozenset(agreeing_colliders(graph, evidence, start))
        possible = {frozenset(colliders_along(o, evidence)) for o in permutations(range(6))}
        totals = {colliders: sum(map(evidence.get, colliders)) for colliders in possible}
        assert totals[found] >= totals[frozenset(colliders_along(start, evidence))]
        best_found += totals[found] == max(totals.values())
    assert best_found >= 85


def test_a_settled_edge_is_never_turned():
    graph = Orientation(nx.to_numpy_array(nx.path_graph(3)) != 0, "abc")
    assert agreeing_colliders(graph, {(0, 1, 2): 500}, [0, 1, 2]) == {(0, 1, 2)}
    graph.apply("known", arc(1, 2))
    assert not agreeing_colliders(graph, {(0, 1, 2): 500}, [0, 1, 2])


def test_a_weak_chain_is_outvoted_by_the_collider_before_it():
    """e and f look independent with or without d, but arrows from them would collide with c's."""
    dag = nx.DiGraph(["ac", "bc", "cd", "de", "df"])
    perfect = perfect_test(dag)

    def test(x, y, given):
        if {x, y} == {"e", "f"}:
            return 0.2 if "d" in given else 0.5
        return perfect(x, y, given)

    result = search(dag, test)
    assert arcs(result.graph) == dict.fromkeys(dag.edges, "-->")
    assert len(result.conflicts) == 1
