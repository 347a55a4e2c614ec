"""A graph as text for other programs. Column names stay text in every format."""

import csv
import io
import re
from collections.abc import Callable, Hashable
from xml.sax.saxutils import escape

import networkx as nx

from akci.errors import InputError
from akci.graphs.marks import ARROW, CIRCLE, KINDS, TAIL, edge_list
from akci.spreadsheets import as_cell

_DOT_ENDS = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
_DAGITTY_EDGES = {"-->": "->", "o->": "@->", "--o": "--@", "---": "--", "o-o": "@-@", "<->": "<->"}
_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def to_graphml(graph: nx.DiGraph) -> str:
    """The arcs as networkx holds them, each with its attributes."""
    plain = nx.relabel_nodes(graph, _as_text(graph, "GraphML", _NOT_IN_XML))
    file = io.BytesIO()
    nx.write_graphml_xml(plain, file, named_key_ids=True)
    return file.getvalue().decode()


def to_dot(graph: nx.DiGraph) -> str:
    """One edge an adjacency, with both its ends drawn."""
    text = _as_text(graph, "DOT", "\x00")

    def quote(string: str) -> str:
        return '"' + string.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    # Graphviz reads HTML entities in a label, even a quoted one.
    lines = [
        f"{quote(name)} [label={quote(escape(name))}];" if "&" in name else f"{quote(name)};"
        for name in text.values()
    ]
    for a, b, kind in edge_list(graph):
        tail, head = (_DOT_ENDS[mark] for mark in KINDS[kind])
        ends = f'kind="{kind}", dir=both, arrowtail={tail}, arrowhead={head}'
        lines.append(f"{quote(text[a])} -> {quote(text[b])} [{ends}];")
    return _block("digraph", lines)


def to_csv(graph: nx.DiGraph) -> str:
    """One row an adjacency. A name that a spreadsheet would run as a formula gets a leading '."""
    text = {
        node: as_cell(name) if isinstance(node, str) else name
        for node, name in _as_text(graph, "CSV", "\x00").items()
    }
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["source", "target", "kind", "pvalue", "strength"])
    for a, b, kind in edge_list(graph):
        writer.writerow([text[a], text[b], kind, *map(graph[a][b].get, ("pvalue", "strength"))])
    return file.getvalue()


def to_tetrad(graph: nx.DiGraph) -> str:
    """Tetrad's text. A name that holds one of its separators goes in double quotes."""
    text = {
        node: name if re.fullmatch(r'[^\s;,"]+', name) else '"' + name.replace('"', '""') + '"'
        for node, name in _as_text(graph, "Tetrad", "[\x00\r\n]").items()
    }
    edges = [
        f"{number}. {text[a]} {kind} {text[b]}"
        for number, (a, b, kind) in enumerate(edge_list(graph), 1)
    ]
    return "\n".join(["Graph Nodes:", ";".join(text.values()), "", "Graph Edges:", *edges, ""])


def to_dagitty(graph: nx.DiGraph) -> str:
    text = {
        # dagitty has no escape for a backslash, so a line continuation parts one from the quote.
        node: '"' + name.replace('"', '\\"') + ('\\\n"' if name.endswith("\\") else '"')
        for node, name in _as_text(graph, "dagitty", "[\x00-\x1f\x7f]").items()
    }
    edges = edge_list(graph)
    kinds = {kind for *_, kind in edges}
    graph_type = "dag" if kinds <= {"-->"} else "pdag" if kinds <= {"-->", "---"} else "pag"
    lines = [f"{text[a]} {_DAGITTY_EDGES[kind]} {text[b]}" for a, b, kind in edges]
    return _block(graph_type, [*text.values(), *lines])


WRITERS: dict[str, Callable[[nx.DiGraph], str]] = {
    "graphml": to_graphml,
    "dot": to_dot,
    "csv": to_csv,
    "tetrad": to_tetrad,
    "dagitty": to_dagitty,
}


def _block(keyword: str, lines: list[str]) -> str:
    return "".join([f"{keyword} {{\n", *(f"  {line}\n" for line in lines), "}\n"])


def _as_text(graph: nx.DiGraph, format_name: str, impossible: str) -> dict[Hashable, str]:
    nodes: dict[str, Hashable] = {}
    for node in graph:
        if found := re.search(impossible, str(node)):
            raise InputError(
                f"the {format_name} format cannot hold the character {found[0]!r} in the name "
                f"{node!r}; rename that column, or save the result as JSON"
            )
        if nodes.setdefault(str(node), node) is not node:
            raise InputError(
                f"the columns {nodes[str(node)]!r} and {node!r} would have the same name in the "
                f"{format_name} format; rename one"
            )
    return {node: name for name, node in nodes.items()}
