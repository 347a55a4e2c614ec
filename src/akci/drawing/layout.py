"""Where nodes and edges go: causes above effects, with few crossings.

Graphviz's dot, which pygraphviz's wheels contain, orders the layers and routes the edges around
the nodes. It sees only numbered boxes, never a name. Lengths are in points, and y points up.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pygraphviz

from akci.drawing.ports import MARK_LENGTH, PORT_GAP, spread_ends
from akci.errors import InputError
from akci.graphs.marks import edge_list
from akci.names import name_order

Pair = tuple[Hashable, Hashable]
Sizes = Mapping[Hashable, tuple[float, float]]

_NODE_GAP, _MIN_LAYER_GAP, _PART_GAP = 6.0, 28.0, 22.0
_CLEARANCE = 3.5  # dot sees each box larger by this on every side, so no edge brushes a node.
_COLUMN_WIDTH = 340.0  # A drawing no wider than this prints at full size.
_MUCH_WORK = 3000  # About a second of dot, in the unit of `_work`.
_TOO_MUCH_WORK = 15_000
_POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Layout:
    """Boxes and curves inside the rectangle from (0, 0) to (width, height).

    A route runs from the upper node of its pair to the lower. Its first and last points touch the
    nodes, and those between are the control points of a cubic Bézier spline. The straight stub
    that this leaves at each end holds the edge's mark.
    """

    centres: dict[Hashable, np.ndarray]
    sizes: dict[Hashable, tuple[float, float]]
    routes: dict[Pair, np.ndarray]
    width: float
    height: float


def lay_out(graphs: Sequence[nx.DiGraph], sizes: Sizes, aspect: float) -> Layout:
    """One layout with room for every graph's edges, near `aspect` (width over height) in shape.

    Where arrows disagree, or form a cycle, those of the earlier graph point down.
    """
    dag = _downward_arcs(graphs)
    parts = [
        _best_layering(_in_name_order(dag.subgraph(nodes)), sizes, aspect)
        for nodes in sorted(nx.weakly_connected_components(dag), key=len, reverse=True)
        if len(nodes) > 1
    ]
    loose = [
        Layout({node: np.array(sizes[node]) / 2}, {node: sizes[node]}, {}, *sizes[node])
        for node in nx.isolates(dag)
    ]
    narrowest = max((part.width for part in parts + loose), default=1.0)
    widest = max(
        narrowest,
        math.sqrt(
            3 * aspect * sum((p.width + _PART_GAP) * (p.height + _PART_GAP) for p in parts + loose)
        ),
    )
    packings = [
        _pack(
            [_pack(group, width, gap) for group, gap in [(parts, _PART_GAP), (loose, 7)] if group],
            0,
            _PART_GAP,
        )
        for width in np.linspace(narrowest, widest, 8)
    ]
    return min(packings, key=lambda packing: _extent(packing, aspect))


def _in_name_order(graph: nx.DiGraph) -> nx.DiGraph:
    """dot's result depends on the order of its input, and ours must not depend on the columns'."""
    ordered = nx.DiGraph()
    ordered.add_nodes_from(sorted(graph, key=name_order))
    ordered.add_edges_from(sorted(graph.edges, key=lambda arc: [*map(name_order, arc)]))
    return ordered


def _downward_arcs(graphs: Sequence[nx.DiGraph]) -> nx.DiGraph:
    """A DAG with one arc for each pair that is adjacent in any graph."""
    dag = nx.DiGraph()
    dag.add_nodes_from(sorted({node for graph in graphs for node in graph}, key=name_order))
    edges = [edge for graph in graphs for edge in edge_list(graph)]
    for source, target, kind in edges:
        if kind in ("-->", "o->") and not nx.has_path(dag, target, source):
            dag.add_edge(source, target)
    # Edges without a direction fan out from the best-connected nodes.
    skeleton = nx.Graph([edge[:2] for edge in edges])
    depth: dict[Hashable, int] = {}
    for hub in sorted(skeleton, key=skeleton.degree, reverse=True):
        if hub not in depth:
            depth |= nx.shortest_path_length(skeleton, hub)
    order = nx.lexicographical_topological_sort(dag, key=lambda node: depth.get(node, 0))
    place = {node: i for i, node in enumerate(order)}
    dag.add_edges_from(sorted(pair, key=place.__getitem__) for pair in skeleton.edges)
    return dag


def _extent(layout: Layout, aspect: float) -> float:
    """The width of the smallest frame of this aspect that holds the layout."""
    return max(layout.width, layout.height * aspect)


def _best_layering(dag: nx.DiGraph, sizes: Sizes, aspect: float) -> Layout:
    """The most compact and least tangled of several runs of dot.

    dot makes as few layers as it can, so a large graph comes out as a long ribbon. Staggering
    its crowded layers over several rows gives a shape that fits a page.
    """
    sizes = {
        node: _room_for_ends(sizes[node], max(dag.in_degree(node), dag.out_degree(node)))
        for node in dag
    }
    generations = enumerate(nx.topological_generations(dag))
    work = _work(dag, {node: row for row, nodes in generations for node in nodes})
    if work > _TOO_MUCH_WORK:
        raise InputError(
            f"a graph with {len(dag.edges):,} edges among {len(dag):,} nodes is too dense to draw; "
            "draw a part of it, such as result.graph.subgraph(names)"
        )
    first = _run_dot(dag, sizes, hurried=work > _MUCH_WORK)
    layerings = [_stagger(first, math.inf)]
    if first.width > max(_COLUMN_WIDTH, aspect * first.height):
        layerings += [_stagger(first, first.width / parts) for parts in (1.7, 2.5, 4)]
    height = max(first.width, _COLUMN_WIDTH) / aspect
    candidates = []
    for rows in layerings:
        # Spare height goes between the layers, where it makes long edges less flat.
        gap = height / (max(rows.values()) + 1) - 30
        gap = np.clip(gap, _MIN_LAYER_GAP, min(30 + len(dag.edges) / 1.5, 120))
        n_runs = min(12, math.ceil(_MUCH_WORK / len(layerings) / _work(dag, rows)))
        if _work(dag, rows) < 2 * _MUCH_WORK:
            candidates += [
                _run_dot(dag, sizes, rows, gap, seed, n_runs == 1) for seed in range(n_runs)
            ]
    best = min(candidates or [first], key=lambda layout: _cost(layout, aspect))
    for node in dag:
        leaving = [best.routes[arc] for arc in dag.out_edges(node)]
        arriving = [best.routes[arc][::-1] for arc in dag.in_edges(node)]
        spread_ends(leaving + arriving, best.centres[node], sizes[node])
    return best


def _work(dag: nx.DiGraph, rows: Mapping[Hashable, int]) -> int:
    """dot's time depends on how many gaps between layers the edges cross."""
    return sum(rows[lower] - rows[upper] for upper, lower in dag.edges)


