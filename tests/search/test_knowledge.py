import json

import networkx as nx
import numpy as np
import pytest

from akci.errors import InputError
from akci.search.discovery import ALGORITHMS
from akci.search.knowledge import Knowledge
from reference.graphs import perfect_test, random_dag
from reference.searches import Recorder, arcs, search, with_errors

TETRAD = """/knowledge
// who came first
addtemporal

2  dose "blood pressure"
1*  age sex
3

forbiddirect
dose age

requiredirect
age dose"""
EXPECTED = Knowledge(
    tiers=[["age", "sex"], ["dose", "blood pressure"], []],
    required=[("age", "dose")],
    forbidden=[("dose", "age"), ("age", "sex"), ("sex", "age")],
)


def read(tmp_path, content, name="knowledge.txt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Knowledge.read(tmp_path / name)


def test_every_format_gives_the_same_knowledge(tmp_path):
    fields = {key: json.dumps(value) for key, value in vars(EXPECTED).items()}
    toml = "\n".join(f"{key} = {value}" for key, value in fields.items())
    assert read(tmp_path, TETRAD) == EXPECTED
    assert read(tmp_path, "\ufeff" + TETRAD.replace("\n", " \r\n")) == EXPECTED
    assert read(tmp_path, toml, "k.toml") == EXPECTED
    assert read(tmp_path, json.dumps(vars(EXPECTED)), "k.JSON") == EXPECTED


def test_tetrads_commas_groups_and_next_tier_flag(tmp_path):
    text = '/knowledge comma\naddtemporal\n1- a b, "c,d"\n2 e\n3 f\nrequiredgroup\na b\ne, g\n'
    assert read(tmp_path, text) == Knowledge(
        tiers=[["a b", "c,d"], ["e"], ["f"]],
        required=[("a b", "e"), ("a b", "g")],
        forbidden=[("a b", "f"), ("c,d", "f")],
    )


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "k.txt", "none of Tetrad's sections"),
        ("a --> b", "k.txt", "line 1"),
        ("addtemporal\nage sex", "k.txt", "line 2: expected a tier's number"),
        ("forbiddirect\na b c", "k.txt", "line 2: expected a cause and an effect"),
        ("forbiddengroup\na b", "k.txt", "line of effects"),
        (TETRAD.encode("utf-16"), "k.txt", "UTF-8"),
        ('{"tier": []}', "k.json", "unknown key 'tier'"),
        ('{"tiers": ["age", "sex"]}', "k.json", "must look like"),
        ("tiers = [", "k.toml", "not valid TOML"),
    ],
)
def test_a_bad_file_is_an_error_that_names_it(tmp_path, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tiers": [["a"], ["a"]]}, "two tiers"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "both required and forbidden"),
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle"),
        ({"tiers": [["a"], ["b"]], "required": [("b", "c"), ("c", "a")]}, "earlier tier"),
        ({"required": ("a", "b")}, "must look like"),
        ({"required": [{"a", "b"}]}, "must look like"),
        ({"required": [("a", None)]}, "must look like"),
        ({"forbidden": [("a", "a")]}, "must look like"),
    ],
)
def test_contradictions_and_wrong_shapes_are_errors(fields, message):
    with pytest.raises(InputError, match=message):
        Knowledge(**fields)


def test_names_resolve_when_unambiguous():
    columns = ("month", "blood pressure", 3, "x1", "x2", "Rain", "RAIN")
    knowledge = Knowledge(tiers=[["Month", "blood.pressure"], ["3", "x*", "RAIN"]])
    assert knowledge.resolve(columns).tiers == (
        ("month", "blood pressure"),
        (3, "x1", "x2", "RAIN"),
    )
    with pytest.raises(InputError, match="'rain'"):
        Knowledge(tiers=[["rain"]]).resolve(columns)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_false_knowledge_is_enforced_against_a_noisy_test(algorithm):
    rng = np.random.default_rng(0)
    for seed in range(25):
        dag = random_dag(rng, 8, 14)
        early, late, (u, w) = np.split(rng.permutation(8), [3, 6])
        required = [(early[0], u), (u, late[0])]
        pairs = [tuple(rng.choice(8, 2, replace=False)) for _ in range(14)]
        forbidden = [pair for pair in pairs if pair not in required]
        knowledge = Knowledge([early, late], required, forbidden)
        test = with_errors(perfect_test(dag), 0.02, seed)
        kinds = arcs(search(dag, test, algorithm=algorithm, knowledge=knowledge).graph)
        assert all(kinds[edge] == "-->" for edge in required)
        assert all(kinds.get(edge, "<->") == "<->" for edge in forbidden)
        directed = nx.empty_graph(8, nx.DiGraph)
        directed.add_edges_from(edge for edge in kinds if kinds[edge] == "-->")
        assert nx.is_directed_acyclic_graph(directed)
        assert not any(nx.has_path(directed, b, a) for a in early for b in late)


@pytest.mark.parametrize("algorithm", ["pc", "fci"])
def test_tiers_save_the_questions_that_condition_on_later_columns(algorithm):
    dag = random_dag(np.random.default_rng(1), 12, 18)
    tiers = np.reshape(list(nx.topological_sort(dag)), (4, 3))
    tier_of = {node: number for number, tier in enumerate(tiers) for node in tier}
    test = Recorder(perfect_test(dag))
    informed = search(dag, test, algorithm=algorithm, knowledge=Knowledge(tiers))
    assert informed.n_questions < search(dag, test.test, algorithm=algorithm).n_questions
    assert all(tier_of[z] <= max(map(tier_of.get, pair)) for pair, zs in test.asked for z in zs)
    assert nx.utils.edges_equal(informed.graph.to_undirected().edges, dag.to_undirected().edges)


def test_fci_draws_no_false_mark_when_pairs_with_no_direct_edge_are_kept_apart():
    inseparable = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        dag = random_dag(rng, 7, 9)
        bans = nx.complement(nx.Graph(dag.subgraph(range(5)))).to_directed().edges
        found = search(
            range(5), perfect_test(dag), algorithm="fci", knowledge=Knowledge(forbidden=bans)
        )
        inseparable += any("No set separates" in note for note in found.notes)
        for (a, b), kind in arcs(found.graph).items():
            assert not (kind.endswith(">") and nx.has_path(dag, b, a))
            assert kind != "-->" or nx.has_path(dag, a, b)
    assert inseparable >= 20
