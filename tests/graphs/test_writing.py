import csv
import io

import networkx as nx
import pydot
import pytest

from akci.errors import InputError
from akci.graphs.marks import KINDS, as_graph, edge_list
from akci.graphs.reading import read_graph
from akci.graphs.writing import WRITERS

NAMES = ["<script>&amp;", 'say "hi"', "a;b, c", "温度", "x --> y", "node", "back\\"]


def graph_on(names):
    """A path with one edge of each kind."""
    edges = zip(names, names[1:], KINDS, strict=False)
    return as_graph(nx.DiGraph([(a, b, {"kind": kind, "pvalue": 0.01}) for a, b, kind in edges]))


@pytest.mark.parametrize("format", ["graphml", "csv", "tetrad"])
def test_names_and_kinds_are_read_back(tmp_path, format):
    path = tmp_path / f"graph.{format}"
    path.write_bytes(WRITERS[format](graph_on(NAMES)).encode())
    assert edge_list(read_graph(path)) == edge_list(graph_on(NAMES))


@pytest.mark.filterwarnings("ignore:::pydot.dot_parser")
def test_dot_parses_with_every_node_and_edge_end():
    [parsed] = pydot.graph_from_dot_data(WRITERS["dot"](graph_on(NAMES)))
    names = [node.get_name()[1:-1] for node in parsed.get_nodes()]
    assert [name.replace('\\"', '"').replace("\\\\", "\\") for name in names] == NAMES
    ends = {
        e.get("kind")[1:-1]: (e.get("arrowtail"), e.get("arrowhead")) for e in parsed.get_edges()
    }
    assert ends["o->"] == ("odot", "normal")
    assert len(set(ends.values())) == len(KINDS)


def test_dagitty_names_the_type_of_graph():
    assert WRITERS["dagitty"](graph_on(["a b", 'c"', "d"])) == (
        'pag {\n  "a b"\n  "c\\""\n  "d"\n  "a b" -> "c\\""\n  "c\\"" @-> "d"\n}\n'
    )
    assert WRITERS["dagitty"](as_graph(nx.path_graph(2))).startswith("pdag {")


def test_a_spreadsheet_gets_no_formula():
    rows = list(csv.reader(io.StringIO(WRITERS["csv"](graph_on(["=1+1", "@a"])))))
    assert rows[1] == ["'=1+1", "'@a", "-->", "0.01", ""]


@pytest.mark.parametrize("format", WRITERS)
def test_names_that_a_format_would_damage_are_refused(format):
    with pytest.raises(InputError, match="same name"):
        WRITERS[format](graph_on([1, "1"]))
    with pytest.raises(InputError, match="cannot hold"):
        WRITERS[format](graph_on(["a\0", "b"]))


def test_names_like_formulas_come_back_from_a_csv(tmp_path):
    names = [" =a", "-b"]
    (path := tmp_path / "graph.csv").write_text(WRITERS["csv"](graph_on(names)), newline="")
    assert list(read_graph(path).edges) == [tuple(names)]