def _room_for_ends(size: tuple[float, float], n_ends: int) -> tuple[float, float]:
    width, height = size
    return max(width, PORT_GAP * (n_ends + 1)), max(height, min(4.0 * n_ends, 40))


def _cost(layout: Layout, aspect: float) -> float:
    """Small print, crossings and long edges all make a drawing hard to read."""
    tangle = count_crossings(layout) + len(layout.routes) / 2
    length = sum(np.hypot(*np.diff(route, axis=0).T).sum() for route in layout.routes.values())
    return max(_COLUMN_WIDTH, _extent(layout, aspect)) * tangle * math.sqrt(length)


def _stagger(layout: Layout, row_width: float) -> dict[Hashable, int]:
    """A row for each node, such that no row's nodes are much wider than `row_width` together."""
    layers = defaultdict(list)
    for node, (_, y) in sorted(layout.centres.items(), key=lambda item: item[1][0]):
        layers[round(y)].append(node)
    rows: dict[Hashable, int] = {}
    top = 0
    for _, layer in sorted(layers.items(), reverse=True):
        width = sum(layout.sizes[node][0] + _NODE_GAP + 2 * _CLEARANCE for node in layer)
        n_rows = min(len(layer), int(width / row_width) + 1)
        rows |= {node: top + i % n_rows for i, node in enumerate(layer)}
        top += n_rows
    return rows


