import base64
import json
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

from akci.errors import InputError
from akci.report import evidence, page
from akci.report.page import write_report
from akci.search.discovery import discover
from akci.search.knowledge import Knowledge
from akci.search.result import load


@pytest.fixture
def report(tmp_path):
    def write(result, **options):
        write_report(result, tmp_path / "report.html", **options)
        text = (tmp_path / "report.html").read_text(encoding="utf-8")
        return text, json.loads(re.search(r'id="data">(.*?)</script>', text)[1])

    return write


def test_the_page_admits_to_embedding_data_and_can_do_without(result, report):
    text, data = report(result)
    assert data["residuals"] and "embeds residuals of 400 rows" in text and "Passed." in text
    text, data = report(result, residuals=False)
    assert not data["residuals"] and "embeds residuals" not in text


def test_a_loaded_result_keeps_its_evidence_but_has_no_plots(result, report, tmp_path):
    result.save(tmp_path / "result.json")
    text, data = report(load(tmp_path / "result.json"))
    assert sorted(data["pairs"]) == sorted(report(result)[1]["pairs"])
    assert not data["residuals"] and "Not run: a loaded result holds no data" in text


def test_a_pag_from_another_test(table, report):
    text, data = report(discover(table, algorithm="fci", test=lambda x, y, given: 0.0))
    assert data["residuals"] and "not from the test &lt;lambda&gt;" in text
    assert "Not run: markov_check needs a CPDAG" in text


def test_a_failed_check_lists_what_the_table_contradicts(table, report):
    a, b = table.columns[:2]
    text, _ = report(discover(table, knowledge=Knowledge(forbidden=[(a, b), (b, a)])))
    section = re.search(r'id="markov">(.*?)</section>', text, re.DOTALL)[1]
    assert "Failed." in section and "<td>&lt;script&gt;</td>" in section


def test_incomplete_rows_are_marked_and_not_plotted(table, report):
    holed = table.iloc[:300, :2].copy()
    holed.iloc[:100, 0] = np.nan
    residuals = report(discover(holed))[1]["residuals"].values()
    assert sorted(base64.b64decode(text).count(0) for text in residuals) == [0, 100]


def test_past_the_limits_edges_keep_their_explanations(result, report, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_EXPLAINED_PAIRS", 1)
    monkeypatch.setattr(evidence, "MAX_PAIRS", 4)
    monkeypatch.setattr(page, "_MAX_PAIRS_TIMES_ROWS", 100)
    text, data = report(result)
    assert [len(pair) for pair in data["pairs"]] == [5, 5, 4, 4]
    assert "Not run: it would be slow" in text
    assert "Passed." in report(result, markov_check=result.markov_check())[0]


def test_stability_adds_frequencies_and_the_consensus(result, report):
    stability = SimpleNamespace(graph=result.graph, edges=result.edges.assign(frequency=[0.85, 1]))
    text, _ = report(result, stability=stability)
    assert "<td>85%</td>" in text and 'alt="The consensus graph"' in text
    stability.graph = nx.DiGraph([("alone", "stranger")])
    with pytest.raises(InputError, match="stranger"):
        report(result, stability=stability)


def test_an_array_with_no_edges(report):
    text, data = report(discover(np.random.default_rng(0).normal(size=(100, 2)), alpha=0.001))
    assert data["names"] == ["0", "1"] and "found no edge" in text


def test_a_bare_graph_is_refused(result, report):
    with pytest.raises(InputError, match="needs the result of akci.discover"):
        report(result.graph)


def test_a_notebook_gets_a_picture_and_escaped_names(result):
    view = result._repr_html_()
    assert "<script" not in view and "<b>" not in view and "<td>&lt;script&gt;</td>" in view
    picture = base64.b64decode(re.search(r'base64,(.*?)"', view)[1])
    assert "$y$ 年龄" in ElementTree.fromstring(picture).itertext()
