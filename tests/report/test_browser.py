"""The report as a reader meets it, in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from akci.report.page import write_report

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome is on the PATH")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1300,900",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

# Clicks land on whatever is on top at that point of the screen, as a mouse's would.
READER = """
const all = (selector) => [...document.querySelectorAll(selector)];
const clickAt = ({x, y}) =>
  document.elementFromPoint(x, y).dispatchEvent(new MouseEvent("click", {bubbles: true}));
const clickLabel = (name) => {
  const box = all("#graph text").find((text) => text.textContent === name).getBoundingClientRect();
  clickAt({x: box.x + box.width / 2, y: box.y + box.height / 2});
};
const pick = (id, name) => {
  byId(id).value = [...byId(id).options].find((option) => option.text === name).value;
  byId(id).dispatchEvent(new Event("change"));
};
const panel = () => ({
  text: byId("explanation").textContent,
  points: all("#scatter circle").map((dot) => [dot.cx.baseVal.value, -dot.cy.baseVal.value]),
  rows: all("#edges .chosen").length,
});
const seen = {edges: [], rows: []};
for (const line of all("#graph .halo").reverse()) {
  clickAt(line.getPointAtLength(line.getTotalLength() / 2).matrixTransform(line.getScreenCTM()));
  seen.edges.unshift(panel());
}
for (const row of all("#edges tbody tr")) { row.click(); seen.rows.push(panel()); }
clickLabel("<script>"); clickLabel("$y$ 年龄"); seen.absent = panel();
pick("first", "alone"); pick("second", "<b>constant"); seen.constant = panel();
seen.strays = all("img, b").length + document.scripts.length - 3;
seen.requests = performance.getEntriesByType("resource").length;
seen.cells = all("#edges td").map((cell) => cell.textContent);
document.body.textContent = JSON.stringify(seen);
"""


@pytest.fixture(scope="module")
def seen(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    page = folder / "report.html"
    write_report(result, page)
    with page.open("a", encoding="utf-8") as file:
        file.write(f"<script>{READER}</script>")
    command = [
        BROWSER,
        *FLAGS,
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
        page.as_uri(),
    ]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    body = re.search(r"<body>(\{.*\})", run.stdout)
    assert body, f"a script on the page failed:\n{run.stderr}"
    return json.loads(html.unescape(body[1]))


def correlation(panel):
    return np.corrcoef(np.transpose(panel["points"]))[0, 1]


def test_names_are_text_and_nothing_is_fetched(seen, table):
    assert set(table.columns[:3]) <= set(seen["cells"])
    assert (seen["strays"], seen["requests"]) == (0, 0)


@pytest.mark.parametrize("where", ["edges", "rows"])
def test_clicking_an_edge_shows_its_evidence_and_dependent_residuals(seen, result, where):
    assert len(seen[where]) == 2
    for panel, edge in zip(seen[where], result.edges.itertuples(), strict=True):
        assert panel["text"] == result.explain(edge.source, edge.target)
        assert (len(panel["points"]), panel["rows"]) == (400, 1)
        assert correlation(panel) > 0.4


def test_clicking_two_nodes_shows_the_separating_set_and_unrelated_residuals(seen, table):
    assert f"separated given {{{table.columns[1]}}}" in seen["absent"]["text"]
    assert table.corr().iloc[0, 2] > 0.7
    assert abs(correlation(seen["absent"])) < 0.15
    assert seen["absent"]["rows"] == 0


def test_a_column_that_was_set_aside_says_why(seen, result):
    assert result.set_aside["<b>constant"] in seen["constant"]["text"]
    assert seen["constant"]["points"] == []