def _run_dot(
    dag: nx.DiGraph,
    sizes: Sizes,
    rows: Mapping[Hashable, int] | None = None,
    layer_gap: float = 60,
    seed: int = 0,
    hurried: bool = False,
) -> Layout:
    """The seed shuffles the input, and an odd one also squeezes the result sideways."""
    shuffle = np.random.default_rng(seed).permutation
    nodes, arcs = list(dag), list(dag.edges)
    number = dict(zip(nodes, shuffle(len(nodes)).tolist(), strict=True))
    lines = [
        f"digraph {{ nodesep={_NODE_GAP / _POINTS_PER_INCH:.3f}",
        f"ranksep={layer_gap / _POINTS_PER_INCH:.3f}",
        'ratio=compress size="1,1000"' if seed % 2 else "",
        "nslimit=1 mclimit=0.1" if hurried else "",
        'node [shape=box fixedsize=true label=""]',
        f"edge [dir=both arrowsize={MARK_LENGTH / 10} penwidth=0]",
    ]
    for node in sorted(nodes, key=number.__getitem__):
        width, height = np.add(sizes[node], 2 * _CLEARANCE) / _POINTS_PER_INCH
        lines.append(f"{number[node]} [width={width:.3f} height={height:.3f}]")
    for upper, lower in (arcs[i] for i in shuffle(len(arcs))):
        span = rows[lower] - rows[upper] if rows else 1
        lines.append(f"{number[upper]} -> {number[lower]} [minlen={span}]")
    dot = pygraphviz.AGraph(string="\n".join([*lines, "}"]))
    dot.layout("dot")
    routes = {}
    for upper, lower in arcs:
        start, end, *spline = _points(dot.get_edge(number[upper], number[lower]).attr["pos"])
        routes[upper, lower] = np.array([start, *spline, end])
    centres = {node: _points(dot.get_node(number[node]).attr["pos"])[0] for node in nodes}
    width, height = map(float, dot.graph_attr["bb"].split(",")[2:])
    dot.close()
    return Layout(centres, dict(sizes), routes, width, height)


def _points(text: str) -> np.ndarray:
    """Parse Graphviz's "s,x,y e,x,y x,y x,y ..."."""
    return np.array([point.split(",")[-2:] for point in text.split()], float)


def count_crossings(layout: Layout) -> int:
    """How often two edges swap sides on their way down."""
    heights = np.arange(0, layout.height, 5.0)
    xs = np.full((len(heights), len(layout.routes)), np.nan)
    t = np.linspace(0, 1, 6)[:, None]
    bezier = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    for column, route in enumerate(layout.routes.values()):
        pieces = [bezier @ route[i : i + 4] for i in range(1, len(route) - 2, 3)]
        x, y = np.vstack([route[0], *pieces, route[-1]])[::-1].T
        xs[:, column] = np.interp(heights, np.maximum.accumulate(y), x, np.nan, np.nan)
    crossings = 0
    for below, above in zip(xs, xs[1:], strict=False):
        spanning = ~np.isnan(below + above)
        below, above = below[spanning], above[spanning]
        crossings += int(((below[:, None] < below) & (above[:, None] > above)).sum())
    return crossings


def _pack(parts: Sequence[Layout], max_width: float, gap: float) -> Layout:
    """Set the parts like centred lines of text."""
    shelves: list[list[Layout]] = []
    for part in parts:
        if not shelves or sum(other.width + gap for other in shelves[-1]) + part.width > max_width:
            shelves.append([])
        shelves[-1].append(part)
    widths = [sum(part.width + gap for part in shelf) - gap for shelf in shelves]
    heights = [max(part.height for part in shelf) for shelf in shelves]
    packed = Layout({}, {}, {}, max(widths, default=0), sum(heights) + gap * len(heights[1:]))
    top = packed.height
    for shelf, width, height in zip(shelves, widths, heights, strict=True):
        left = (packed.width - width) / 2
        for part in shelf:
            corner = np.array([left, top - part.height])
            packed.centres.update({node: xy + corner for node, xy in part.centres.items()})
            packed.routes.update({pair: xy + corner for pair, xy in part.routes.items()})
            packed.sizes.update(part.sizes)
            left += part.width + gap
        top -= height + gap
    return packed
