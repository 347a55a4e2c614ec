import os
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from akci.cli import main
from akci.graphs.marks import edge_list
from akci.graphs.reading import read_graph
from akci.oracle import Oracle
from akci.search.result import load
from akci.simulation import FAMILIES

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 300))
TABLE = pd.DataFrame({"=z": A, "b": B, "my c": A + B + NOISE / 2, "same": 1}).round(4)
EDGES = [("=z", "my c", "-->"), ("b", "my c", "-->")]


@pytest.fixture
def akci(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", sep=";", decimal=",")

    def run(arguments, status=0):
        assert main(shlex.split(arguments)) == status
        return capsys.readouterr()

    return run


def test_discover_prints_edges_alone_on_standard_output(akci, tmp_path):
    out, err = akci("discover t.csv --explain b =z --check")
    assert [line.split("\t")[0] for line in out.splitlines()] == ["=z --> my c", "b --> my c"]
    for remark in ["saved index", "'same' is constant", "not adjacent", "Markov check"]:
        assert remark in err
    (tmp_path / "printed.txt").write_text(out)
    assert edge_list(read_graph("printed.txt")) == EDGES


def test_options_reach_the_search_and_every_file_is_written(akci, tmp_path):
    (tmp_path / "k.toml").write_text('tiers = [["b"], ["my c"]]')
    options = "--algorithm fci --alpha 0.01 --max-depth 1 --seed 3 --jobs 1 --knowledge k.toml"
    out, _ = akci(f"discover t.csv {options} --drop same --resamples 3 --out a/b")
    assert out.startswith("=z o-> my c") and "frequency=1.00" in out
    result = load("a/b/result.json")
    expected = {"algorithm": "fci", "alpha": 0.01, "max_depth": 1, "rng": 3}
    assert result.settings.items() >= expected.items() and result.settings["knowledge"]
    assert list(result.graph) == ["=z", "b", "my c"]
    for name in ["edges.csv", "graph.graphml", "graph.tetrad.txt", "stability.csv"]:
        assert edge_list(read_graph(f"a/b/{name}")) == edge_list(result.graph)
    assert "'=z" in (tmp_path / "a/b/stability.csv").read_text()
    assert "saved index" in (tmp_path / "a/b/report.html").read_text()
    for name in ["graph.svg", "graph.png", "graph.pdf", "graph.dot", "consensus.svg"]:
        assert (tmp_path / "a/b" / name).stat().st_size


def test_knowledge_may_name_columns_that_this_run_leaves_out(akci, tmp_path):
    (tmp_path / "k.toml").write_text('tiers = [["my c", "=z"], ["b"]]\nrequired = [["=z", "b"]]')
    out, err = akci("discover t.csv --drop =z --knowledge k.toml")
    assert [line.split("\t")[0] for line in out.splitlines()] == ["my c --> b"]
    assert "left out: '=z'" in err
    (tmp_path / "k.toml").write_text("")
    assert "k.toml" in akci("discover t.csv --knowledge k.toml", status=2).err.splitlines()[-1]


def test_keep_lets_a_counter_into_the_search_and_its_resamples(akci):
    dose = np.arange(1, 301)
    pd.DataFrame({"dose": dose, "response": dose / 50 + NOISE}).to_csv("d.csv", index=False)
    out, err = akci("discover d.csv")
    assert out == "" and "--keep" in err
    out, err = akci("discover d.csv --keep dose --resamples 2")
    assert out.startswith("dose --- response") and "frequency=1.00" in out and "Note" not in err


def test_a_failed_check_gives_advice_in_the_commands_terms(akci, tmp_path):
    close = A[:, None] + np.random.default_rng(1).normal(size=(300, 6)) / 2
    pd.DataFrame(close).add_prefix("x").to_csv("close.csv", index=False)
    (tmp_path / "k.toml").write_text('forbidden = [["x*", "*"]]')
    _, err = akci("discover close.csv --knowledge k.toml --check")
    assert "more, in the report" in err and "Try --algorithm pc-refined" in err


def test_test_prints_the_oracles_pvalue(akci):
    out, _ = akci("test t.csv =z b --given 'my c' --seed 2")
    figures = dict(word.split("=") for word in out.split())
    expected = Oracle(TABLE, rng=2)("=z", "b", ["my c"])
    assert float(figures["pvalue"]) == pytest.approx(expected, rel=1e-3, abs=0)
    assert figures["n"] == "300"


def test_compare_scores_against_a_file(akci, tmp_path):
    (tmp_path / "truth.txt").write_text("=z --> my c\nb --> my c\n")
    out, _ = akci("compare t.csv --tests akci --alpha .01 .05 --truth truth.txt --out o")
    assert out.split("\n")[0].split()[-1] == "shd"
    assert pd.read_csv("o/comparison.csv").shd.tolist() == [0, 0]
    assert {"graphs.svg", "scores.png", "disagreements.csv"} <= set(os.listdir("o"))


def test_compare_on_simulations(akci):
    out, _ = akci("compare --simulate linear --tests akci --graphs 2 --nodes 4 --rows 99")
    assert "linear" in out and "±" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("discover absent.csv", "cannot read absent.csv"),
        ("discover t.csv --alpha 2", "--alpha must"),
        ("discover t.csv --selection-bias", "add --algorithm fci"),
        ("discover --drop b t.csv", "before any option"),
        ("discover t.csv --columns b,same", "no comma"),
        ("discover t.csv --keep weight", "the columns are '=z', 'b', 'my c', 'same'"),
        ("discover t.csv --alpha high", "--alpha"),
        ("discover t.csv --seed -1", "seed"),
        ("discover t.csv --test fisher", "fisherz"),
        ("discover t.csv --drop sam", "'same'"),
        ("discover t.csv --columns b", "two columns"),
        ("discover t.csv --knowledge absent.toml", "absent.toml"),
        ("discover t.csv --resamples 0", "resamples"),
        ("discover t.csv --out t.csv", "folder"),
        ("test t.csv b B", "nearest name is 'b'"),
        ("compare", "--simulate"),
        ("compare t.csv --truth t.csv", "matrix"),
        ("compare t.csv --truth comparison.csv --out .", "would overwrite"),
        ("compare --simulate wavy", "no family"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(akci, arguments, message):
    out, err = akci(arguments, status=2)
    (line,) = [line for line in err.splitlines() if not line.startswith("Note: ")]
    assert out == "" and line.startswith("akci: ") and message in line


def test_help_loads_nothing_heavy_and_names_every_family():
    command = [sys.executable, "-X", "importtime", "-m", "akci", "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "causallearn" not in done.stderr and "matplotlib" not in done.stderr
    assert all(family in "".join(done.stdout.split()) for family in FAMILIES)


def is_a_busy_worker(process):
    # The resource trackers are children too. They can be slow to import, and outlive the command.
    return sum(process.cpu_times()[:2]) > 1.5 and "resource_tracker" not in str(process.cmdline())


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_the_command_and_its_worker():
    arguments = ["compare", "--simulate", "--tests", "paper", "--graphs", "1000"]
    command = psutil.Popen(
        [sys.executable, "-m", "akci", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        while not (busy := [p for p in command.children() if is_a_busy_worker(p)]):
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(signal.SIGINT)
        assert command.communicate(timeout=20)[1] == "akci: interrupted\n"
    finally:
        if command.poll() is None:
            command.kill()
    assert command.returncode == 130
    assert not busy[0].is_running()
