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
from akci.graphs.marks import edge_list, name_order

Pair = tuple[Hashable, Hashable]
Sizes = Mapping[Hashable, tuple[float, float]]

_NODE_GAP, _MIN_LAYER_GAP, _PART_GAP = 12.0, 32.0, 22.0
_COLUMN_WIDTH = 340.0  # A drawing no wider than this prints at full size.
_MANY_EDGES = 600  # The effort spent on a layout is bounded by what this many edges take.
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
    first = _run_dot(dag, sizes, None, _MIN_LAYER_GAP, seed=0)
    layerings = [_stagger(first, math.inf)]
    if first.width > max(_COLUMN_WIDTH, aspect * first.height) and len(dag.edges) <= _MANY_EDGES:
        layerings += [_stagger(first, first.width / parts) for parts in (2, 3, 4.5, 7)]
    n_shuffles = np.clip(_MANY_EDGES // (len(layerings) * len(dag.edges)), 1, 10)
    candidates = []
    for rows in layerings:
        # Spare height goes between the layers, where it makes long edges less flat.
        gap = np.clip(
            first.width / aspect / (max(rows.values()) + 1) - 30,
            _MIN_LAYER_GAP,
            40 + len(dag.edges) / 3,
        )
        candidates += [_run_dot(dag, sizes, rows, gap, seed) for seed in range(n_shuffles)]
    best = min(candidates, key=lambda layout: _cost(layout, aspect))
    for node in dag:
        leaving = [best.routes[arc] for arc in dag.out_edges(node)]
        arriving = [best.routes[arc][::-1] for arc in dag.in_edges(node)]
        spread_ends(leaving + arriving, best.centres[node], sizes[node])
    return best


def _room_for_ends(size: tuple[float, float], n_ends: int) -> tuple[float, float]:
    width, height = size
    return max(width, PORT_GAP * (n_ends + 1)), max(height, min(4.0 * n_ends, 40))


def _cost(layout: Layout, aspect: float) -> float:
    """Small print and crossings both make a drawing hard to read."""
    tangle = count_crossings(layout) + len(layout.routes) / 2
    return max(_COLUMN_WIDTH, _extent(layout, aspect)) ** 1.5 * tangle


def _stagger(layout: Layout, row_width: float) -> dict[Hashable, int]:
    """A row for each node, such that no row's nodes are much wider than `row_width` together."""
    layers = defaultdict(list)
    for node, (_, y) in sorted(layout.centres.items(), key=lambda item: item[1][0]):
        layers[round(y)].append(node)
    rows: dict[Hashable, int] = {}
    top = 0
    for _, layer in sorted(layers.items(), reverse=True):
        width = sum(layout.sizes[node][0] + _NODE_GAP for node in layer)
        n_rows = min(len(layer), int(width / row_width) + 1)
        rows |= {node: top + i % n_rows for i, node in enumerate(layer)}
        top += n_rows
    return rows


def _run_dot(
    dag: nx.DiGraph, sizes: Sizes, rows: Mapping[Hashable, int] | None, layer_gap: float, seed: int
) -> Layout:
    shuffle = np.random.default_rng(seed).permutation
    nodes, arcs = list(dag), list(dag.edges)
    number = dict(zip(nodes, shuffle(len(nodes)).tolist(), strict=True))
    lines = [
        f"digraph {{ nodesep={_NODE_GAP / _POINTS_PER_INCH:.3f}",
        f"ranksep={layer_gap / _POINTS_PER_INCH:.3f}",
        "nslimit=1 mclimit=0.1" if len(arcs) > _MANY_EDGES else "",
        'node [shape=box fixedsize=true label=""]',
        f"edge [dir=both arrowsize={MARK_LENGTH / 10} penwidth=0]",
    ]
    for node in sorted(nodes, key=number.__getitem__):
        width, height = np.divide(sizes[node], _POINTS_PER_INCH)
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
    """How often two edges swap sides on their way from one layer to the next."""
    heights = np.unique([round(y) for _, y in layout.centres.values()])
    xs = np.full((len(heights), len(layout.routes)), np.nan)
    for column, ((upper, lower), route) in enumerate(layout.routes.items()):
        x, y = np.array([layout.centres[lower], *route[-2:0:-1], layout.centres[upper]]).T
        xs[:, column] = np.interp(heights, y.round(), x, left=np.nan, right=np.nan)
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
