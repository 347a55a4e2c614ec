import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from akci.errors import InputError
from akci.simulation import FAMILIES, simulate


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_fixes_a_complete_table_and_its_dag(family):
    table, graph = simulate(10, 300, family=family, degree=3, rng=1)
    assert table.shape == (300, 10)
    assert table.notna().all(axis=None)
    assert list(graph) == list(table.columns)
    assert nx.is_directed_acyclic_graph(graph)
    assert [kind for *_, kind in graph.edges(data="kind")] == ["-->"] * 15
    pd.testing.assert_frame_equal(table, simulate(10, 300, family=family, degree=3, rng=1)[0])
    assert not table.equals(simulate(10, 300, family=family, degree=3, rng=2)[0])


def test_the_number_of_rows_changes_neither_graph_nor_mechanisms():
    (short, graph), (long, same) = simulate(8, 5_000), simulate(8, 20_000)
    assert nx.utils.graphs_equal(graph, same)
    np.testing.assert_allclose(short.corr(), long.corr(), atol=0.06)


def test_column_order_is_not_causal_order():
    table, graph = simulate(200, 5)
    forward = sum(table.columns.get_loc(a) < table.columns.get_loc(b) for a, b in graph.edges)
    assert 0.35 < forward / graph.number_of_edges() < 0.65


@pytest.mark.parametrize("family", FAMILIES)
def test_columns_are_dependent_when_adjacent_and_independent_when_separated(family):
    table, graph = simulate(12, 5_000, family=family, degree=1.5)
    bins = table.apply(lambda column: column if column.nunique() < 6 else pd.qcut(column, 4))
    codes = {name: pd.factorize(bins[name])[0] for name in bins}

    def pvalue(a, b):
        return stats.chi2_contingency(stats.contingency.crosstab(codes[a], codes[b]).count).pvalue

    pairs = itertools.combinations(graph, 2)
    separated = [pvalue(a, b) for a, b in pairs if nx.is_d_separator(graph, a, b, set())]
    assert min(separated) > 0.001 / len(separated)
    assert max(pvalue(a, b) for a, b in graph.edges) < 1e-4


def test_linear_regression_on_the_other_non_descendants_finds_the_parents():
    table, graph = simulate(8, 20_000, family="linear", degree=3)
    for name in graph:
        others = sorted(set(graph) - nx.descendants(graph, name) - {name})
        slopes = np.linalg.lstsq(table[others], table[name])[0]
        assert set(itertools.compress(others, abs(slopes) > 0.1)) == set(graph.pred[name])


def test_the_mixed_family_has_every_column_type():
    table, _ = simulate(6, 100, family="mixed")
    assert {dtype.name for dtype in table.dtypes} == {"float64", "bool", "int64", "category"}


@pytest.mark.parametrize(
    ("name", "value"), [("family", "cubic"), ("n_rows", 0), ("n_columns", 2.5), ("degree", -1)]
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(InputError, match=name):
        simulate(**{"n_columns": 3, "n_rows": 10, name: value})
