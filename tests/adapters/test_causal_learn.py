import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT

from akci import InputError, Oracle, simulate
from akci_adapters.causal_learn import to_networkx

NAMES = ["rain", "sun", "crop", "price", "noise"]


@pytest.fixture(scope="module")
def data():
    rain, sun, a, b, noise = np.random.default_rng(0).normal(size=(5, 600))
    crop = rain**2 + np.tanh(2 * sun) + 0.5 * a
    return np.c_[rain, sun, crop, np.sin(crop) + 0.3 * b, noise]


def kinds(graph):
    return {(a, b): kind for a, b, kind in graph.edges(data="kind")}


def run_pc(data, alpha=0.01, **options):
    return pc(data, alpha, "akci", show_progress=False, **options)


def test_pc_finds_a_nonlinear_collider(data):
    graph = to_networkx(run_pc(data, node_names=NAMES))
    assert list(graph) == NAMES
    assert kinds(graph) == dict.fromkeys(
        [("rain", "crop"), ("sun", "crop"), ("crop", "price")], "-->"
    )


def test_fci_keeps_its_circles(data):
    graph = to_networkx(fci(data, "akci", 0.01, show_progress=False)[0], NAMES)
    assert kinds(graph) == {
        ("rain", "crop"): "o->",
        ("sun", "crop"): "o->",
        ("crop", "price"): "-->",
    }


def test_cdnod_finds_the_variable_that_changes(data):
    domain = np.arange(600)[:, None] // 200
    shifted = data + domain * [0, 0, 0, 0, 1.0]
    graph = to_networkx(
        cdnod(shifted, domain, 0.01, "akci", show_progress=False), [*NAMES, "domain"]
    )
    assert list(nx.all_neighbors(graph, "domain")) == ["noise"]


def test_a_shared_oracle_repeats_no_work(data):
    oracle = Oracle(data)
    run_pc(data, oracle=oracle)
    before = oracle.cache_info()
    run_pc(data, 0.001, oracle=oracle)
    fci(data, "akci", 0.01, show_progress=False, oracle=oracle)
    assert oracle.cache_info().misses == before.misses
    assert oracle.cache_info().hits > before.hits


def test_looking_ahead_changes_no_pvalue():
    data = simulate(8, 300, rng=1)[0].to_numpy()
    test, alone = run_pc(data).test, Oracle(data, cache_bytes=0)
    for x, y, given in [(0, 1, None), (np.int64(5), 2, (7,)), (3, 4, [6]), (6, 7, [1, 0])]:
        assert test(x, y, given) == pytest.approx(alone(x, y, given), rel=2e-3, abs=1e-12)


def test_a_result_can_be_pickled_with_its_test(data):
    result = run_pc(data)
    copy = pickle.loads(pickle.dumps(result))
    assert kinds(to_networkx(copy)) == kinds(to_networkx(result))
    assert copy.test(0, 4, [1]) == pytest.approx(result.test(0, 4, [1]), rel=1e-3)


def test_options_reach_the_oracle(data):
    coded = np.c_[data[:80, :2], np.arange(80) % 3]
    for options in ({"rng": 4, "categorical": [2]}, {"variant": "paper", "n_locations": 2}):
        assert CIT(coded, "akci", **options)(0, 1, [2]) == Oracle(coded, **options)(0, 1, [2])


def test_a_constant_column_stays_alone(data):
    graph = to_networkx(run_pc(np.c_[data, np.ones(600)]))
    assert graph.degree["X6"] == 0


def test_too_few_shared_rows_keep_the_edge_and_say_so(data):
    gappy = data[:, [0, 4]].copy()
    gappy[:300, 0] = gappy[305:, 1] = np.nan
    with pytest.warns(UserWarning, match="too few rows"):
        assert to_networkx(run_pc(gappy)).has_edge("X1", "X2")


def test_what_could_be_silently_wrong_is_refused(data, tmp_path):
    with pytest.raises(TypeError, match="n_locatoins"):
        run_pc(data, n_locatoins=3)
    with pytest.raises(TypeError, match="rng cannot"):
        run_pc(data, oracle=Oracle(data), rng=1)
    with pytest.raises(InputError, match="cache_path"):
        run_pc(data, cache_path=str(tmp_path / "cache.json"))
    with pytest.raises(InputError, match="mvpc"):
        run_pc(data, mvpc=True)
    with pytest.raises(InputError, match="shape"):
        run_pc(data, oracle=Oracle(data[1:]))
    edited = data.copy()
    edited[300, 2] += 1
    with pytest.raises(InputError, match="other values for column 2"):
        run_pc(data, oracle=Oracle(edited))


def test_a_copy_of_a_column_is_reported(data):
    with pytest.warns(UserWarning, match="column 5 is a transformed copy of column 1") as caught:
        run_pc(np.c_[data, np.exp(data[:, 1])])
    assert len(caught) == 1


def test_an_oracle_with_an_ordered_category_serves_its_own_array(data):
    frame = pd.DataFrame(data, columns=NAMES)
    frame["sun"] = pd.qcut(frame["sun"], 3, labels=["low", "middle", "high"])
    oracle = Oracle(frame)
    assert CIT(frame.to_numpy(), "akci", oracle=oracle)(0, 1, [2]) == oracle("rain", "sun", "crop")
