"""Imports run one way, and the slow libraries load only where they are used."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import akci

ROOT = Path(__file__).parents[1]

# Lowest first. A part imports only from the lines above its own.
LAYERS = [
    {"errors", "files", "spreadsheets", "blas"},
    {"names"},
    {"stats", "tables", "graphs", "simulation"},
    {"cache"},
    {"samples"},
    {"pairing", "sufficiency"},
    {"looks"},
    {"oracle"},
    {"search"},
    {"portable", "drawing"},
    {"comparison", "resampling", "report"},
    {"cli"},
    {"akci", "__main__"},
    {"akci_adapters"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
# The same within `stats`, above its plain modules.
STATS_LAYERS = ["nearness", "fit", "witnesses", "misfit", "growth", "retest", "default"]
# A notebook asks the result itself for its picture, so this import is made then, against the flow.
UPWARD = {("akci.search.result", "akci.report.notebook")}
# Made only for a DataFrame, so that an array needs no pandas.
DEFERRED = {("akci.tables.table", "akci.tables.columns")}

SOURCES = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("src", "adapters")
    for path in (ROOT / top).rglob("*.py")
}


def imported_by(path):
    """The project's own modules that a file imports anywhere, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            found.update(name if name in SOURCES else node.module for name in members)
    return found & SOURCES.keys()


def part_of(module):
    return module.removeprefix("akci.").split(".")[0]


IMPORTS = {(module, other) for module, path in SOURCES.items() for other in imported_by(path)}


def test_every_part_has_a_layer():
    assert set(map(part_of, SOURCES)) == set(LEVEL)


def test_a_part_imports_only_from_lower_layers():
    between = {(a, b) for a, b in IMPORTS if part_of(a) != part_of(b)}
    assert {(a, b) for a, b in between if LEVEL[part_of(a)] <= LEVEL[part_of(b)]} == UPWARD


def test_the_statistics_import_only_from_lower_layers():
    def level(module):
        part = module.split(".")[2]
        return STATS_LAYERS.index(part) if part in STATS_LAYERS else -1

    within = [(a, b) for a, b in IMPORTS if a.startswith("akci.stats.") and part_of(b) == "stats"]
    assert {level(a) for a, _ in within} >= set(range(len(STATS_LAYERS)))
    assert [(a, b) for a, b in within if level(a) < level(b)] == []


def test_no_modules_import_each_other_in_a_circle():
    sorter = graphlib.TopologicalSorter()
    for module, other in IMPORTS - UPWARD - DEFERRED:
        sorter.add(module, other)
    order = list(sorter.static_order())
    assert order.index("akci.errors") < order.index("akci.cli")


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import akci", {"numpy"}),
        ("import akci; akci.ci_test(range(50), [i % 7 for i in range(50)])", set()),
        ("from akci.cli import main; main(['--help'])", {"pandas"}),
    ],
)
def test_start_up_loads_neither_causal_learn_nor_matplotlib(code, unwanted):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    run = subprocess.run(
        [sys.executable, "-c", f"{listing}\n{code}"], capture_output=True, text=True, check=True
    )
    loaded = set(run.stderr.split())
    assert "akci" in loaded
    assert "--help" not in code or "discover" in run.stdout
    assert not loaded & {"causallearn", "matplotlib", *unwanted}


def test_every_public_name_loads_and_is_in_the_reference():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))
    assert {getattr(akci, name).__name__ for name in akci.__all__} == set(akci.__all__)
    assert set(akci.__all__) - documented == set()
