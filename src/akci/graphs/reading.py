"""Read a known graph from a file, to score a search against."""

import csv
import os
import re
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np

from akci.errors import InputError
from akci.graphs.marks import KINDS, as_graph, to_networkx
from akci.spreadsheets import from_cell

MAX_FILE_BYTES = 200 * 2**20
_MAX_NODES = 5_000
_HEADER_LINES = 10

_FORWARD = {kind: kind for kind in KINDS} | {"->": "-->", "→": "-->", "--": "---", "<-->": "<->"}
_BACKWARD = {"<--": "-->", "<-": "-->", "←": "-->", "<-o": "o->", "o--": "--o"}
_ARROW = re.compile(r"\s(<-->|[<o-]-[>o-]|->|<-|--|→|←)\s|(-->|->|→)")
_SOURCES = ("source", "from", "cause", "parent", "src", "tail", "node1", "start")
_TARGETS = ("target", "to", "effect", "child", "dst", "head", "node2", "end")
_FORMS = (
    "use one edge a line (a --> b, or source,target), an adjacency matrix with a row for each "
    "cause, Tetrad text or GraphML"
)

Lines = list[tuple[int, str]]
Rows = list[tuple[int, list[str]]]


def read_graph(path: str | os.PathLike[str]) -> nx.DiGraph:
    """Read an edge list, an adjacency matrix (row = cause), Tetrad text or GraphML.

    The nodes of a matrix that has no names are 0, 1, ...
    """
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is over {MAX_FILE_BYTES >> 20} MiB, too large to be a graph")
        if path.suffix.lower() == ".graphml":
            return as_graph(_from_graphml(path))
        return as_graph(_from_text(path.read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _from_graphml(path: Path) -> nx.Graph:
    try:
        graph = nx.read_graphml(path)
    except (ParseError, nx.NetworkXError, LookupError, ValueError) as error:
        raise InputError(f"it is not valid GraphML ({error})") from None
    return nx.DiGraph(graph)


def _from_text(text: str) -> nx.DiGraph:
    lines = [
        (number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith(("# ", "//", "```"))
    ]
    if not lines:
        raise InputError(f"the file is empty; {_FORMS}")
    if any(line.strip().lower() == "graph nodes:" for _, line in lines):
        return _from_tetrad(lines)
    rows = _split(lines)
    if _find_columns(rows):
        return _from_pairs(rows)
    if _is_matrix(rows):
        return _from_matrix(rows)
    if not any(_ARROW.search(line) for _, line in lines):
        return _from_pairs(rows)
    graph = nx.DiGraph()
    for number, line in lines:
        _add_arrow(graph, number, line)
    return graph


def _split(lines: Lines) -> Rows:
    """The cells of each line, by a separator that most lines hold. One that gives a header wins."""
    marks = [mark for mark in "\t;," if sum(mark in line for _, line in lines) > 0.7 * len(lines)]
    headed = [mark for mark in marks if _find_columns(_split_at(mark, lines[:_HEADER_LINES]))]
    return _split_at((headed or marks or " ")[0], lines)


def _split_at(separator: str, lines: Lines) -> Rows:
    texts = (line if separator != " " else " ".join(line.split()) for _, line in lines)
    reader = csv.reader((f"{text}\n" for text in texts), delimiter=separator, skipinitialspace=True)
    rows = [(lines[reader.line_num - 1][0], [cell.strip() for cell in row]) for row in reader]
    for _, row in rows:
        while row and not row[-1]:
            row.pop()
    return [(number, row) for number, row in rows if row]


def _add_edge(graph: nx.DiGraph, number: int, source: str, target: str, arrow: str) -> None:
    if arrow in _BACKWARD:
        source, target = target, source
    kind = _FORWARD.get(arrow) or _BACKWARD.get(arrow)
    if kind is None:
        raise InputError(f"line {number} has the edge kind {arrow!r}; use {', '.join(KINDS)}")
    if not source or not target:
        raise InputError(f"line {number} lacks one end of its edge")
    # A list of arcs writes an undirected edge as one arc each way.
    if kind == "-->" and graph.has_edge(target, source):
        if graph.edges[target, source]["kind"] in ("-->", "---"):
            kind = graph.edges[target, source]["kind"] = "---"
    elif graph.has_edge(source, target) and graph.edges[source, target]["kind"] != kind:
        raise InputError(f"line {number} contradicts an earlier edge from {source!r} to {target!r}")
    graph.add_edge(source, target, kind=kind)


def _add_arrow(graph: nx.DiGraph, number: int, line: str) -> None:
    """Add `a --> b`. What follows a tab, as in the command's own output, is a remark."""
    arrow = _ARROW.search(line)
    if not arrow:
        raise InputError(f"line {number}, {line[:60]!r}, is not an edge such as a --> b")
    source, target = line[: arrow.start()], line[arrow.end() :].strip().split("\t")[0]
    if _ARROW.search(target):
        raise InputError(f"line {number} has several edges; write one a line")
    _add_edge(graph, number, _unquote(source), _unquote(target), arrow[0].strip())


def _from_tetrad(lines: Lines) -> nx.DiGraph:
    graph, section = nx.DiGraph(), ""
    for number, line in lines:
        line = line.strip()
        if re.fullmatch(r"(?i)(graph \w+( \w+)?|\w+ triples.*):", line):
            section = line.lower()
        elif section == "graph nodes:":
            separator = ";" if ";" in line or '"' in line else ","
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            graph.add_nodes_from(name.strip() for name in names if name.strip())
        elif section == "graph edges:":
            edge = re.sub(r"^\d+\.\s+", "", line)
            for arrow in _ARROW.finditer(edge):
                source, rest = _unquote(edge[: arrow.start()]), edge[arrow.end() :].strip()
                # Tetrad may add properties, such as "dd nl", after the target.
                ends = [len(rest), *(gap.start() for gap in re.finditer(r"\s", rest))]
                target = max(filter(graph.has_node, (_unquote(rest[:e]) for e in ends)), default="")
                if source in graph and target:
                    _add_edge(graph, number, source, target, arrow[0].strip())
                    break
            else:
                raise InputError(
                    f"line {number}, {line[:60]!r}, is not an edge between two of the graph's nodes"
                )
    return graph


def _unquote(name: str) -> str:
    quoted = re.fullmatch('"(.*)"', name.strip())
    return (quoted[1].replace('""', '"') if quoted else name).strip()


def _find_columns(rows: Rows) -> tuple[int, int, int, int | None] | None:
    """The header's position, and its columns of sources, targets and kinds."""
    for position, (_, row) in enumerate(rows[:_HEADER_LINES]):
        if columns := edge_columns(row):
            return position, *columns
    return None


def edge_columns(header: Iterable[Hashable]) -> tuple[int, int, int | None] | None:
    """The positions of the sources, targets and kinds, if this is the header of an edge list."""
    column = {re.sub("[ _]", "", str(cell).lower()): j for j, cell in enumerate(header)}
    for source, target in zip(_SOURCES, _TARGETS, strict=True):
        if source in column and target in column:
            return column[source], column[target], column.get("kind")
    return None


def _from_pairs(rows: Rows) -> nx.DiGraph:
    columns = _find_columns(rows)
    header, source, target, kind = columns or (-1, 0, 1, None)
    graph = nx.DiGraph()
    for number, row in rows[header + 1 :]:
        if len(row) <= max(source, target) or (not columns and len(row) > 2):
            raise InputError(f"line {number} is not an edge or a row of a square matrix; {_FORMS}")
        arrow = row[kind] if kind is not None and kind < len(row) else "-->"
        _add_edge(graph, number, *map(from_cell, (row[source], row[target], arrow)))
    return graph


def _weight(cell: str) -> float | None:
    """The number in a matrix's cell, or None for anything else."""
    spelled = {"": "0", "false": "0", "true": "1"}.get(cell.lower(), cell)
    try:
        weight = float(spelled.replace(",", "."))
    except ValueError:
        return None
    return weight if np.isfinite(weight) else None


def _is_matrix(rows: Rows) -> bool:
    """Whether the lines are mostly numbers, and not just pairs of numbered nodes."""
    cells = [row for _, row in rows]
    if max(map(len, cells), default=0) < 3:
        return False
    weights = [_weight(cell) for row in cells[1:] for cell in row[1:]]
    return 3 * weights.count(None) < len(weights)


def _from_matrix(rows: Rows) -> nx.DiGraph:
    """The graph of a square matrix with names on top and left, on top, or nowhere."""
    while len(rows[0][1]) == 1:  # titles
        rows = rows[1:]
    top, body = rows[0][1], rows[1:]
    names: Sequence[Hashable]
    has_corner = not top[0] or (len(top) > len(body) and _weight(top[0]) is None)
    if has_corner or all(_weight(row[0]) is None for _, row in body):
        names = labels = top[1:] if has_corner else top
        left = {row[0].casefold(): (number, row[1:]) for number, row in body}
        if odd := sorted(left.keys() ^ {label.casefold() for label in labels}):
            raise InputError(f"{odd[0]!r} names a row or a column of the matrix, but not both")
        grid = [left[label.casefold()] for label in labels]
    elif len(top) == len(body):
        names, grid = top, body
    else:
        names, grid, body = range(len(rows)), rows, rows
    size = len(names)
    if len(set(names)) != len(body):
        raise InputError("the matrix has two rows or columns of the same name")
    if size > _MAX_NODES:
        raise InputError(f"it has {size:,} rows, too many for a graph's matrix; {_FORMS}")
    weights = np.zeros((size, size))
    for i, (number, row) in enumerate(grid):
        values = [_weight(cell) for cell in row]
        if None in values:
            raise InputError(f"line {number} has {row[values.index(None)]!r}; write 0 for no edge")
        # Beside a row's name, empty cells at its end are zeros.
        if len(row) > size or (len(row) < size and grid is body):
            raise InputError(
                f"line {number} has {len(row)} numbers, and a square matrix of {size} rows needs "
                f"{size}; {_FORMS}"
            )
        weights[i, : len(row)] = values
    return graph_of_matrix(weights, names)


def graph_of_matrix(weights: np.ndarray, names: Sequence[Hashable]) -> nx.DiGraph:
    """From a square matrix with a row for each cause, or from causal-learn's of edge marks."""
    if ((weights != 0) == (weights.T != 0)).all() and {-1} <= set(weights.flat) <= {-1, 0, 1, 2}:
        return to_networkx(weights.T.astype(int), names)
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from((names[i], names[j]) for i, j in np.argwhere(weights).tolist())
    return graph
