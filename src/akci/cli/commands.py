"""What each command does. Every one imports its own heavy parts, to start quickly."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING, Any

import pandas as pd

from akci.cli.console import say, show
from akci.cli.output import OutputFolder
from akci.errors import InputError
from akci.names import find_names
from akci.tables.reading import read_table

if TYPE_CHECKING:
    from akci.search.knowledge import Knowledge

_READING = (
    *("columns", "drop", "keep", "categorical"),
    *("sheet", "header_line", "separator", "decimal", "encoding"),
)
_SEARCH = ("algorithm", "selection_bias", "alpha", "max_depth", "rng")
_SIMULATION = ("n_graphs", "n_columns", "n_rows", "degree")


def run_discover(options: Namespace) -> None:
    search = _given(options, *_SEARCH, "test", "n_jobs")
    if "check" in options and search.get("algorithm") == "fci":
        raise InputError("--check needs a CPDAG; use it with --algorithm pc or pc-refined")
    frame = _read(options)
    if frame.shape[1] < 2:
        raise InputError(
            f"{options.file}: a graph needs two columns, and there is only {frame.columns[0]!r}; "
            "if the file has more, name its separator with --separator"
        )
    from akci.resampling import check_resampling, stability
    from akci.search.discovery import discover

    if "resamples" in options:
        check_resampling(options.resamples)
    search["knowledge"] = _knowledge(options, frame)
    pairs = getattr(options, "explain", [])
    for pair in pairs:
        find_names(pair, tuple(frame.columns))
    folder = OutputFolder.of(options)

    result = discover(frame, notify=_note, **search)
    result.notes[:0] = frame.attrs["notes"]
    say(
        f"{len(result.edges):,} edges among {frame.shape[1]:,} columns, from {len(frame):,} rows "
        f"and {result.n_questions:,} tests in {result.seconds:.2f} s."
    )
    stable = stability(frame, options.resamples, **search) if "resamples" in options else None
    _print_edges(result.edges, stable)
    for pair in pairs:
        say(result.explain(*pair))
    check = result.markov_check() if "check" in options else None
    if check is not None:
        say(str(check))
    if folder:
        folder.write_discovery(result, stable, check)
    else:
        say("Add --out DIR for a picture, and a report with the evidence and any conflicts.")


def run_test(options: Namespace) -> None:
    from akci.oracle import Oracle

    given = list(dict.fromkeys(getattr(options, "given", [])))
    options.columns = [options.x, options.y, *given]
    frame = _read(options)
    oracle = Oracle(frame, **_given(options, "rng", "variant"))
    result = oracle.test(options.x, options.y, given)
    show(
        f"pvalue={result.pvalue:.4g} statistic={result.statistic:.4g} "
        f"strength={result.strength:.2f} n={result.n}"
    )
    for name in (options.x, options.y):
        if frame[name].nunique() == 1:
            _note(f"Column {name!r} is constant, so it is independent of everything.")
    condition = f" given {', '.join(given)}" if given else ""
    verdict = "evidence" if result.pvalue <= 0.05 else "no evidence"
    claim = f"{options.x} and {options.y} are dependent{condition}"
    say(f"At the 0.05 level there is {verdict} that {claim}.")


def run_compare(options: Namespace) -> None:
    from akci.comparison import compare, compare_simulated
    from akci.simulation import FAMILIES

    settings = _given(options, *_SEARCH, "tests", "time_limit", "memory_limit")
    if ("file" in options) == ("families" in options):
        raise InputError("give either a FILE or --simulate; see `akci compare --help`")
    comparison: Any
    if "file" in options:
        if _given(options, *_SIMULATION):
            raise InputError("--graphs, --nodes, --rows and --degree go with --simulate")
        frame = _read(options)
        settings["knowledge"] = _knowledge(options, frame)
        folder = OutputFolder.of(options)
        comparison = compare(frame, notify=say, **settings, **_given(options, "truth"))
    else:
        if stray := _given(options, "truth", "knowledge", "selection_bias", *_READING):
            raise InputError(f"--{next(iter(stray)).replace('_', '-')} goes with a FILE")
        folder = OutputFolder.of(options)
        settings |= _given(options, *_SIMULATION)
        comparison = compare_simulated(
            families=options.families or FAMILIES, notify=say, **settings
        )
    show(comparison.summary())
    if folder:
        folder.write_comparison(comparison)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names if name in options}


def _knowledge(options: Namespace, frame: pd.DataFrame) -> "Knowledge | None":
    """One knowledge file describes the whole table, whichever columns this run picks."""
    from akci.search.knowledge import Knowledge

    if "knowledge" not in options:
        return None
    dropped = frame.attrs["dropped"]
    known = Knowledge.read(options.knowledge).resolve((*frame.columns, *dropped))
    if not known.names:
        raise InputError(f"{options.knowledge} names no column; fill it in, or omit --knowledge")
    if ignored := [name for name in known.names if name in dropped]:
        _note(f"Ignored the knowledge of columns left out: {', '.join(map(repr, ignored))}.")
    return Knowledge(
        tiers=[[name for name in tier if name not in ignored] for tier in known.tiers],
        required=[edge for edge in known.required if set(edge).isdisjoint(ignored)],
        forbidden=[edge for edge in known.forbidden if set(edge).isdisjoint(ignored)],
    )


def _read(options: Namespace) -> pd.DataFrame:
    frame = read_table(options.file, **_given(options, *_READING))
    for note in frame.attrs["notes"]:
        _note(note)
    return frame


def _note(sentence: str) -> None:
    say(f"Note: {sentence}")


def _print_edges(edges: pd.DataFrame, stable: Any) -> None:
    """A tab parts each edge from its figures, so that a name may hold spaces."""
    seen = (
        {}
        if stable is None
        else {frozenset((e.source, e.target)): e for e in stable.edges.itertuples()}
    )
    drawn = [f"{edge.source} {edge.kind} {edge.target}" for edge in edges.itertuples()]
    width = max(map(len, drawn), default=0) if sys.stdout.isatty() else 0
    for text, edge in zip(drawn, edges.itertuples(), strict=True):
        figures = f"p={edge.pvalue:<8.2g} strength={edge.strength:.2f}"
        figures = "not tested" if pd.isna(edge.pvalue) else figures
        if stable is not None:
            counted = seen.pop(frozenset((edge.source, edge.target)), None)
            figures += f"  frequency={counted.frequency if counted else 0:.2f}"
        show(f"{text:{width}}\t{figures}")
    for edge in seen.values():
        if edge.frequency > stable.threshold:
            _note(
                f"{edge.source} {edge.kind} {edge.target} is not in this graph, but is in "
                f"{edge.frequency:.0%} of the resamples."
            )
