import runpy
import sys
from pathlib import Path

from matplotlib import pyplot

SCRIPT = Path(__file__).parents[2] / "examples" / "draw_graph.py"


def test_the_example_writes_its_pictures_and_report(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(tmp_path)])
    runpy.run_path(str(SCRIPT))
    pyplot.close()
    written = {path.name for path in tmp_path.iterdir()}
    assert written >= {"graph.svg", "tests.png", "errors.png", "report.html"}
