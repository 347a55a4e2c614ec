import warnings
from xml.etree import ElementTree

import matplotlib
import networkx as nx
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.font_manager import fontManager

from akci.drawing.figures import figure_of, plot, plot_side_by_side, save_drawing
from akci.errors import InputError
from akci.search.discovery import discover

COLLIDER = nx.DiGraph([("a", "c"), ("b", "c")])


def words_in(figure, tmp_path):
    save_drawing(figure, tmp_path / "words.svg")
    return {text.text for text in ElementTree.parse(tmp_path / "words.svg").iterfind(".//{*}text")}


def test_saving_writes_each_format_and_leaves_matplotlib_as_it_was(tmp_path):
    starts = {"g.svg": b"<?xml", "g.PNG": b"\x89PNG", "g.pdf": b"%PDF"}
    settings, figures = matplotlib.rcParams.copy(), pyplot.get_fignums()
    save_drawing(COLLIDER, [tmp_path / name for name in starts])
    assert (matplotlib.rcParams.copy(), pyplot.get_fignums()) == (settings, figures)
    assert {path.name for path in tmp_path.iterdir()} == set(starts)
    for name, start in starts.items():
        content = (tmp_path / name).read_bytes()
        assert content.startswith(start)
        save_drawing(COLLIDER, str(tmp_path / name))
        assert (tmp_path / name).read_bytes() == content


def test_an_unknown_suffix_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match=r"g\.gif.*\.svg"):
        save_drawing(COLLIDER, [tmp_path / "g.svg", tmp_path / "g.gif"])
    assert not list(tmp_path.iterdir())


def test_plot_makes_a_pyplot_figure_when_given_no_axes():
    ax = plot(COLLIDER)
    assert pyplot.gca() is ax
    pyplot.close(ax.figure)


def test_names_stay_plain_text(tmp_path):
    names = ["<script>", "$a_{$", r"\$ & 'b'", '"];x->y', "年龄", "bell\a", 7, ("t", 1)]
    figure = plot_side_by_side({"$\\bad{$": nx.path_graph(names, nx.DiGraph)})
    assert {*names[:5], "bell\ufffd", "7", "('t', 1)", "$\\bad{$"} <= words_in(figure, tmp_path)


def test_other_scripts_fall_back_on_an_installed_font(tmp_path):
    if not any("CJK" in font.name for font in fontManager.ttflist):
        pytest.skip("no CJK font is installed")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        save_drawing(nx.DiGraph([("年龄", "체질량 ωж")]), [tmp_path / "g.png", tmp_path / "g.pdf"])
    assert not [warning for warning in caught if "Glyph" in str(warning.message)]


def test_the_legend_explains_only_what_is_drawn(tmp_path):
    pag = nx.DiGraph([("a", "c", {"kind": "o->"}), ("c", "d", {"kind": "<->"})])
    legend = {"causes, or hidden common cause", "hidden common cause"}
    assert words_in(figure_of(pag), tmp_path) == legend | set("acd")
    compared = words_in(figure_of(nx.DiGraph([("a", "c"), ("a", "b")]), COLLIDER), tmp_path)
    assert compared == {"causes", "solid: agrees", "extra", "missing", *"abc"}


@pytest.mark.parametrize(
    "graph", [nx.DiGraph(), nx.empty_graph(3), nx.cycle_graph(3, nx.DiGraph), nx.complete_graph(4)]
)
def test_empty_cyclic_and_undirected_graphs(graph, tmp_path):
    assert {str(node) for node in graph} <= words_in(graph, tmp_path)


def test_results_of_causal_learn(tmp_path):
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    data = np.random.default_rng(0).normal(size=(300, 3))
    data[:, 2] += data[:, 0] + data[:, 1]
    cpdag = pc(data, 0.001, node_names=list("abc"), show_progress=False)
    assert words_in(cpdag, tmp_path) == {"causes", *"abc"}
    pag = fci(data, alpha=0.001, show_progress=False)
    assert words_in(pag, tmp_path) == {"causes, or hidden common cause", "X1", "X2", "X3"}


def test_a_graph_that_would_take_minutes_is_refused():
    with pytest.raises(InputError, match="too dense to draw"):
        figure_of(nx.complete_graph(60))


def test_a_column_that_was_set_aside_says_so(tmp_path):
    table = np.random.default_rng(0).normal(size=(50, 3))
    assert "(set aside)" not in words_in(discover(table), tmp_path)
    table[:, 2] = 1
    assert "(set aside)" in words_in(discover(table), tmp_path)
