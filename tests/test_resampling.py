import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from akci import resampling
from akci.errors import InputError
from akci.graphs.marks import as_graph, edge_list
from akci.oracle import Oracle
from akci.resampling import stability
from akci.search.knowledge import Knowledge

A, B, NOISE, ALONE = np.random.default_rng(0).normal(size=(4, 400))
COLLIDER = pd.DataFrame({"z": A, "b": B, "c": A + B + NOISE / 2, "alone": ALONE})


@pytest.fixture(scope="module")
def serial():
    return stability(COLLIDER, 8, n_jobs=1)


def with_graphs(monkeypatch, graphs, **settings):
    monkeypatch.setattr(resampling, "_searches", lambda *_: (as_graph(g) for g in graphs))
    return stability(COLLIDER, len(graphs), **settings)


def test_strong_edges_are_stable(serial):
    assert edge_list(serial.graph) == [("b", "c", "-->"), ("z", "c", "-->")]
    assert list(serial.graph) == list(COLLIDER)
    assert serial.graph["z"]["c"]["frequency"] == 1


def test_the_refined_search_finds_them_too(serial):
    assert edge_list(stability(COLLIDER, 3, algorithm="pc-refined").graph) == edge_list(
        serial.graph
    )


def test_each_search_sees_its_own_half_with_no_row_twice(monkeypatch):
    seen, discover = [], resampling.discover
    monkeypatch.setattr(
        resampling, "discover", lambda t, **s: seen.append(t.values[0]) or discover(t, **s)
    )
    stability(COLLIDER, 3, n_jobs=1)
    assert [len(set(values) & set(A)) for values in seen] == [200] * 3
    assert len({values.tobytes() for values in seen}) == 3


def test_the_seed_alone_decides_the_result():
    def edges(table, **settings):
        return stability(table, 4, alpha=0.5, **settings).edges

    first = edges(COLLIDER)
    assert edges(COLLIDER.iloc[:, ::-1]).equals(first)
    assert edges(COLLIDER, test=Oracle(COLLIDER)).equals(first)
    assert not edges(COLLIDER, rng=1).equals(first)


def test_processes_give_the_same_result(serial):
    assert stability(COLLIDER, 8, n_jobs=2).edges.equals(serial.edges)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_dask_cluster_gives_the_same_result(serial, threads):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": threads}
    with (
        distributed.LocalCluster(n_workers=1, **settings) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert stability(COLLIDER, 8).edges.equals(serial.edges)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert threads == 1 or sum(executed.values()) > 0  # with one, joblib runs the tasks here


def test_orientations_are_counted_from_source_to_target(monkeypatch):
    edges = [[("z", "b")], [("z", "b")], [("b", "z")], [("z", "b"), ("b", "z")], [("b", "c")]]
    result = with_graphs(monkeypatch, [nx.DiGraph(e) for e in edges])
    assert result.edges.to_dict("records")[0] == {
        "source": "z",
        "target": "b",
        "kind": "-->",
        "frequency": 0.8,
        "-->": 0.4,
        "<--": 0.2,
        "---": 0.2,
    }
    assert edge_list(result.graph) == [("z", "b", "-->")]


def test_a_vote_makes_no_cycle_and_breaks_no_tie(monkeypatch):
    ring = [("z", "b"), ("b", "c"), ("c", "z")]
    graphs = [nx.DiGraph([ring[k % 3], ring[k % 3 - 1]]) for k in range(6)]
    for k, graph in enumerate(graphs):
        graph.add_edge(*("z", "alone")[:: (-1) ** k])
    kinds = [kind for *_, kind in edge_list(with_graphs(monkeypatch, graphs).graph)]
    assert kinds[0] == "---" and sorted(kinds[1:]) == ["---", "-->", "-->"]


def test_a_counter_stays_out_of_every_subsample():
    table = COLLIDER.sort_values("c").assign(n=np.arange(400))
    result = stability(table, 3, fraction=0.3, knowledge=Knowledge([["n"], ["c"]]))
    assert "n" not in {*result.edges.source, *result.edges.target}
    assert "counter" in result.notes[0]


def test_a_column_that_is_too_short_for_a_subsample_is_named():
    table = COLLIDER.assign(short=(COLLIDER["c"] + COLLIDER["alone"]).head(22))
    assert "'short' could not be searched in 2 of the 2" in stability(table, 2).notes[-1]


def test_no_edges_at_all():
    result = stability(COLLIDER[["z", "alone"]], 2, alpha=1e-6, algorithm="fci")
    assert result.edges.empty and len(result.graph) == 2
    assert "0 of the 0" in result.summary()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_resamples": 0}, "at least 1"),
        ({"fraction": 2}, "fraction"),
        ({"fraction": 0.03}, "raise fraction"),
        ({"rng": -1}, "rng"),
        ({"threshold": 1}, "threshold"),
        ({"test": lambda x, y, given: 0.5}, "cannot see the subsamples"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        stability(COLLIDER, **settings)


def test_copies_of_the_rows_change_no_frequency(serial):
    twice = stability(pd.concat([COLLIDER] * 2), 8, n_jobs=1)
    assert twice.n_rows == serial.n_rows
    pd.testing.assert_frame_equal(twice.edges, serial.edges)


def test_an_edge_that_is_forbidden_to_a_copy_stays_out():
    knowledge = Knowledge([["c"]], forbidden=[("z", "copy"), ("copy", "z")])
    result = stability(COLLIDER.assign(copy=np.exp(COLLIDER["c"])), 2, knowledge=knowledge)
    assert [{*edge} for edge in result.graph.to_undirected().edges if "c" in edge] == [{"b", "c"}]
