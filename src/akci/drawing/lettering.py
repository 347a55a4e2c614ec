"""Column names as plain text: choosing fonts for them, measuring them and breaking them up."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.textpath import text_to_path

FONT_SIZE = 10.0
LINE_HEIGHT = 12.0
MAX_LINES = 4
_LINE_WIDTH = 92.0
# matplotlib ships this font, so a name takes the same room on every machine.
_FIRST_FAMILY = "DejaVu Sans"


def printable(name: object) -> str:
    """One line of text that XML can hold."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", " ".join(str(name).split())
    )


def families_for(names: Iterable[object]) -> tuple[str, ...]:
    """Installed font families that between them have the characters of `names`."""
    lacking = {ord(character) for name in names for character in printable(name)}
    families = []
    for family, file in _regular_fonts():
        if covered := lacking & _characters(file):
            families.append(family)
            lacking -= covered
        if not lacking:
            break
    return tuple(dict.fromkeys([_FIRST_FAMILY, *families, "sans-serif"]))


def _regular_fonts() -> list[tuple[str, str]]:
    """(family, file), the plainest first."""
    files = {
        font.name: font.fname
        for font in fontManager.ttflist
        # A "last resort" font claims every character, and draws a placeholder for each.
        if (font.style, font.weight) == ("normal", 400) and "Resort" not in font.name
    }
    order = sorted(files, key=lambda f: (f != _FIRST_FAMILY, "Sans" not in f, "Mono" in f, f))
    return [(family, files[family]) for family in order]


@lru_cache(maxsize=16)
def _characters(file: str) -> frozenset[int]:
    try:
        return frozenset(get_font(file).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()  # The font was removed or damaged since matplotlib listed it.


@contextmanager
def ignoring_missing_glyphs() -> Iterator[None]:
    """For work that draws no glyph: measuring, and SVG, whose viewer brings its own fonts."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ |Matplotlib currently does not support")
        yield


@lru_cache(maxsize=4096)
def text_width(text: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), size=FONT_SIZE)
    with ignoring_missing_glyphs():
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def wrap(name: object, families: tuple[str, ...]) -> list[str]:
    """The lines of a node's label. A name too long for any node loses its middle."""
    text = printable(name)
    if len(text) > 120:
        text = f"{text[:80]}…{text[-39:]}"
    limit = max(_LINE_WIDTH, text_width(text, families) / (MAX_LINES - 1))
    lines = [""]
    for piece in _pieces(text):
        if lines[-1] and text_width((lines[-1] + piece).rstrip(), families) > limit:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _pieces(text: str) -> Iterator[str]:
    """Runs between which a line may end: words, parts of snake_case or CamelCase, ideographs."""
    start = 0
    for end, (before, after) in enumerate(zip(text, text[1:], strict=False), start=1):
        if after != " " and (
            before in " _/"
            or (before in ".-" and after.isalpha())
            or (before.islower() and after.isupper() and " " not in text)
            or (unicodedata.east_asian_width(before) == "W" and after.isalpha())
            or (end - start >= 30 and unicodedata.category(after)[0] != "M")
        ):
            yield text[start:end]
            start = end
    yield text[start:]
