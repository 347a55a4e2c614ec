import networkx as nx
import numpy as np
import pytest

from akci.graphs.cpdag import cpdag_of
from akci.search.discovery import discover
from akci.search.order_score import Design
from akci.simulation import simulate
from reference.graphs import perfect_test, random_dag
from reference.searches import arcs, linear_data


def wrong_edges(result, dag):
    return len({*map(frozenset, result.graph.edges)} ^ {*map(frozenset, dag.edges)})


def test_an_edge_hidden_by_a_cancelling_path_is_restored_and_explained():
    rng = np.random.default_rng(0)
    u, w, x, noise_m, noise_y = rng.normal(size=(5, 1000))
    m = x + u + noise_m
    table = {"u": u, "w": w, "x": x, "m": m, "y": m - x + w + noise_y}
    assert not discover(table).evidence("x", "y").adjacent
    result = discover(table, algorithm="pc-refined")
    assert arcs(result.graph) == arcs(cpdag_of(nx.DiGraph(["xm", "um", "my", "xy", "wy"])))
    found = result.evidence("x", "y")
    assert found.pvalue == result.oracle("x", "y", found.given) < 1e-6
    assert "restored" in result.explain("x", "y")


def test_dense_graphs_lose_fewer_edges_than_with_pc():
    plain = refined = 0
    for seed in range(3):
        table, dag = simulate(10, 400, degree=4, rng=seed)
        first = discover(table)
        second = discover(table, test=first.oracle, algorithm="pc-refined")
        assert arcs(cpdag_of(second.to_dag())) == arcs(second.graph)
        plain += wrong_edges(first, dag)
        refined += wrong_edges(second, dag)
    assert refined < 0.7 * plain


def test_no_table_misleads_a_perfect_test():
    rng = np.random.default_rng(0)
    for _ in range(25):
        dag = random_dag(rng, 7, 10)
        unrelated = linear_data(random_dag(rng, 7, 10), 60, rng)
        result = discover(unrelated, test=perfect_test(dag), algorithm="pc-refined")
        assert arcs(result.graph) == arcs(cpdag_of(dag))


def test_gains_from_the_gram_matrix_equal_those_from_least_squares():
    rng = np.random.default_rng(0)
    blocks = list(rng.normal(size=(3, 3, 200)))
    target = blocks[2][0]
    target += blocks[0][0] + 0.5 * blocks[1][2]

    def likelihood(*terms):
        residual = np.linalg.lstsq(np.c_[np.ones(200), *terms], target)[1][0]
        return -100 * np.log(residual)

    design = Design(blocks)
    curve_0, curve_1 = design.gains(design.terms[2][:1], frozenset([0]), [1, 3])
    expected = likelihood(blocks[0][0], *blocks[1][1:]) - likelihood(*blocks[0])
    assert curve_1 - curve_0 == pytest.approx(expected, rel=0.02)
