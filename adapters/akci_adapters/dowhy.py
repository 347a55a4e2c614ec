"""From a learned graph to an effect estimate, through DoWhy.

DoWhy needs a DAG, but the data only give a class of them. An effect is the same throughout the
class unless a path that could carry it starts with an undirected edge.
"""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import networkx as nx
import pandas as pd

from akci.errors import InputError
from akci.names import find_name
from akci.search.result import Discovery
from akci.tables.table import as_table
from akci_adapters._extras import require

require("dowhy")

from dowhy import CausalModel  # noqa: E402


class UnorientedEdgeWarning(UserWarning):
    """An estimate depends on the direction of an edge that the data did not orient."""


@dataclass(frozen=True)
class Effect:
    """An estimated effect.

    Attributes:
        value: The mean change in the outcome, by default as the treatment goes from 0 to 1.
        unoriented: The (cause, effect) edges on which `value` rests, but whose direction was
            picked and not learned. Empty when every DAG of the class has the same effect.
        model, estimand, estimate: DoWhy's own objects, for intervals and refutations.
    """

    value: float
    unoriented: tuple[tuple[Hashable, Hashable], ...]
    model: Any = field(repr=False)
    estimand: Any = field(repr=False)
    estimate: Any = field(repr=False)


def estimate_effect(
    result: Discovery,
    table: pd.DataFrame,
    treatment: Hashable,
    outcome: Hashable,
    *,
    method_name: str,
    **options: Any,
) -> Effect:
    """The total effect of `treatment` on `outcome`, under the graph that `discover` learned.

    Args:
        result: From `discover` with "pc" or "pc-refined".
        table: The rows to estimate from, with no missing value in the columns that are used.
        method_name: One of DoWhy's back-door estimators, such as "backdoor.linear_regression".
            There is no default, because each brings assumptions that the graph did not need.
        options: Further keywords of DoWhy's `estimate_effect`.

    Warns:
        UnorientedEdgeWarning: If `Effect.unoriented` is not empty.
    """
    dag = result.to_dag()
    for name in (treatment, outcome):
        find_name(name, tuple(dag))
        if why := result.set_aside.get(name):
            raise InputError(f"the graph says nothing of {name!r}, as it was set aside. {why}")
    if treatment == outcome:
        raise InputError(f"{treatment!r} cannot be both the treatment and the outcome")
    if not method_name.startswith("backdoor."):
        raise InputError(f"method_name must be a 'backdoor.' estimator, not {method_name!r}")
    graph = _adjustment_graph(dag, treatment, outcome)
    table = _columns_of(graph, table, result.settings["categorical"], (treatment, outcome))

    # DoWhy takes only text as a name.
    model = CausalModel(
        table.rename(columns=str), str(treatment), str(outcome), nx.relabel_nodes(graph, str)
    )
    estimand = model.identify_effect(method_name="maximal-adjustment")
    estimate = model.estimate_effect(estimand, method_name=method_name, **options)

    unoriented = tuple(
        (treatment, other) if dag.has_edge(treatment, other) else (other, treatment)
        for other in _undecided_neighbours(result.graph, treatment, outcome)
    )
    if unoriented:
        assumed = ", ".join(f"{cause} --> {effect}" for cause, effect in unoriented)
        warnings.warn(
            f"the effect of {treatment} on {outcome} assumes {assumed}, which the data did not "
            "orient, and another direction may give another effect; if you know the direction, "
            "give it to discover as Knowledge",
            UnorientedEdgeWarning,
            stacklevel=2,
        )
    return Effect(estimate.value, unoriented, model, estimand, estimate)


def _adjustment_graph(dag: nx.DiGraph, treatment: Hashable, outcome: Hashable) -> nx.DiGraph:
    """The treatment, the outcome, and as their common causes the columns to adjust for.

    DoWhy tries subsets of the nodes, which takes too long on a whole graph. The other parents of
    the nodes on causal paths block every back door, and leave the estimate the least variance.
    """
    on_paths = nx.descendants(dag, treatment) & (nx.ancestors(dag, outcome) | {outcome})
    parents = {parent for node in on_paths for parent in dag.pred[node]} - on_paths - {treatment}
    graph = nx.empty_graph([treatment, outcome], nx.DiGraph)
    graph.add_edges_from(
        (node, end) for node in dag if node in parents for end in (treatment, outcome)
    )
    if on_paths:
        graph.add_edge(treatment, outcome)
    return graph


def _columns_of(
    graph: nx.DiGraph, table: Any, categorical: list[Hashable], ends: tuple[Hashable, Hashable]
) -> pd.DataFrame:
    """The graph's columns, with the search's categories among those to adjust for kept as such."""
    frame = pd.DataFrame(table)
    frame = frame.iloc[:, [find_name(name, tuple(frame.columns)) for name in graph]]
    # Text such as "$1,200" was a number to the search.
    frame = frame.copy()
    for name in frame.select_dtypes(["object", "string"]):
        if name not in categorical and not (typed := as_table(frame[[name]])).categorical[0]:
            frame[name] = typed.values[0]
    if incomplete := frame.columns[frame.isna().any()].tolist():
        raise InputError(f"DoWhy cannot use the missing values in {incomplete}; drop or fill them")
    for name in ends:
        if frame[name].dtype.kind not in "biuf" or (
            name in categorical and frame[name].nunique() > 2
        ):
            raise InputError(f"column {name!r} is a category; recode it as 1 for one level, else 0")
    coded = [name for name in graph if name in categorical and name not in ends]
    frame = frame.astype(dict.fromkeys(coded, "category"))
    for name in frame.select_dtypes(["datetime", "datetimetz", "timedelta"]):
        frame[name] = (frame[name] - frame[name].min()) / pd.Timedelta(days=1)
    return frame


def _undecided_neighbours(
    graph: nx.DiGraph, treatment: Hashable, outcome: Hashable
) -> list[Hashable]:
    """The far ends of the treatment's undirected edges that could lead on to the outcome."""
    # An undirected edge is two arcs, so an ancestor here is a possible ancestor.
    upstream = nx.ancestors(nx.restricted_view(graph, [treatment], []), outcome) | {outcome}
    return [
        other
        for other in graph[treatment]
        if other in upstream and graph.has_edge(other, treatment)
    ]
