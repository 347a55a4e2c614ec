"""A comparison's table as text and as a chart."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DECIMALS = {"seconds": 2, "questions": 0, "edges": 0, "shd": 0, "finished": 0}
_SHORT = {"adjacency": "adj", "arrowhead": "arrow", "precision": "prec", "recall": "rec"}
_TITLES = {
    "shd": "Structural Hamming distance (lower is better)",
    "adjacency_f1": "Adjacency F1",
    "edges": "Edges",
    "seconds": "Seconds",
}
# Okabe and Ito's colours, each with its own marker, for colour-blind readers and for print.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^DvPX*"


def as_text(table: pd.DataFrame) -> str:
    """A table that fits a terminal, with the reason for each failure under it."""
    averaged = "finished" in table
    shown = {key: table[key].map(str) for key in ("family", "test", "alpha") if key in table}
    for name in table.select_dtypes("number").columns.drop("alpha"):
        if averaged and name.endswith(("_se", "precision", "recall", "questions")):
            continue
        error = table.get(f"{name}_se")
        decimals = max(_DECIMALS.get(name, 2), 0 if error is None else 1)
        spell = f"{{:,.{decimals}f}}".format
        cells = table[name].map(spell)
        if error is not None:
            cells = cells.where(error.isna(), cells + " ± " + error.map(spell))
        heading = "_".join(_SHORT.get(word, word) for word in name.split("_"))
        shown[heading] = cells.where(table[name].notna(), "-")
    failures = table.loc[table["status"] != "ok", ["test", "status"]].drop_duplicates()
    lines = [f"{test} {status}" for test, status in failures.itertuples(index=False)]
    return "\n".join([pd.DataFrame(shown).to_string(index=False), *lines])


def chart(table: pd.DataFrame) -> "Figure":
    """A row of panels, one a figure. A sweep over several families has a row for each family."""
    from matplotlib.figure import Figure

    measures = ["shd", "adjacency_f1", "seconds"] if "shd" in table else ["edges", "seconds"]
    sweep = table["alpha"].nunique() > 1
    along = "alpha" if sweep else "family" if "family" in table else "test"
    by_family = sweep and "family" in table
    parts = list(table.groupby("family", sort=False)) if by_family else [("", table)]
    figure = Figure(figsize=(3.9 * len(measures), 2.8 * len(parts) + 0.9), layout="constrained")
    grid = figure.subplots(len(parts), len(measures), squeeze=False)
    for axes, (family, part) in zip(grid, parts, strict=True):
        axes[0].set_ylabel(family)
        for ax, measure in zip(axes, measures, strict=True):
            _panel(ax, part, along, measure)
    legend = figure.legend(
        *grid[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=7,
        frameon=False,
        title="Means, with bars of one standard error" if "finished" in table else None,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _panel(ax: "Axes", table: pd.DataFrame, along: str, measure: str) -> None:
    places = table[along].unique().tolist()
    tests = table.groupby("test", sort=False)
    for number, (test, rows) in enumerate(tests):
        shift = 0 if along == "test" else 0.4 * (number - (len(tests) - 1) / 2) / len(tests)
        ax.errorbar(
            np.array([places.index(place) for place in rows[along]]) + shift,
            rows[measure].where(rows["edges"].notna()),
            rows.get(f"{measure}_se"),
            label=test if (rows["status"] == "ok").all() else f"{test} (did not finish)",
            color=_COLOURS[number % len(_COLOURS)],
            marker=_MARKERS[number % len(_MARKERS)],
            linestyle="-" if along == "alpha" else "",
            capsize=2,
            clip_on=False,
        )
    slant: dict[str, Any] = (
        {"rotation": 30, "ha": "right"} if along != "alpha" and len(places) > 3 else {}
    )
    ax.set_xticks(range(len(places)), [*map(str, places)], parse_math=False, **slant)
    ax.set(xlim=(-0.5, len(places) - 0.5), xlabel="alpha" if along == "alpha" else "")
    ax.set_title(_TITLES[measure], size=10)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9")
    times = table["seconds"].where(table["edges"].notna())
    if measure == "seconds" and times.max() > 20 * times.min():
        ax.set_yscale("log")
    elif measure != "adjacency_f1":
        ax.set_ylim(bottom=0)
