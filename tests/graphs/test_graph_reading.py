import contextlib

import networkx as nx
import pytest

from akci.errors import InputError
from akci.graphs.marks import as_graph, edge_list
from akci.graphs.reading import read_graph
from akci.graphs.writing import WRITERS
from damage import damage

EDGES = [("a", "b", "-->"), ("b", "c d", "---")]
GRAPHML = "\n".join(nx.generate_graphml(nx.DiGraph([("a", "b"), ("b", "c d"), ("c d", "b")])))
FILES = {
    "arrows.txt": "b <-- a\n\n# a remark\nb --- c d\tp=0.01\n",
    "short arrows.txt": "a->b\nb -- c d\n",
    "pairs.csv": "a,b\nb,c d\nc d,b\n",
    "spaces.txt": 'a  b\nb "c d"\n"c d" b\n',
    "kinds.csv": "\ufeffsource,target,kind,pvalue\r\na,b,-->,0.1\r\nb,c d,---,0\r\n",
    "reversed columns.csv": "Known edges\nEffect;Cause\nb;a\nb;c d\nc d;b\n",
    "matrix.csv": ",a,b,c d\nb,0,0,1\na,0,1,0\nc d,0,1,0\n",
    "blanks.tsv": "from\ta\tb\tc d\na\t\t-0,5\t\nb\t\t\t2\nc d\t\tTRUE\t\n",
    "names on top.csv": "a,b,c d\n0,1,0\n0,0,1\n0,1,0\n",
    "causal-learn marks.csv": "a,b,c d\n0,-1,0\n1,0,-1\n0,-1,0\n",
    "tetrad.txt": "Graph Nodes:\na;b;c d\n\nGraph Edges:\n1. a --> b dd nl\n2. b --- c d\n\n"
    "Graph Attributes:\nBIC: 1\n",
    "graph.graphml": GRAPHML,
}


def read(tmp_path, content, name="truth.txt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_graph(tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_graph(tmp_path, name):
    assert edge_list(read(tmp_path, FILES[name], name)) == EDGES


@pytest.mark.parametrize("format", ["csv", "tetrad", "graphml"])
def test_our_own_files_read_back(tmp_path, format):
    graph = as_graph(nx.DiGraph([("=a;b", 'c "d"'), ('c "d"', "e --> f"), ("e --> f", 'c "d"')]))
    assert edge_list(read(tmp_path, WRITERS[format](graph), f"g.{format}")) == edge_list(graph)


def test_numbers_as_names_and_as_a_bare_matrix(tmp_path):
    assert list(read(tmp_path, "0 1\n1 2\n").edges) == [("0", "1"), ("1", "2")]
    matrix = read(tmp_path, "0 1 0\n0 0 0\n0 0 0\n")
    assert (list(matrix), list(matrix.edges)) == ([0, 1, 2], [(0, 1)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a --> b\nb and c\n", "line 2"),
        ("a --> b --> c\n", "several edges"),
        ("a --> a\n", "itself"),
        ("a --> b\na <-> b\n", "line 2 contradicts"),
        ("source,target,kind\na,b,==>\n", "'==>'"),
        (",a,b,c\na,0,1,0\nb,0,0,1\n", "'c' names a row or a column"),
        (",a,b,c\na,0,1,0\nb,0,0,x\nc,0,0,0\n", "line 3 has 'x'"),
        ("0 1 0\n0 0 1\n0 0 1\n1 0 0\n0 0 0\n", "square matrix"),
        ("Graph Nodes:\na;b\nGraph Edges:\n1. a --> c\n", "line 4"),
        (b"\xff\xfe", "UTF-8"),
    ],
)
def test_faults_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_damaged_files_give_a_graph_or_a_clear_error(tmp_path):
    outcomes = []
    for name, content in FILES.items():
        for damaged in damage(content.encode(), 40):
            outcomes.append("refused")
            with contextlib.suppress(InputError):
                edge_list(read(tmp_path, damaged, name))
                outcomes[-1] = "read"
    assert set(outcomes) == {"read", "refused"}


def test_semicolons_in_every_edges_names_are_no_separator(tmp_path):
    graph = as_graph(nx.DiGraph([("a;1", f"b;{i}") for i in range(4)]))
    (tmp_path / "edges.csv").write_text(
        "source,target\n" + "".join(f"{a},{b}\n" for a, b in graph.edges)
    )
    assert edge_list(read_graph(tmp_path / "edges.csv")) == edge_list(graph)
