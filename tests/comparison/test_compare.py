import os
import time
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from causallearn.utils import cit

from akci.comparison import compare, compare_simulated
from akci.errors import InputError
from akci.graphs.marks import edge_list
from akci.oracle import Oracle
from akci.search.discovery import discover
from akci.search.knowledge import Knowledge
from akci.simulation import simulate

FRAME, DAG = simulate(6, 200, family="linear", rng=1)
# a --> c <-- b, c --> d --> e
SMALL = nx.DiGraph(["ac", "bc", "cd", "de"])
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=list("abcde"))


def d_separation(dag):
    return lambda x, y, given: float(nx.is_d_separator(dag, {x}, {y}, set(given)))


def here(table, tests, truth=None, **settings):
    return compare(table, tests, truth, time_limit=None, **settings)


def always_dependent(x, y, given):
    return 0.0


def test_a_test_that_fails_gets_a_row_and_the_others_finish():
    tests = {
        "raises": lambda x, y, given: 1 / 0,
        "dies": lambda x, y, given: os._exit(1),
        "lambda": d_separation(SMALL),
        "module": always_dependent,
        "oracle": Oracle(NOISE),
    }
    comparison = compare(NOISE, tests, SMALL)
    rows = comparison.table.set_index("test")
    assert "ZeroDivisionError" in rows.status["raises"]
    assert "crashed" in rows.status["dies"]
    assert list(comparison.results) == ["lambda", "module", "oracle"]
    assert rows.edges[["lambda", "module"]].tolist() == [4, 10]
    assert rows.shd[:2].isna().all()
    assert "dies failed" in comparison.summary()


def test_kci_on_a_long_table_is_stopped_before_it_fills_the_memory():
    long, _ = simulate(3, 10_000)
    status = compare(long, ["kci"], time_limit=None, memory_limit=0.6).table.status[0]
    assert "memory limit" in status


def test_peers_repeat_and_leave_the_global_generator_alone():
    before = np.random.get_state()  # noqa: NPY002
    first, second = (here(FRAME.iloc[:, :4], ["rcit"]).results["rcit"] for _ in range(2))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    assert len(first.edges) and first.edges.equals(second.edges)


@pytest.mark.parametrize(
    ("test", "algorithm"), [("akci", "pc"), ("fisherz", "fci"), ("fisherz", "pc-refined")]
)
def test_a_sweep_gives_the_graphs_of_separate_searches(test, algorithm):
    table, _ = simulate(8, 200, degree=4)
    comparison = here(table, [test], alpha=[0.3, 1e-6, 0.01], algorithm=algorithm)
    assert comparison.table.alpha.tolist() == [1e-6, 0.01, 0.3]
    for alpha, graph in zip(comparison.table.alpha, comparison.graphs.values(), strict=True):
        alone = discover(table, test=test, alpha=alpha, algorithm=algorithm)
        assert edge_list(graph) == edge_list(alone.graph)


@pytest.mark.parametrize("by_name", [False, True])
def test_a_sweep_asks_no_question_twice(monkeypatch, by_name):
    asked, fisherz = Counter(), cit.CIT(FRAME.to_numpy(), "fisherz")

    def counting(x, y, given):
        asked[frozenset([x, y]), frozenset(given)] += 1
        return fisherz(x, y, given)

    monkeypatch.setitem(cit._custom_ci_tests, "counting", lambda data: counting)
    test = "counting" if by_name else counting
    questions = here(FRAME.to_numpy(), test, alpha=[0.001, 0.01, 0.05]).table.questions
    assert set(asked.values()) == {1}
    assert len(asked) < 0.5 * questions.sum()


@pytest.mark.parametrize(
    "truth",
    [
        SMALL,
        list(SMALL.edges),
        nx.to_pandas_edgelist(SMALL),
        nx.to_pandas_adjacency(SMALL),
        nx.to_numpy_array(SMALL, nodelist=list("abcde")),
        nx.relabel_nodes(SMALL, str.upper),
    ],
)
def test_scores_and_disagreements_for_each_form_of_truth(truth):
    other = nx.DiGraph(["ac", "cb", "de"])  # its class is a --- c --- b, d --- e
    other.add_nodes_from("abcde")
    comparison = here(NOISE, {"right": d_separation(SMALL), "other": d_separation(other)}, truth)
    scores = comparison.table[["shd", "adjacency_precision", "adjacency_recall", "arrowhead_f1"]]
    assert scores.to_numpy().tolist() == [[0, 1, 1, 1], [4, 1, 0.75, 0]]
    assert comparison.disagreements.to_numpy().tolist()[1:3] == [
        ["b", "c", "-->", "---", "-->"],
        ["c", "d", "-->", "", "-->"],
    ]


