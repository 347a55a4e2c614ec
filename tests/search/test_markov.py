import networkx as nx
import numpy as np
import pytest
from scipy.stats import binom

from akci.errors import TooFewRowsError
from akci.search.discovery import discover
from akci.search.knowledge import Knowledge
from reference.graphs import perfect_test, random_dag
from reference.searches import linear_data, search

DAG = nx.DiGraph(["ac", "bc", "cd", "de", "ae"])


def test_a_true_graph_fails_no_more_often_than_the_level():
    rng = np.random.default_rng(0)
    result = search(DAG, perfect_test(DAG))
    failures = sum(not result.markov_check(linear_data(DAG, 200, rng)) for _ in range(60))
    assert failures <= binom.ppf(0.999, 60, 0.05)


def test_a_deleted_edge_is_named_with_advice():
    table = linear_data(DAG, 500, np.random.default_rng(1))
    check = discover(table, knowledge=Knowledge(forbidden=[("c", "d"), ("d", "c")])).markov_check()
    assert not check.passed
    assert check.pvalue < 1e-6
    assert {"c", "d"} in [set(pair) for pair in check.violations[["x", "y"]].to_numpy()]
    assert "pc-refined" in check.advice
    assert check.advice in str(check)


def test_a_table_too_short_for_any_test_does_not_pass():
    with pytest.raises(TooFewRowsError):
        search(DAG, perfect_test(DAG)).markov_check(linear_data(DAG, 5, np.random.default_rng(0)))


def test_a_perfect_test_contradicts_nothing():
    rng = np.random.default_rng(2)
    for _ in range(20):
        dag = random_dag(rng, 8, 11)
        check = search(dag, perfect_test(dag)).markov_check()
        assert (check.passed, check.n_tests, check.advice) == (True, 28 - 11, "")


def test_pvalues_are_adjusted_by_holms_method():
    pvalues = {"ab": 0.01, "ac": 0.02, "bc": 0.3}
    result = search("abc", lambda x, y, given: pvalues["".join(sorted(x + y))], alpha=0.001)
    assert list(result.markov_check().violations["adjusted_pvalue"]) == pytest.approx([0.03, 0.04])
    assert result.markov_check(alpha=0.02).passed
