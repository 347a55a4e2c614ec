"""Drawing a graph alone, against another, or beside others, and saving the drawing."""

import io
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import matplotlib
import networkx as nx
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from akci.drawing.canvas import LegendBox, draw_graph, node_size
from akci.drawing.layout import lay_out
from akci.drawing.lettering import (
    families_for,
    ignoring_missing_glyphs,
    printable,
    text_width,
    wrap,
)
from akci.drawing.strokes import (
    Stroke,
    WidthScale,
    legend_for,
    strokes_against,
    strokes_among,
    strokes_of,
)
from akci.errors import InputError
from akci.files import write_atomically
from akci.graphs.marks import as_graph
from akci.names import name_order

FORMATS = ("svg", "png", "pdf")
_PAGE_ASPECT = 1.3
_MARGIN = 8.0
_MAX_MAGNIFICATION = 1.5
_TITLE_HEIGHT, _PANEL_GAP = 26.0, 56.0
_PNG_DPI, _PNG_MAX_PIXELS = 200, 5000

FilePath = str | os.PathLike[str]


class _Drawing(Figure):
    """A figure that pyplot does not know of, and that still shows itself in a notebook."""

    def _repr_svg_(self) -> str:
        return render(self, "svg").decode()


class _Stage:
    """The labels and the layout that the graphs of one figure share."""

    def __init__(self, graphs: Sequence[nx.DiGraph], aspect: float, results: Iterable[Any]):
        nodes = sorted({node for graph in graphs for node in graph}, key=name_order)
        self.families = families_for(nodes)
        # Such a column has no edges, and would pass for independent of the others.
        aside = {node for result in results for node in getattr(result, "set_aside", ())}
        self.labels = {
            node: [*wrap(node, self.families), *["(set aside)"] * (node in aside)] for node in nodes
        }
        sizes = {node: node_size(lines, self.families) for node, lines in self.labels.items()}
        self.layout = lay_out(graphs, sizes, aspect)

    def draw(self, ax: Axes, strokes: Sequence[Stroke]) -> None:
        draw_graph(ax, self.layout, self.labels, strokes, self.families)


class _Picture:
    """One graph above its legend."""

    def __init__(self, result_or_graph: Any, against: Any, aspect: float):
        graph = as_graph(result_or_graph)
        if against is None:
            graphs, scale = [graph], WidthScale.of(graph)
            self.strokes = strokes_of(graph, scale)
        else:
            graphs, scale = [as_graph(against), graph], None
            self.strokes = strokes_against(graph, graphs[0])
        self.stage = _Stage(graphs, aspect, [result_or_graph])
        layout = self.stage.layout
        self.legend = LegendBox(
            legend_for(self.strokes, scale, compared=against is not None),
            layout.width,
            self.stage.families,
        )
        self.width = max(layout.width, self.legend.width) + 2 * _MARGIN
        self.height = layout.height + self.legend.height + 2 * _MARGIN

    def draw(self, ax: Axes) -> None:
        layout = self.stage.layout
        self.stage.draw(ax, self.strokes)
        self.legend.draw(ax, layout.width / 2)
        centre = (layout.width / 2, (layout.height - self.legend.height) / 2)
        _frame(ax, centre, self.width, self.height)


def plot(result_or_graph: Any, ax: Axes | None = None, *, against: Any = None) -> Axes:
    """Draw a graph in layers, causes above effects, with a legend.

    An edge's width shows its arc's `frequency`, or else its `strength`.

    Args:
        result_or_graph: A result of `discover` or `stability`, a networkx graph, or what one of
            causal-learn's searches returned.
        ax: Where to draw. By default, a new pyplot figure of the size that the graph needs.
        against: The truth or another graph. Edges are then coloured as extra, missing, reversed
            or otherwise marked. An edge that no search could direct is not an error.
    """
    picture = _Picture(result_or_graph, against, _PAGE_ASPECT if ax is None else _aspect(ax))
    if ax is None:
        from matplotlib import pyplot

        figure = _sized(pyplot.figure(), picture.width, picture.height)
        ax = figure.add_subplot(figure.add_gridspec(left=0, bottom=0, right=1, top=1)[0])
        figure.set_layout_engine("constrained")  # This makes room if the caller adds a title.
    picture.draw(ax)
    return ax


def figure_of(result_or_graph: Any, against: Any = None) -> Figure:
    """What `plot` draws, on a figure that pyplot does not hold."""
    picture = _Picture(result_or_graph, against, _PAGE_ASPECT)
    figure = _sized(_Drawing(), picture.width, picture.height)
    picture.draw(figure.add_axes((0, 0, 1, 1)))
    return figure


