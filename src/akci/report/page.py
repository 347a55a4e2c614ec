"""One HTML file that shows a result and its evidence, and needs no network."""

import math
import os
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from akci.drawing.figures import figure_of
from akci.errors import InputError
from akci.files import write_atomically
from akci.graphs.marks import edge_list
from akci.names import name_order
from akci.report.evidence import pair_evidence
from akci.report.markup import fill, picture
from akci.report.residuals import PLOTTED_ROWS
from akci.search.markov import MarkovCheck
from akci.search.result import Discovery

# The Markov check tests every pair given a column's parents. Past these it would be too slow.
_MAX_PAIRS_TIMES_ROWS = 100_000_000
_MAX_PARENTS = 25
_MAX_EXPECTED_SECONDS = 10


def write_report(
    result: Discovery,
    path: str | os.PathLike[str],
    *,
    stability: Any = None,
    markov_check: MarkovCheck | None = None,
    residuals: bool = True,
) -> None:
    """Write the graph, its edges and their evidence, the notes and the settings as one page.

    Args:
        result: What `discover` or `load` returned.
        path: The HTML file to write.
        stability: What `akci.stability` returned for the same table. The page then shows how
            often each edge appeared, and the consensus graph.
        markov_check: The check to show. By default it is run here, unless that would be slow.
        residuals: Whether to embed, for the scatter plots, residuals of up to 400 rows of the data.
    """
    if not isinstance(result, Discovery):
        raise InputError(
            f"a report needs the result of akci.discover, not a {type(result).__name__}; "
            "akci.save_drawing draws any graph"
        )
    write_atomically(path, report_page(result, stability, markov_check, residuals))


def report_page(
    result: Discovery,
    stability: Any,
    markov_check: MarkovCheck | None,
    residuals: bool = True,
    draw: Callable[[Any], Any] = figure_of,
) -> str:
    """The report's HTML. A caller that already has the figures supplies them through `draw`."""
    # The drawing numbers its nodes and edges in these same orders.
    number = {name: i for i, name in enumerate(sorted(result.graph, key=name_order))}
    has_data = result.table is not None and result.table.n_rows > 0
    if not has_data:
        no_residuals = "There is no plot, because this result holds no data."
    elif not residuals:
        no_residuals = "There is no plot, because this report was written without residuals."
    else:
        no_residuals = "There is no plot: too few rows are complete, or the page has no room."
    data = {
        "names": [str(name) for name in number],
        "edges": [(number[a], number[b]) for a, b, _ in edge_list(result.graph)],
        "setAside": {number[name]: reason for name, reason in result.set_aside.items()},
        "frequencies": {} if stability is None else _frequencies(stability, number),
        "noResiduals": no_residuals,
        **pair_evidence(result, number, residuals and has_data),
    }
    return fill(
        "page.html",
        result=result,
        data=data,
        key=lambda a, b: _key(number[a], number[b]),
        picture=picture(result, draw),
        consensus=None if stability is None else picture(stability, draw),
        check=_check_or_excuse(result) if markov_check is None else markov_check,
        plotted_rows=min(PLOTTED_ROWS, result.settings["n_rows"]),
    )


def _key(a: int, b: int) -> str:
    return f"{min(a, b)}-{max(a, b)}"


def _frequencies(stability: Any, number: Mapping[Hashable, int]) -> dict[str, str]:
    if unknown := [name for name in stability.graph if name not in number]:
        raise InputError(
            f"the stability result has a column {unknown[0]!r} that the search lacks; "
            "run both on the same table"
        )
    return {
        _key(number[edge.source], number[edge.target]): f"{edge.frequency:.0%}"
        for edge in stability.edges.itertuples()
    }


def _check_or_excuse(result: Discovery) -> MarkovCheck | str:
    if result.table is not None and result.order and _is_slow_to_check(result):
        return "it would be slow; add --check, or pass markov_check= to write_report"
    try:
        return result.markov_check(n_jobs=1)
    except InputError as error:
        return str(error)


def _is_slow_to_check(result: Discovery) -> bool:
    n_pairs = math.comb(len(result.order), 2)
    return (
        n_pairs * result.settings["n_rows"] > _MAX_PAIRS_TIMES_ROWS
        or max(degree for _, degree in result.graph.in_degree) > _MAX_PARENTS
        or n_pairs * result.seconds / max(result.n_questions, 1) > _MAX_EXPECTED_SECONDS
    )
