"""Causal graphs from observational data, with an analytic-kernel conditional-independence test."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that nobody waits for matplotlib or pandas in vain.
_HOMES = {
    "CIResult": "stats.answer",
    "Discovery": "search.result",
    "InputError": "errors",
    "Knowledge": "search.knowledge",
    "MarkovCheck": "search.markov",
    "Oracle": "oracle",
    "TooFewRowsError": "errors",
    "ci_test": "oracle",
    "compare": "comparison",
    "compare_simulated": "comparison",
    "cpdag_of": "graphs.cpdag",
    "discover": "search.discovery",
    "embedding_distance": "stats.paper",
    "load": "search.result",
    "oracle_statistic": "stats.paper",
    "plot": "drawing.figures",
    "plot_side_by_side": "drawing.figures",
    "read_graph": "graphs.reading",
    "read_table": "tables.reading",
    "save_drawing": "drawing.figures",
    "simulate": "simulation",
    "stability": "resampling",
    "write_report": "report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'akci' has no attribute {name!r}")
    return getattr(import_module(f"akci.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
