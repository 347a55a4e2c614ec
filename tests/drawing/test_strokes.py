import networkx as nx
import pytest

from akci.drawing.strokes import WidthScale, strokes_against, strokes_among, strokes_of
from akci.errors import InputError
from akci.graphs.marks import as_graph


def graph(*edges):
    words = [edge.split() for edge in edges]
    return as_graph(nx.DiGraph([(a, b, {"kind": kind}) for a, kind, b in words]))


def statuses(strokes):
    return {"".join(sorted([stroke.source, stroke.target])): stroke.status for stroke in strokes}


TRUTH = graph("a --> c", "b --> c", "c --> d", "e --> a")


@pytest.mark.parametrize(
    "found",
    [
        TRUTH,
        graph("a --> c", "b --> c", "c --> d", "a --- e"),
        graph("a o-> c", "b o-> c", "c --> d", "a o-o e"),
    ],
    ids=["DAG", "CPDAG", "PAG"],
)
def test_what_no_search_could_direct_is_not_an_error(found):
    assert set(statuses(strokes_against(found, TRUTH)).values()) == {"same"}


def test_each_kind_of_difference():
    found = graph("c --> a", "b --- c", "b --> d", "e --> a")
    assert statuses(strokes_against(found, TRUTH)) == {
        "ac": "reversed",
        "bc": "other marks",
        "bd": "extra",
        "cd": "missing",
        "ae": "same",
    }


@pytest.mark.parametrize(
    ("found", "expected", "status"),
    [
        ("b o-> a", "a --> b", "reversed"),
        ("a <-> b", "a --> b", "other marks"),
        ("a --> b", "a --- b", "other marks"),
        ("a o-o b", "a <-> b", "other marks"),
    ],
)
def test_marks_against_other_marks(found, expected, status):
    assert statuses(strokes_against(graph(found), graph(expected))) == {"ab": status}


def test_graphs_with_no_name_in_common_are_refused():
    with pytest.raises(InputError, match="share no node"):
        strokes_against(graph("X1 --> X2"), TRUTH)


def test_disagreements_among_graphs():
    first, second = strokes_among(
        [graph("a --> b", "b --> c", "c --- d"), graph("a --> b", "c --> b")]
    )
    assert statuses(first) == {"ab": "same", "bc": "other marks", "cd": "not in every graph"}
    assert statuses(second) == {"ab": "same", "bc": "other marks"}


def test_width_follows_frequency_or_else_strength():
    def widths():
        return [stroke.width for stroke in strokes_of(chain, WidthScale.of(chain))]

    chain = graph("a --> b", "b --> c")
    nx.set_edge_attributes(chain, float("nan"), "strength")
    assert WidthScale.of(chain) is None
    nx.set_edge_attributes(chain, {("a", "b"): 0.2, ("b", "c"): 0.7}, "strength")
    assert widths()[0] < widths()[1]
    nx.set_edge_attributes(chain, {("a", "b"): 1.0, ("b", "c"): 0.5}, "frequency")
    assert widths()[0] > widths()[1]
