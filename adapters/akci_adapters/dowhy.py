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
from akci.search.result import Discovery
from akci.tables.table import find_name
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
        table: The rows to estimate from, with a column for every node and no missing value.
        method_name: A DoWhy estimator, such as "backdoor.linear_regression". There is no default,
            because each brings assumptions that the graph did not need.
        options: Further keywords of DoWhy's `estimate_effect`.

    Warns:
        UnorientedEdgeWarning: If `Effect.unoriented` is not empty.
    """
    dag = result.to_dag()
    for name in (treatment, outcome):
        find_name(name, tuple(dag))
    if treatment == outcome:
        raise InputError(f"{treatment!r} cannot be both the treatment and the outcome")
    table = pd.DataFrame(table)
    table = table.iloc[:, [find_name(name, tuple(table.columns)) for name in dag]]
    if incomplete := table.columns[table.isna().any()].tolist():
        raise InputError(f"DoWhy cannot use the missing values in {incomplete}; drop or fill them")

    # DoWhy takes only text as a name.
    model = CausalModel(
        table.rename(columns=str), str(treatment), str(outcome), nx.relabel_nodes(dag, str)
    )
    estimand = model.identify_effect()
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
