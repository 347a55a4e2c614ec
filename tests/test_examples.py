"""The scripts in examples/, run in this process to save their imports."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a script from an empty folder, and return its variables and what it printed."""

    def run_script(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name])
        variables = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return variables, capsys.readouterr().out

    yield run_script
    pyplot.close("all")


def test_learn_structure_prints_two_graphs(run):
    _, printed = run("learn_structure.py")
    ours, plugged_in = printed.split("causal-learn's pc")
    assert "bmi --> progression" in ours and "progression -->" not in ours
    assert re.search(r"bmi --. progression|progression --> bmi", plugged_in)


def test_compare_tests_finishes_every_test(run, tmp_path):
    variables, printed = run("compare_tests.py")
    assert variables["comparison"].table["status"].tolist() == ["ok"] * 3
    assert "shd" in printed and "rcit" in (tmp_path / "compare_tests.svg").read_text()


def test_draw_graph_writes_its_pictures_and_report(run, tmp_path):
    run("draw_graph.py")
    written = {path.name for path in (tmp_path / "pictures").iterdir()}
    assert written >= {"graph.svg", "tests.png", "errors.png", "report.html"}


def test_effect_estimate_finds_the_simulated_effect(run):
    pytest.importorskip("dowhy")
    variables, _ = run("effect_estimate.py")
    assert variables["effect"].value == pytest.approx(variables["TRUE_EFFECT"], abs=0.05)
    assert not variables["effect"].unoriented


def test_the_readme_lists_every_script():
    listed = set(re.findall(r"^\| `(\w+\.py)`", (EXAMPLES / "README.md").read_text(), re.MULTILINE))
    assert listed == {path.name for path in EXAMPLES.glob("*.py")}