@pytest.mark.parametrize("algorithm", ["pc", "fci"])
@pytest.mark.parametrize("hidden", [[], ["x0"]])
def test_a_perfect_test_scores_perfectly(algorithm, hidden):
    comparison = here(FRAME.drop(columns=hidden), d_separation(DAG), DAG, algorithm=algorithm)
    assert comparison.table.shd[0] == 0
    assert any("hidden" in note for note in comparison.notes) == bool(hidden)


def test_true_knowledge_narrows_the_class_and_false_knowledge_is_an_error():
    chain = nx.DiGraph(["ab", "bc"])
    for tiers, shd in [([["a"], ["b"]], 0), ([["c"], ["b"]], 2)]:
        settings = {"knowledge": Knowledge(tiers)}
        assert here(NOISE[list("abc")], d_separation(chain), chain, **settings).table.shd[0] == shd


def test_selection_bias_reaches_the_searches():
    # Only a selection of the rows gives a cycle of four with no collider.
    def ring(x, y, given):
        return float({x, y} in ({"a", "c"}, {"b", "d"}) and len(given) == 2)

    comparison = here(NOISE[list("abcd")], ring, algorithm="fci", selection_bias=True)
    assert {kind for *_, kind in comparison.graphs["ring"].edges(data="kind")} == {"---"}


def test_a_result_can_be_checked_against_its_table():
    assert not here(FRAME, {"empty": lambda x, y, given: 1.0}).results["empty"].markov_check()


def test_the_edges_of_a_constant_column_are_not_held_against_a_test():
    comparison = here(NOISE.assign(e=1.0), d_separation(SMALL), SMALL)
    assert comparison.table.shd[0] == 0
    assert "'e' are not scored" in comparison.notes[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tests": ["fisher"]}, "no test 'fisher'"),
        ({"tests": []}, "at least one test"),
        ({"alpha": [0.05, 5]}, "alpha"),
        ({"algorithm": "ges"}, "no algorithm"),
        ({"selection_bias": True}, "only FCI"),
        ({"time_limit": 0}, "time limit"),
        ({"knowledge": Knowledge([["nobody"]])}, "nobody"),
        ({"truth": [("p", "q")]}, "no node of the truth"),
        ({"truth": [("x1", "weigth")]}, "'weigth'.*'weight'"),
        ({"truth": np.zeros((2, 3))}, "square"),
    ],
)
def test_bad_settings_are_refused_before_any_search(settings, message):
    with pytest.raises(InputError, match=message):
        compare(FRAME.rename(columns={"x2": "weight"}), **settings)


def test_simulations_average_each_family_with_standard_errors():
    study = compare_simulated(
        ["fisherz"], ["linear", "additive"], n_graphs=3, n_columns=5, n_rows=200, time_limit=None
    )
    runs = study.runs[study.runs.family == "additive"]
    row = study.table.set_index("family").loc["additive"]
    assert (row.finished, row.shd) == (3, pytest.approx(np.mean(runs.shd)))
    assert row.shd_se == pytest.approx(np.std(runs.shd, ddof=1) / np.sqrt(3))
    frame, dag = simulate(5, 200, rng=runs.seed.iloc[0])
    assert here(frame, "fisherz", dag).table.shd[0] == runs.shd.iloc[0]
    assert study.plot_scores().axes[0].containers[0].has_yerr


def test_a_registered_test_reaches_the_worker_and_skips_the_rest_once_too_slow(
    monkeypatch, tmp_path
):
    class Slow(cit.CIT_Base):
        def __call__(self, x, y, given):
            (tmp_path / "pid").write_text(str(os.getpid()))
            time.sleep(600)

    monkeypatch.setitem(cit._custom_ci_tests, "slow", Slow)
    study = compare_simulated(["slow"], ["linear"], n_graphs=2, n_rows=50, time_limit=2)
    assert "time limit of 2 s" in study.runs.status[0]
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert [status.split()[0] for status in study.runs.status] == ["timed", "skipped,"]
    assert study.table.finished[0] == 0


SMALL_MATRIX = nx.to_numpy_array(SMALL, list("abcde"))


@pytest.mark.parametrize(
    "truth",
    [
        SMALL.edges,
        tuple(SMALL.edges),
        SMALL_MATRIX.tolist(),
        SMALL_MATRIX.T - SMALL_MATRIX,
        pd.DataFrame(list(SMALL.reverse().edges), columns=["Effect", "Cause"]),
    ],
    ids=["edge view", "tuple", "nested lists", "causal-learn's marks", "named columns"],
)
def test_other_forms_of_the_truth_are_the_same_graph(truth):
    assert edge_list(here(NOISE, [always_dependent], truth).truth) == edge_list(SMALL)


def test_the_same_twin_of_an_array_stays_in_any_column_order():
    table = np.c_[np.exp(NOISE["a"]), NOISE[["a", "b"]]]
    (first,), (swapped,) = (
        here(table[:, order], ["fisherz"]).results["fisherz"].set_aside
        for order in ([0, 1, 2], [1, 0, 2])
    )
    assert {first, swapped} == {0, 1}
