"""Nodes, edges and legends as matplotlib artists that keep their proportions at any size."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text

from akci.drawing.layout import Layout
from akci.drawing.lettering import FONT_SIZE, LINE_HEIGHT, text_width
from akci.drawing.ports import CORNER_RADIUS, MARK_LENGTH
from akci.drawing.strokes import INK, Legend, Stroke
from akci.graphs.marks import ARROW, CIRCLE

_CIRCLE_RADIUS = 2.9
_SAMPLE_LENGTH = 28.0
_WORDS_OFFSET = _SAMPLE_LENGTH + 5
_COLUMN_GAP = 16.0
_LEGEND_FONT_SIZE = 8.5
_LEGEND_ROW = 13.0


def _magnification(artist: Artist) -> float:
    """Points on the page for each point of the layout."""
    figure: Any = artist.figure
    (left, _), (right, _) = artist.get_transform().transform([(0, 0), (1, 0)])
    return abs(right - left) * 72 / figure.dpi


class _Shape(PathPatch):
    """A patch whose line grows and shrinks with the Axes, where matplotlib's would not."""

    def __init__(
        self, path: Path, width: float, dashes: Sequence[float] | None = None, **style: Any
    ):
        super().__init__(path, in_layout=False, **style)
        self._width = width
        if dashes:
            self.set_linestyle((0, [length / width for length in dashes]))

    def draw(self, renderer: RendererBase) -> None:
        self.set_linewidth(self._width * _magnification(self))
        super().draw(renderer)
        self.stale = False


class _Label(Text):
    """Plain text that grows and shrinks with the Axes, and so always fits its node."""

    def __init__(self, x: float, y: float, text: str, size: float, **style: Any):
        # The baseline, unlike the centre, is the same whatever letters a line has.
        super().__init__(
            x,
            y - 0.35 * size,
            text,
            parse_math=False,
            usetex=False,
            fontsize=size,
            fontweight="normal",
            in_layout=False,
            clip_on=True,
            **style,
        )
        self._size = size

    def draw(self, renderer: RendererBase) -> None:
        size = self._size * _magnification(self)
        if size >= 1:  # matplotlib draws nothing smaller, and would overflow the node.
            self.set_fontsize(size)
            super().draw(renderer)
        self.stale = False


def node_size(lines: Sequence[str], families: tuple[str, ...]) -> tuple[float, float]:
    widest = max(text_width(line, families) for line in lines)
    return max(30, 1.05 * widest + 14), LINE_HEIGHT * len(lines) + 10


def draw_graph(
    ax: Axes,
    layout: Layout,
    labels: Mapping[Hashable, Sequence[str]],
    strokes: Sequence[Stroke],
    families: tuple[str, ...],
) -> None:
    """In SVG, the parts have ids `node-3`, `edge-7` and so on, by their place in the arguments."""
    for number, stroke in enumerate(strokes):
        pair = (stroke.source, stroke.target)
        route = layout.routes[pair] if pair in layout.routes else layout.routes[pair[::-1]][::-1]
        _draw_stroke(ax, route, stroke, f"edge-{number}")
    linked = {node for stroke in strokes for node in (stroke.source, stroke.target)}
    for number, (node, lines) in enumerate(labels.items()):
        (x, y), (width, height) = layout.centres[node], layout.sizes[node]
        fill, border, ink = (
            ("#eef3f8", "#5c6f84", "#11161c") if node in linked else ("white", "#b4bcc6", "#5a6470")
        )
        box = BoxStyle.Round(pad=0, rounding_size=CORNER_RADIUS)(
            x - width / 2, y - height / 2, width, height, 1
        )
        ax.add_artist(
            _Shape(box, 0.8, facecolor=fill, edgecolor=border, zorder=2, gid=f"node-{number}")
        )
        for row, line in enumerate(lines):
            line_y = y + LINE_HEIGHT * ((len(lines) - 1) / 2 - row)
            ax.add_artist(
                _Label(x, line_y, line, FONT_SIZE, ha="center", color=ink, family=families)
            )


def _draw_stroke(ax: Axes, route: np.ndarray, stroke: Stroke, gid: str | None = None) -> None:
    """A line along `route`, stopping short at each end that has an arrowhead or a circle."""
    line = route.copy()
    for end, inner, mark in zip((0, -1), (1, -2), stroke.ends, strict=True):
        tip, stub = route[end], route[inner] - route[end]
        back = stub / np.hypot(*stub)
        if mark == ARROW:
            base = tip + back * MARK_LENGTH
            side = np.array([-back[1], back[0]]) * (2.3 + 0.55 * stroke.width)
            outline = Path([tip, base + side, base - side, tip], closed=True)
            shape = _Shape(outline, 0, facecolor=stroke.colour)
            line[end] = tip + stub * 0.7
        elif mark == CIRCLE:
            outline = Path.circle(tip + back * (_CIRCLE_RADIUS + 0.9), _CIRCLE_RADIUS)
            shape = _Shape(outline, 1, facecolor="white", edgecolor=stroke.colour)
            line[end] = tip + stub * 0.7
        else:
            continue
        shape.set(zorder=2.5, gid=gid and f"{gid}-{'target' if end else 'source'}")
        ax.add_artist(shape)
    codes = [Path.MOVETO, Path.LINETO, *[Path.CURVE4] * (len(route) - 3), Path.LINETO]
    ax.add_artist(
        _Shape(
            Path(line, codes),
            stroke.width,
            stroke.dashes,
            fill=False,
            edgecolor=stroke.colour,
            snap=False,
            gid=gid,
        )
    )


class LegendBox:
    """A legend in one row if that fits `max_width`, or else with a column for each group."""

    def __init__(self, legend: Legend, max_width: float, families: tuple[str, ...]):
        self._families = families
        row = [[entry] for group in legend for entry in group]
        self._columns = row if sum(map(self._column_width, row)) <= max_width else legend
        self.width = max(0, sum(map(self._column_width, self._columns)) - _COLUMN_GAP)
        self.height = _LEGEND_ROW * max((len(column) + 1 for column in self._columns), default=0)

    def _column_width(self, column: Sequence[tuple[Stroke, str]]) -> float:
        widest = max(text_width(words, self._families) for _, words in column)
        return _WORDS_OFFSET + widest * _LEGEND_FONT_SIZE / FONT_SIZE + _COLUMN_GAP

    def draw(self, ax: Axes, centre: float) -> None:
        """Draw it below y = 0."""
        x = centre - self.width / 2
        spline = np.linspace(MARK_LENGTH, _SAMPLE_LENGTH - MARK_LENGTH, 4)
        for column in self._columns:
            for row, (stroke, words) in enumerate(column):
                y = -_LEGEND_ROW * (row + 1.5)
                route = np.array([(x + along, y) for along in (0, *spline, _SAMPLE_LENGTH)])
                _draw_stroke(ax, route, stroke)
                style = {"color": INK, "family": self._families}
                ax.add_artist(_Label(x + _WORDS_OFFSET, y, words, _LEGEND_FONT_SIZE, **style))
            x += self._column_width(column)
