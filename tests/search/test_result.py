import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from akci.errors import InputError
from akci.graphs.cpdag import cpdag_of
from akci.search.discovery import discover
from akci.search.knowledge import Knowledge
from akci.search.result import load
from damage import damage
from reference.graphs import perfect_test, random_dag
from reference.searches import arcs, linear_data, search, with_errors

DAG = nx.DiGraph([("age", "dose"), ("dose", "温度"), ("<b>", "温度"), ("温度", 7)])
VERSION_1 = Path(__file__).with_name("result_v1.json")


@pytest.fixture(scope="module")
def result():
    table = linear_data(DAG, 600, np.random.default_rng(0)).assign(site=1)
    return discover(table, test="fisherz", alpha=0.01, knowledge=Knowledge([], [("温度", 7)]))


def test_an_edge_has_the_largest_pvalue_that_was_found():
    pvalues = {(): 1e-9, ("c",): 0.02}
    found = search("abc", lambda x, y, z: pvalues[tuple(z)] if {x, y} == {"a", "b"} else 0.0)
    assert list(found.edges.columns) == ["source", "target", "kind", "pvalue", "strength"]
    assert list(found.edges["pvalue"]) == [0.02, 0, 0]
    assert found.evidence("b", "a").given == ("c",)


def test_explain_gives_the_reason_for_each_kind_of_pair(result):
    pvalue = result.evidence("age", "温度").pvalue
    assert f"separated given {{dose}}: p = {pvalue:.3g}" in result.explain("age", "温度")
    assert result.explain("温度", "dose").startswith("dose --> 温度.")
    assert "collider" in result.explain("温度", "dose")
    assert "not tested" in result.explain(7, "温度")
    assert "constant" in result.explain("age", "site")
    assert "dose --> 温度" in result.summary()
    with pytest.raises(InputError, match="nearest name is 'dose'"):
        result.explain("age", "doze")


def test_to_dag_is_a_member_of_the_class():
    rng = np.random.default_rng(0)
    for _ in range(50):
        dag = random_dag(rng, 8, 11)
        found = search(dag, perfect_test(dag))
        member = found.to_dag()
        assert arcs(cpdag_of(member)) == arcs(found.graph)
        assert all(o == (arcs(found.graph)[a, b] == "-->") for a, b, o in member.edges("oriented"))
    with pytest.raises(InputError, match="needs a CPDAG"):
        search(dag, perfect_test(dag), algorithm="fci").to_dag()


def test_the_stronger_of_two_clashing_colliders_wins():
    def test(x, y, given):
        opened = {("a", "c", "b"): 1e-3, ("b", "d", "c"): 1e-9}
        if abs(ord(x) - ord(y)) == 1:
            return 0.0
        return opened.get((*sorted([x, y]), *given), 0.5)

    found = search("abcd", test)
    assert arcs(found.graph)["b", "c"] == arcs(found.graph)["d", "c"] == "-->"
    assert len(found.conflicts) == 1
    assert "c --> b" in found.conflicts[0]


@pytest.mark.parametrize("algorithm", ["pc", "fci"])
def test_a_saved_result_loads_unchanged(tmp_path, algorithm):
    names = [("level", 1), "é", 2, 3.5, "null", "2"]
    dag = nx.relabel_nodes(random_dag(np.random.default_rng(1), 6, 8), dict(enumerate(names)))
    test = with_errors(perfect_test(dag), 0.05)
    saved = search(names, test, algorithm=algorithm, knowledge=Knowledge([["é"], [2]]))
    saved.write(tmp_path / "result.json")
    loaded = load(tmp_path / "result.json")
    assert list(loaded.graph) == names
    pd.testing.assert_frame_equal(loaded.edges, saved.edges)
    assert (loaded.settings, loaded.versions) == (saved.settings, saved.versions)
    assert loaded.summary() == saved.summary()
    assert all(loaded.explain("é", b) == saved.explain("é", b) for b in names if b != "é")


def test_a_file_of_version_1_still_opens(result):
    loaded = load(VERSION_1)
    assert arcs(loaded.graph) == arcs(result.graph) == arcs(cpdag_of(DAG))
    assert loaded.evidence("age", "温度").given == ("dose",)
    assert len(loaded.to_dag().edges) == 4
    assert loaded.markov_check(linear_data(DAG, 300, np.random.default_rng(1))).n_tests == 6
    with pytest.raises(InputError, match="holds no data"):
        loaded.markov_check()


def test_a_file_from_a_later_release_asks_for_an_upgrade(tmp_path):
    path = tmp_path / "result.json"
    path.write_text(json.dumps(json.loads(VERSION_1.read_bytes()) | {"version": 2}))
    with pytest.raises(InputError, match="upgrade akci"):
        load(path)


def test_a_damaged_file_is_an_input_error_or_a_working_result(tmp_path):
    content = json.loads(VERSION_1.read_bytes())
    swapped = [
        json.dumps(content | {key: value}).encode()
        for key in content
        for value in (None, 3, "x", [], [[0]], [[0, 99, "-->"]], {})
    ]
    refused = 0
    for copy in [*damage(VERSION_1.read_bytes(), 100), *swapped]:
        (tmp_path / "result.json").write_bytes(copy)
        try:
            loaded = load(tmp_path / "result.json")
        except InputError:
            refused += 1
        else:
            assert len(loaded.to_dag().edges) == len(loaded.edges)
            assert loaded.summary()
    assert refused > 100


def test_the_suffix_chooses_the_format(tmp_path, result):
    starts = {"graphml": "<?xml", "DOT": "digraph", "csv": "source,", "txt": "Graph Nodes:"}
    for suffix, start in starts.items():
        result.write(tmp_path / f"graph.{suffix}")
        assert (tmp_path / f"graph.{suffix}").read_text("utf-8").startswith(start)
    result.write(tmp_path / "graph.txt", format="dagitty")
    assert (tmp_path / "graph.txt").read_text("utf-8").startswith("pdag")
    with pytest.raises(InputError, match="graphml"):
        result.write(tmp_path / "graph.doc")
