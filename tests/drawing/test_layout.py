"""The geometry of a drawing, read back from the artists that matplotlib is given."""

import itertools

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path

from akci.drawing.figures import figure_of, plot, plot_side_by_side
from akci.graphs.marks import edge_list

AWKWARD_NAMES = [
    "Systolic blood pressure at first admission (mmHg)",
    "very_long_snake_case_column_name_with_units_kg",
    "NumberOfPreviousHospitalAdmissions",
    "Температура тела",
    "$x_{$ & <b>",
    "W" * 300,
    "",
]


def random_dag(n_nodes, n_edges, seed):
    order = np.random.default_rng(seed).permutation(n_nodes).tolist()
    pairs = nx.gnm_random_graph(n_nodes, n_edges, seed=seed).edges
    dag = nx.empty_graph(n_nodes, nx.DiGraph)
    dag.add_edges_from((order[min(pair)], order[max(pair)]) for pair in pairs)
    return dag


def parts(ax, prefix):
    return {p.get_gid(): p for p in ax.patches if (p.get_gid() or "").startswith(prefix)}


def boxes(ax):
    return [patch.get_path().get_extents() for patch in parts(ax, "node").values()]


def curve(ax, number):
    pieces = parts(ax, "edge")[f"edge-{number}"].get_path().iter_bezier()
    return np.vstack([piece(np.linspace(0, 1, 15)) for piece, _ in pieces])


@pytest.mark.parametrize(("n_nodes", "n_edges"), [(5, 5), (11, 20), (20, 30), (50, 70)])
def test_causes_are_above_effects_and_edges_go_around_nodes(n_nodes, n_edges):
    dag = random_dag(n_nodes, n_edges, seed=n_nodes)
    ax = figure_of(dag).axes[0]
    nodes = boxes(ax)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(nodes, 2))
    for number, (cause, effect, _) in enumerate(edge_list(dag)):
        points = curve(ax, number)
        assert nodes[cause].y0 > nodes[effect].y1
        assert nodes[cause].padded(1).contains(*points[0])
        tip = parts(ax, "edge")[f"edge-{number}-target"].get_path().vertices[0]
        assert nodes[effect].padded(1).contains(*tip)
        for node in set(dag) - {cause, effect}:
            assert nodes[node].count_contains(points) == 0


def test_a_shuffled_tree_is_drawn_without_crossings():
    tree = nx.balanced_tree(2, 3, nx.DiGraph)
    tree = nx.relabel_nodes(
        tree, dict(enumerate(np.random.default_rng(0).permutation(15).tolist()))
    )
    ax = figure_of(tree).axes[0]
    curves = [Path(curve(ax, number)) for number in range(14)]
    assert not any(a.intersects_path(b, filled=False) for a, b in itertools.combinations(curves, 2))


def test_marks_at_a_crowded_node_do_not_overlap():
    star = nx.DiGraph([(leaf, "hub", {"kind": "o-o"}) for leaf in "abcdefgh"])
    marks = parts(figure_of(star).axes[0], "edge")
    circles = [p.get_path().get_extents() for gid, p in marks.items() if gid.count("-") == 2]
    assert len(circles) == 16
    for a, b in itertools.combinations(circles, 2):
        assert np.hypot(*(a.p0 - b.p0)) > a.width


def test_the_order_of_columns_does_not_move_anything():
    dag = random_dag(11, 16, seed=1)
    reordered = nx.DiGraph()
    reordered.add_nodes_from(reversed(list(dag)))
    reordered.add_edges_from(reversed(list(dag.edges)))
    first, second = ([box.bounds for box in boxes(figure_of(g).axes[0])] for g in (dag, reordered))
    assert first == second


def test_isolated_nodes_are_set_in_rows_below():
    graph = nx.path_graph(4, nx.DiGraph)
    graph.add_nodes_from(f"constant_{i}" for i in range(22))
    figure = figure_of(graph)
    nodes = boxes(figure.axes[0])
    assert max(box.y1 for box in nodes[4:]) < min(box.y0 for box in nodes[:4])
    assert max(figure.get_size_inches()) < 7


@pytest.mark.parametrize("size", [(2, 2), (3, 9), (16, 5)])
def test_labels_fit_their_nodes_on_any_axes_even_after_resizing(size):
    graph = nx.DiGraph(itertools.pairwise(AWKWARD_NAMES[:4]))
    graph.add_edges_from((AWKWARD_NAMES[0], name) for name in AWKWARD_NAMES[4:])
    figure = Figure(figsize=(2 * size[0], 2 * size[1]), dpi=200, layout="constrained")
    ax = plot(graph, figure.add_subplot())
    figure.set_size_inches(size)
    figure.draw_without_rendering()
    nodes = [patch.get_window_extent() for patch in parts(ax, "node").values()]
    labels = [text for text in ax.texts if text.get_text() not in ("causes", "")]
    assert len(labels) > len(nodes)
    assert all(ax.bbox.count_contains(node.corners()) == 4 for node in nodes)
    for label in labels:
        corners = label.get_window_extent().corners()
        assert any(node.count_contains(corners) == 4 for node in nodes)


def test_panels_share_one_layout():
    graphs = {"a": random_dag(6, 6, 1), "b": random_dag(6, 7, 2)}
    figure = plot_side_by_side(graphs, truth=random_dag(6, 5, 3))
    assert [ax.get_title() for ax in figure.axes] == ["truth", "a", "b"]
    assert len({tuple(box.bounds for box in boxes(ax)) for ax in figure.axes}) == 1
