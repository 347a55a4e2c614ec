"""The command's options and help. Nothing slow is imported here.

An option that is not given is left out of the namespace, so the library's default applies.
"""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from akci.errors import InputError

_PEERS = "fisherz, mv_fisherz, chisq, gsq, kci, fastkci or rcit"

_OVERVIEW = """\
examples:
  akci discover data.csv --out results
  akci test data.csv dose outcome --given age sex
  akci compare data.csv --tests akci fisherz rcit --truth edges.csv

`akci COMMAND --help` lists a command's options."""

_EDGES = """\
One edge is printed a line, with the largest p-value found for it and its strength from 0 to 1:
  a --> b   a causes b
  a --- b   one causes the other, and the data cannot tell which
  a o-> b   (fci) b does not cause a: a causes b, or they have a hidden common cause
  a <-> b   (fci) neither causes the other: they have a hidden common cause
  a o-o b   (fci) any of these

examples:
  akci discover data.csv --drop id --categorical region --out results
  akci discover data.xlsx --algorithm fci --max-depth 3 --resamples 100"""

_SCORES = """\
shd, the structural Hamming distance, counts the edges that are missing, extra or otherwise
marked than in the truth's equivalence class.

examples:
  akci compare data.csv --tests akci fisherz kci --time-limit 60 --out results
  akci compare data.csv --truth edges.csv --alpha 0.001 0.01 0.05
  akci compare --simulate linear additive --graphs 10 --out results"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            **settings,
        )

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: FILE"):  # an option that takes names may have taken it
            message += ", before any option"
        raise InputError(f"{message}; see `{self.prog} --help`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"akci {version('akci')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="akci",
        description="Learn a causal graph from a table of observations.",
        epilog=_OVERVIEW,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, epilog: str) -> argparse.ArgumentParser:
        description = f"{purpose[0].upper()}{purpose[1:]}."
        subparser = commands.add_parser(name, help=purpose, description=description, epilog=epilog)
        subparser.add_argument(
            "file",
            metavar="FILE",
            nargs="?" if name == "compare" else None,
            help="a table with one column a variable: CSV, TSV, text with spaces, Parquet or Excel",
        )
        return subparser

    _add_discover(command("discover", "learn a causal graph and print its edges", _EDGES))
    _add_test(
        command(
            "test",
            "test whether two columns are independent, given others",
            "A small p-value is evidence that X and Y are dependent.",
        )
    )
    _add_compare(command("compare", "run the same search with several tests", _SCORES))
    return parser


def _add_discover(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        metavar="DIR",
        type=Path,
        help="write report.html, pictures, the graph in several formats and result.json here",
    )
    add(
        "--test",
        metavar="T",
        type=str.lower,
        help=f"akci (default), paper (the test as published), or causal-learn's {_PEERS}",
    )
    add(
        "--alpha",
        metavar="P",
        type=float,
        help="a p-value above this removes an edge, so lower is sparser (default: 0.05)",
    )
    _add_search(parser)
    add(
        "--resamples",
        metavar="N",
        type=int,
        help="repeat the search on N random halves of the rows, and count how often edges appear",
    )
    add("--check", action="store_true", help="test whether the table agrees with the graph")
    add(
        "--explain",
        metavar=("A", "B"),
        nargs=2,
        action="append",
        help="say why these two columns are joined or not",
    )
    add(
        "--jobs",
        dest="n_jobs",
        metavar="N",
        type=int,
        help="cores to use (default: all, on a run long enough to gain)",
    )
    _add_table(parser)


def _add_test(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("x", metavar="X", help="a column's name")
    add("y", metavar="Y", help="another column's name")
    add("--given", metavar="Z", nargs="*", action="extend", help="the columns to condition on")
    add("--variant", choices=["default", "paper"], help="paper is the test as it was published")
    _add_seed(parser)
    _add_table(parser, pick=False)


def _add_compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, help="write the tables as CSV and the pictures here")
    add(
        "--tests",
        metavar="T",
        type=str.lower,
        nargs="+",
        action="extend",
        help=f"any of akci, paper, {_PEERS} (default: akci fisherz rcit)",
    )
    add(
        "--truth",
        metavar="FILE",
        help="score against this graph: an edge list, an adjacency CSV (row = cause), Tetrad "
        "text or GraphML",
    )
    add(
        "--alpha",
        metavar="P",
        type=float,
        nargs="+",
        action="extend",
        help="one level, or several to sweep (default: 0.05)",
    )
    _add_search(parser)
    add(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        help="stop a test after this long, and go on with the next (default: 300)",
    )
    add(
        "--memory-limit",
        metavar="GIB",
        type=float,
        help="the same for memory (default: 2 GiB and 20 times the table's size)",
    )
    add = parser.add_argument_group("simulated tables, in place of FILE").add_argument
    add(
        "--simulate",
        dest="families",
        metavar="FAMILY",
        nargs="*",
        help="linear, additive, interacting, heteroskedastic, post-nonlinear, thresholds or "
        "mixed (none named: all)",
    )
    add("--graphs", dest="n_graphs", metavar="N", type=int, help="graphs a family (default: 5)")
    add("--nodes", dest="n_columns", metavar="N", type=int, help="nodes a graph (default: 8)")
    add("--rows", dest="n_rows", metavar="N", type=int, help="rows a table (default: 500)")
    add("--degree", metavar="D", type=float, help="mean neighbours of a node (default: 2.4)")
    _add_table(parser)


def _add_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--algorithm",
        type=str.lower,
        choices=["pc", "fci", "pc-refined"],
        help="pc (default) assumes no hidden common cause, fci allows them, and pc-refined wins "
        "back edges that pc loses",
    )
    parser.add_argument(
        "--selection-bias", action="store_true", help="for fci: the rows may be a selected sample"
    )
    parser.add_argument(
        "--max-depth",
        metavar="K",
        type=int,
        help="condition on at most K columns; try 2 or 3 on a wide table (default: no limit)",
    )
    parser.add_argument(
        "--knowledge",
        metavar="FILE",
        help="tiers and required or forbidden edges: Tetrad text, .json, or .toml such as "
        'tiers = [["age", "sex"], ["dose"]]',
    )
    _add_seed(parser)


def _add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", dest="rng", metavar="N", type=_seed, help="seeds every random choice (default: 0)"
    )


def _add_table(parser: argparse.ArgumentParser, pick: bool = True) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    names: dict[str, Any] = {"metavar": "NAME", "nargs": "+", "action": "extend"}
    if pick:
        add("--columns", **names, help="use only these columns")
        add("--drop", **names, help="leave these columns out")
        add("--keep", **names, help="these are variables, though they look like counters or clocks")
    add("--categorical", **names, help="these columns' numbers are labels, with no order")
    add("--sheet", metavar="NAME", help="a workbook's sheet (default: the first with a table)")
    add(
        "--header-line",
        metavar="N",
        type=int,
        help="the line with the column names, or 0 for none (default: detected)",
    )
    add(
        "--separator",
        metavar="CHAR",
        type=lambda text: {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text),
        help="a character, or tab or space (default: detected)",
    )
    add("--decimal", metavar="CHAR", help="the decimal mark, . or , (default: detected)")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"a seed is a whole number of at least 0, not {text!r}")
    return int(text)
