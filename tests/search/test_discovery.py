"""`discover` on tables, with each kind of test."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from akci.errors import InputError, TooFewRowsError
from akci.graphs.cpdag import cpdag_of
from akci.oracle import Oracle
from akci.search.discovery import ALGORITHMS, discover
from akci.search.knowledge import Knowledge
from akci.simulation import simulate
from reference.graphs import perfect_test, random_dag
from reference.searches import Recorder, arcs, linear_data, search

DAG = nx.DiGraph(["ac", "bc", "cd"])


@pytest.fixture
def table():
    return linear_data(DAG, 400, np.random.default_rng(0))


@pytest.mark.parametrize("test", ["akci", "paper", "fisherz"])
def test_a_named_test_finds_a_collider(table, test):
    result = discover(table[["a", "b", "c"]], test=test, alpha=0.01)
    assert arcs(result.graph) == {("a", "c"): "-->", ("b", "c"): "-->"}
    assert result.settings["test"] == test
    assert result.edges["strength"].between(0, 1).all()


def test_the_strength_of_fishers_z_is_the_partial_correlation(table):
    for columns in (["a", "b"], ["c", "d"]):
        found = discover(table[columns], test="fisherz").evidence(*columns)
        assert found.strength == pytest.approx(abs(table[columns].corr().iloc[0, 1]))


@pytest.mark.parametrize(
    ("algorithm", "test"), [*((algorithm, "akci") for algorithm in ALGORITHMS), ("pc", "rcit")]
)
def test_reordering_an_arrays_columns_gives_the_same_graph(algorithm, test):
    n_columns = 9 if test == "akci" else 5
    data = simulate(n_columns, 200, degree=3, rng=1)[0].to_numpy()
    data = np.c_[data, 3 * data[:, 0] + 1]
    order = np.random.default_rng(0).permutation(n_columns + 1)
    first = discover(data, algorithm=algorithm, test=test)
    for shuffled in (order, order[::-1]):
        second = discover(data[:, shuffled], algorithm=algorithm, test=test)
        assert arcs(nx.relabel_nodes(second.graph, dict(enumerate(shuffled)))) == arcs(first.graph)
        assert second.n_questions == first.n_questions


def test_a_test_that_uses_the_global_generator_repeats_and_leaves_it_alone(table):
    def lottery(x, y, given):
        return np.random.random() ** 4  # noqa: NPY002

    np.random.seed(0)  # noqa: NPY002
    first = discover(table, test=lottery)
    assert np.random.random() == np.random.RandomState(0).random()  # noqa: NPY002
    assert discover(table, test=lottery).pairs == first.pairs
    assert discover(table, test=lottery, rng=1).pairs != first.pairs


def test_a_second_search_with_the_same_oracle_repeats_no_work(table):
    oracle = Oracle(table)
    first = discover(table, test=oracle)
    misses = oracle.cache_info().misses
    second = discover(table[["d", "c", "b", "a"]], test=oracle)
    assert oracle.cache_info().misses == misses
    assert second.oracle is oracle
    assert arcs(second.graph) == arcs(first.graph)
    with pytest.raises(InputError, match="built on other data"):
        discover(table.assign(a=table["a"] ** 2), test=oracle)


def test_useless_columns_are_named_first_and_cost_their_twin_no_edge(table):
    table = table.assign(c_in_cm=table["c"] * 2.54, site=1, id=range(400))
    heard, test = [], Recorder(perfect_test(DAG))
    result = discover(table, test=test, notify=lambda note: heard.append((note, len(test.asked))))
    assert heard == [(note, 0) for note in result.notes]
    assert set(result.set_aside) == set(nx.isolates(result.graph)) == {"c_in_cm", "site", "id"}
    assert arcs(discover(table, alpha=0.01).graph) == arcs(cpdag_of(DAG))


def test_knowledge_may_name_a_column_that_is_set_aside(table):
    table = table.assign(c_in_cm=table["c"] * 2.54, site=1)
    knowledge = Knowledge(tiers=[["site", "a"], ["c_in_cm"]], required=[("site", "d")])
    result = discover(table, alpha=0.01, knowledge=knowledge)
    assert set(result.set_aside) == {"c", "site"}
    assert set(result.to_dag().edges) >= {("a", "c_in_cm"), ("site", "d")}
    assert result.markov_check().n_tests == 3


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "placeholder", [np.zeros((50, 4)), np.eye(4), np.arange(400.0).reshape(100, 4)]
)
def test_a_function_may_be_given_a_placeholder_table(algorithm, placeholder):
    table = pd.DataFrame(placeholder, columns=list(DAG))
    assert len(discover(table, test=perfect_test(DAG), algorithm=algorithm).edges) == 3


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("test", ["akci", "fisherz"])
def test_a_table_with_nothing_to_test_has_no_edges(table, algorithm, test):
    for flat in (table[["a"]], table * 0):
        result = discover(flat, algorithm=algorithm, test=test)
        assert result.edges.empty
        assert list(result.graph) == list(flat)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_too_few_rows_never_remove_an_edge(table, algorithm):
    table.loc[:199, "a"] = table.loc[200:, "b"] = np.nan
    result = discover(table, algorithm=algorithm)
    assert result.evidence("a", "b").adjacent
    assert "too few" in result.explain("a", "b")
    assert any("too few" in note for note in result.notes)
    with pytest.raises(TooFewRowsError):
        discover(table[["c", "d"]].head(3), algorithm=algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("strays", [0, 3])
def test_a_follow_up_question_removes_no_edge_of_the_one_that_leads_to_it(algorithm, strays):
    rng = np.random.default_rng(0)
    smoker, cigarettes = rng.random(500) < 0.4, rng.poisson(12, 500)
    asked = smoker | ((~smoker).cumsum() <= strays)
    survey = {
        "smoker": smoker,
        "cigarettes": np.where(asked, cigarettes, np.nan),
        "cough": 0.3 * cigarettes * smoker + rng.normal(size=500),
    }
    result = discover(survey, algorithm=algorithm)
    assert result.evidence("smoker", "cough").adjacent
    assert any("too few" in note for note in result.notes)
    with pytest.raises(TooFewRowsError, match="'smoker' hardly varies where 'cigarettes' has"):
        Oracle(survey)("cough", "smoker", "cigarettes")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("n_present", [4, 24])
def test_a_column_that_can_hardly_be_tested_is_set_aside_and_no_hub(table, algorithm, n_present):
    table.loc[:9, ["a", "b", "c"]] = np.nan
    sparse = pd.Series(np.random.default_rng(1).normal(size=n_present))
    result = discover(table.assign(sparse=sparse), algorithm=algorithm)
    assert list(result.set_aside) == list(nx.isolates(result.graph)) == ["sparse"]
    assert "too few complete rows" in result.explain("sparse", "a")
    assert result.set_aside["sparse"] in result.notes
    assert arcs(result.graph) == arcs(discover(table, algorithm=algorithm).graph)


@pytest.mark.parametrize("answer", [np.nan, 1.5, -0.1, None, True, "0.3"])
def test_an_answer_that_is_no_pvalue_is_an_error(answer):
    with pytest.raises(InputError, match="for 'a' and 'b'"):
        search("ab", lambda x, y, given: answer)


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 5},
        {"algorithm": "ges"},
        {"test": "fisher"},
        {"test": 3},
        {"max_depth": -1},
        {"n_jobs": 0},
        {"knowledge": "knowledge.txt"},
        {"selection_bias": True},
    ],
)
def test_a_bad_setting_is_an_error_that_names_it(table, options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", ".")):
        discover(table, **options)


def test_a_search_that_would_not_finish_is_refused_early():
    test = Recorder(lambda x, y, given: 0.0)
    with pytest.raises(InputError, match="would not finish.*max_depth"):
        search(range(25), test)
    assert len(test.asked) < 10_000
    assert len(search(range(25), test, max_depth=1).edges) == 300


def test_fci_asks_little_more_than_pc_on_a_sparse_graph():
    dag = random_dag(np.random.default_rng(0), 30, 36)
    pc, fci = (search(dag, perfect_test(dag), algorithm=a).n_questions for a in ("pc", "fci"))
    assert fci < 1.5 * pc


def test_the_progress_bar_is_on_standard_error_and_only_where_wanted(table, capsys):
    discover(table)
    assert capsys.readouterr() == ("", "")
    discover(table, progress=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "questions" in printed.err


def test_an_oracles_categories_are_the_results(table):
    table["g"] = np.random.default_rng(1).integers(4, size=len(table))
    found = discover(table, test=Oracle(table, categorical=["g"]))
    assert found.settings["categorical"] == ["g"]


@pytest.mark.parametrize("mask", [[False, False, True, True], np.arange(4) > 1])
def test_a_mask_marks_the_columns_on_which_it_is_true(mask):
    codes = np.random.default_rng(0).integers(9, size=(100, 4))
    assert discover(codes, categorical=mask).settings["categorical"] == [2, 3]
    with pytest.raises(InputError, match="each of 3 columns, not 4"):
        discover(codes[:, :3], categorical=mask)


def test_an_edge_forbidden_to_a_copy_is_forbidden_to_the_column_that_stays(table):
    table["d_exp"] = np.exp(table["d"])
    knowledge = Knowledge(tiers=[["a", "b", "c"], ["d", "d_exp"]], forbidden=[("c", "d_exp")])
    found = discover(table, knowledge=knowledge)
    assert list(found.set_aside) == ["d_exp"]
    assert not found.evidence("c", "d").adjacent


def test_two_columns_that_remove_each_others_edge_get_a_note(table):
    assert not discover(table).notes
    table["c_again"] = table["c"] + 0.06 * np.random.default_rng(1).normal(size=len(table))
    found = discover(table[["c", "c_again", "d"]])
    assert not found.graph.degree("d")
    assert any(note.startswith("'d' is joined to neither") for note in found.notes)
