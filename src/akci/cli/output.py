"""The files that `--out` writes."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from akci.cli.console import say
from akci.errors import InputError
from akci.files import write_atomically
from akci.spreadsheets import as_cell

_GRAPH_FILES = {
    "result.json": "json",
    "edges.csv": "csv",
    "graph.graphml": "graphml",
    "graph.dot": "dot",
    "graph.tetrad.txt": "tetrad",
    "graph.dagitty": "dagitty",
}
_TABLES = {
    "discover": ["stability.csv", *_GRAPH_FILES],
    "compare": ["comparison.csv", "disagreements.csv", "runs.csv"],
}


class OutputFolder:
    """Made before the search, so that a bad path does not waste one."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, and --out takes a folder")
        path.mkdir(parents=True, exist_ok=True)
        self._path = path

    @classmethod
    def of(cls, options: Namespace) -> "OutputFolder | None":
        if "out" not in options:
            return None
        targets = {(options.out / name).resolve() for name in _TABLES[options.command]}
        for source in (getattr(options, name, None) for name in ("file", "truth", "knowledge")):
            if source and Path(source).resolve() in targets:
                raise InputError(f"--out would overwrite {source}; choose another folder")
        return cls(options.out)

    def write_discovery(self, result: Any, stable: Any, check: Any) -> None:
        from akci.drawing.figures import figure_of
        from akci.report.page import report_page

        for name, format in _GRAPH_FILES.items():
            try:
                result.write(self._path / name, format)
            except InputError as error:  # one format's limits should not cost the others
                say(f"Skipped {name}: {error}")
        draw = cache(figure_of)  # a layout is slow, and the report shows the same ones
        if stable is not None:
            self._write_table("stability.csv", stable.edges)
            self._draw("consensus", partial(draw, stable))
        self._draw("graph", partial(draw, result))
        write_atomically(self._path / "report.html", report_page(result, stable, check, draw=draw))
        say(f"Wrote the graph and its pictures to {self._path}; open {self._path / 'report.html'}.")

    def write_comparison(self, comparison: Any) -> None:
        self._write_table("comparison.csv", comparison.table)
        if hasattr(comparison, "runs"):
            self._write_table("runs.csv", comparison.runs)
        else:
            self._write_table("disagreements.csv", comparison.disagreements)
            if comparison.results:
                self._draw("graphs", comparison.plot)
        self._draw("scores", comparison.plot_scores)
        say(f"Wrote the tables and pictures to {self._path}.")

    def _write_table(self, name: str, table: pd.DataFrame) -> None:
        named = [column for column in ("source", "target", "a", "b") if column in table]
        guarded = {c: table[c].map(as_cell) for c in named}
        write_atomically(self._path / name, table.assign(**guarded).to_csv(index=False))

    def _draw(self, stem: str, figure: Callable[[], Any]) -> None:
        from akci.drawing.figures import FORMATS, save_drawing

        try:
            save_drawing(figure(), [self._path / f"{stem}.{format}" for format in FORMATS])
        except InputError as error:
            say(f"Skipped the picture {stem}: {error}")
