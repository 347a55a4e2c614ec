import numpy as np
import pandas as pd
import pytest

from akci.errors import InputError
from akci.oracle import Oracle

pytest.importorskip("pgmpy")

from pgmpy.causal_discovery import PC  # noqa: E402

from akci_adapters.pgmpy import independence_test  # noqa: E402

TRUTH = {("a", "c"), ("b", "c"), ("c", "d")}


@pytest.fixture
def table():
    """A collider and its child, with links that no linear test sees."""
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 800))
    c = np.abs(a) + np.abs(b) + 0.5 * c
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": np.tanh(c - 1.5) + 0.5 * d})


@pytest.mark.parametrize("variant", ["orig", "stable", "parallel"])
def test_pc_finds_the_graph(table, variant):
    search = PC(variant, independence_test(table), n_jobs=4, show_progress=False)
    assert set(search.fit(table).causal_graph_.edges) == TRUTH


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_older_pc_finds_the_graph(table):
    older = pytest.importorskip("pgmpy.estimators").PC(table)
    graph = older.estimate(ci_test=independence_test(table), n_jobs=1, show_progress=False)
    assert set(graph.edges) == TRUTH


def test_a_second_search_repeats_no_work(table):
    oracle = Oracle(table)
    PC(ci_test=independence_test(oracle), show_progress=False).fit(table)
    first = oracle.cache_info()
    PC(ci_test=independence_test(oracle), show_progress=False).fit(table)
    assert oracle.cache_info().misses == first.misses > 0
    assert oracle.cache_info().hits > first.hits


def test_the_level_and_the_options_reach_the_test(table):
    pvalue = Oracle(table, variant="paper", rank=50)("a", "b")
    is_independent = independence_test(table, variant="paper", rank=50)
    assert is_independent("a", "b", (), significance_level=pvalue * 0.999)
    assert not is_independent("a", "b", (), significance_level=pvalue * 1.001)


def test_options_are_never_dropped(table):
    with pytest.raises(InputError, match="rng"):
        independence_test(Oracle(table), rng=1)
    with pytest.raises(TypeError, match="rgn"):
        independence_test(table, rgn=1)