def plot_side_by_side(graphs: Mapping[str, Any], *, truth: Any = None) -> Figure:
    """Draw several graphs on one layout, each under its name.

    With a `truth`, that comes first and the others are coloured against it, as by `plot`.
    Without one, colour shows the edges on which the graphs disagree. pyplot does not hold the
    figure: pass it to `save_drawing`, or let a notebook show it.
    """
    if not isinstance(graphs, Mapping) or not graphs:
        raise InputError("pass a dict of one or more graphs by name, such as {'akci': result}")
    titles, drawn = [printable(title) for title in graphs], [as_graph(g) for g in graphs.values()]
    if truth is None:
        panels = strokes_among(drawn)
    else:
        truth = as_graph(truth)
        panels = [strokes_of(truth), *(strokes_against(graph, truth) for graph in drawn)]
        titles, drawn = ["truth", *titles], [truth, *drawn]
    stage = _Stage(drawn, 1, graphs.values())
    families = families_for(titles)
    width = max(stage.layout.width, *(1.2 * text_width(t, families) for t in titles)) + _PANEL_GAP
    height = stage.layout.height + 2 * _MARGIN
    row_height = height + _TITLE_HEIGHT
    n_columns = min(
        range(1, len(panels) + 1),
        key=lambda n: max(n * width, 1.8 * math.ceil(len(panels) / n) * row_height),
    )
    entries = legend_for([stroke for panel in panels for stroke in panel], None, compared=True)
    legend = LegendBox(entries, n_columns * width - 2 * _MARGIN, stage.families)
    page_width = max(n_columns * width, legend.width + 2 * _MARGIN)
    page_height = math.ceil(len(panels) / n_columns) * row_height + legend.height + _MARGIN
    figure = _sized(_Drawing(), page_width, page_height)
    for number, (title, strokes) in enumerate(zip(titles, panels, strict=True)):
        row, column = divmod(number, n_columns)
        bottom = 1 - (row + 1) * row_height / page_height
        ax = figure.add_axes((column / n_columns, bottom, 1 / n_columns, height / page_height))
        ax.set_title(title, size=12, pad=2, family=families, parse_math=False, usetex=False)
        stage.draw(ax, strokes)
        _frame(
            ax, (stage.layout.width / 2, stage.layout.height / 2), page_width / n_columns, height
        )
    # The legend hangs below the last row, so that each of the figure's Axes is a graph.
    footer = figure.axes[-1].inset_axes(
        (0, 0, 1, (legend.height + _MARGIN) / page_height), transform=figure.transFigure
    )
    legend.draw(footer, 0)
    footer.set(xlim=(-page_width / 2, page_width / 2), ylim=(-legend.height - _MARGIN, 0))
    footer.set_axis_off()
    return figure


def save_drawing(result_or_graph_or_figure: Any, paths: FilePath | Iterable[FilePath]) -> None:
    """Write a drawing to one path or several, as SVG, PNG or PDF according to each suffix."""
    targets = [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]
    for target in targets:
        if target.suffix[1:].lower() not in FORMATS:
            raise InputError(
                f"cannot draw to {str(target)!r}; end the name with .svg, .png or .pdf"
            )
    figure = result_or_graph_or_figure
    if isinstance(figure, Axes):
        figure = figure.figure.figure
    if not isinstance(figure, Figure):
        figure = figure_of(figure)
    for target in targets:
        write_atomically(target, render(figure, target.suffix[1:].lower()))


def render(figure: Figure, format: str) -> bytes:
    """The content of a file. Its text stays text, and the same figure gives the same bytes."""
    # Publishers ask for Type 42 fonts, but matplotlib embeds many fallback fonts badly that way.
    one_font = all(
        len(text.get_fontfamily()) <= 2 for ax in figure.axes for text in [ax.title, *ax.texts]
    )
    settings: Any = {
        "svg.fonttype": "none",
        "svg.hashsalt": "akci",
        "pdf.fonttype": 42 if one_font else 3,
        "text.hinting": "no_hinting",
    }
    undated = {
        "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
        "pdf": {"CreationDate": None},
    }
    dpi = min(_PNG_DPI, _PNG_MAX_PIXELS / max(figure.get_size_inches()))
    content = io.BytesIO()
    with (
        matplotlib.rc_context(settings),
        ignoring_missing_glyphs() if format == "svg" else nullcontext(),
    ):
        figure.savefig(content, format=format, dpi=dpi, metadata=undated.get(format))
    return content.getvalue()


def _sized(figure: Figure, width: float, height: float) -> Figure:
    figure.set(size_inches=(width / 72, height / 72), layout_engine="none", facecolor="white")
    return figure


def _size_in_points(ax: Axes) -> tuple[float, float]:
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def _aspect(ax: Axes) -> float:
    width, height = _size_in_points(ax)
    return width / height


def _frame(ax: Axes, centre: tuple[float, float], width: float, height: float) -> None:
    """Show this much of the layout, or more where a small graph would be blown up too far."""
    room = _size_in_points(ax)
    magnification = min(room[0] / width, room[1] / height, _MAX_MAGNIFICATION)
    (x, y), (half_width, half_height) = centre, (length / magnification / 2 for length in room)
    ax.set(xlim=(x - half_width, x + half_width), ylim=(y - half_height, y + half_height))
    ax.set_aspect("equal")
    ax.set_axis_off()
