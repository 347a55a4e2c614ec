"""The manual's code runs, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
EXTRAS = {"docs/adapters.md": ["pgmpy", "tigramite"]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def anchors(page):
    """The fragments that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in read(page)])
def test_the_python_blocks_run_in_order(page, tmp_path, monkeypatch, request):
    for module in EXTRAS.get(page, []):
        pytest.importorskip(module)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: pyplot.close("all"))
    text, namespace = read(page), {"__name__": "__main__"}
    blocks = [block for block in BLOCK.finditer(text) if block[1] == "python"]
    assert len(blocks) == text.count("```python"), "a block is indented or not closed"
    for block in blocks:
        padding = "\n" * text.count("\n", 0, block.start(2))  # tracebacks give the page's lines
        exec(compile(padding + block[2], ROOT / page, "exec"), namespace)


@pytest.mark.parametrize("page", [*PAGES, "examples/README.md"])
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", read(page)))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        name, _, fragment = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (fragment and fragment not in anchors(target)):
            broken.append(link)
    assert broken == []
