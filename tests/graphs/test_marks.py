import networkx as nx
import numpy as np
import pytest

from akci.errors import InputError
from akci.graphs.cpdag import cpdag_of
from akci.graphs.marks import KINDS, as_graph, edge_list, from_networkx, to_networkx


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_survives_the_round_trip(kind):
    graph = as_graph(nx.DiGraph([("b", "a", {"kind": kind, "strength": 0.5})]))
    symmetric = kind in ("---", "o-o", "<->")
    assert set(graph.edges) == {("b", "a"), *[("a", "b")] * symmetric}
    assert graph["b"]["a"]["strength"] == 0.5
    assert edge_list(to_networkx(*from_networkx(graph))) == [
        ("a", "b", kind) if symmetric else ("b", "a", kind)
    ]


def test_plain_arcs_get_kinds_and_a_fixed_order():
    graph = nx.DiGraph([("z", 10), (10, "z"), (2, "z")])
    assert edge_list(graph) == [(2, "z", "-->"), (10, "z", "---")]


def test_causal_learns_results_keep_their_direction():
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    x, y, noise = np.random.default_rng(0).normal(size=(3, 500))
    data, names = np.c_[x, y, x + y + noise], ["x", "y", "sum"]
    for found, kind in (
        (pc(data, 0.01, node_names=names, show_progress=False), "-->"),
        (fci(data, alpha=0.01, node_names=names, show_progress=False), "o->"),
    ):
        assert edge_list(as_graph(found)) == [("x", "sum", kind), ("y", "sum", kind)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a --> b", "not a graph"),
        (nx.DiGraph([(1, 1)]), "itself"),
        (nx.DiGraph([(1, 2, {"kind": "=>"})]), "kind '=>'"),
        (nx.DiGraph([(1, 2, {"kind": "-->"}), (2, 1, {"kind": "o->"})]), "two edges"),
        (nx.cycle_graph(3, nx.DiGraph), "only a DAG"),
    ],
)
def test_what_is_not_a_dag_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        cpdag_of(source)
