"""The first marks on a skeleton: the user's knowledge, and then colliders, strongest first."""

from collections.abc import Callable, Iterable

import numpy as np

from akci.graphs.marks import CIRCLE
from akci.graphs.orientation import Change, Orientation, arc
from akci.search.agreement import Triple
from akci.search.inquiry import Inquiry, dependence, pair_of, question
from akci.search.knowledge import Constraints
from akci.stats.answer import CIResult

# `arc` where every cause is observed, and `head` where one may be hidden.
Pointer = Callable[[int, int], Change]


def orient_knowledge(
    inquiry: Inquiry, adjacent: np.ndarray, known: Constraints, point: Pointer
) -> Orientation:
    graph = Orientation(adjacent, inquiry.names, barred=known.later)
    for a, b in np.argwhere(known.required).tolist():
        graph.apply("the knowledge requires it", arc(a, b))
    by_tier = adjacent & known.later
    for rule, reason in (
        (by_tier, "{} is in a later tier than {}"),
        (adjacent & known.forbidden & ~by_tier, "the knowledge forbids {} --> {}"),
    ):
        for a, b in np.argwhere(rule & ~known.required.T).tolist():
            if not graph.apply(reason.format(graph.names[a], graph.names[b]), point(b, a)):
                graph.remove(a, b)
                inquiry.remarks[pair_of(a, b)] = "The knowledge leaves this edge no direction."
    return graph


def undecided_triples(graph: Orientation) -> list[Triple]:
    return [
        (a, middle, b)
        for a, middle, b in graph.unshielded_triples()
        if CIRCLE in (graph.marks[a, middle], graph.marks[b, middle])
    ]


def draw_colliders(graph: Orientation, colliders: Iterable[Triple], point: Pointer) -> None:
    for a, middle, b in colliders:
        x, z, y = (graph.names[i] for i in (a, middle, b))
        reason = f"{z} is a collider, as it is not in the set that separates {x} and {y}"
        graph.apply(reason, point(a, middle), point(b, middle))


def find_colliders(inquiry: Inquiry, triples: list[Triple]) -> dict[Triple, CIResult | None]:
    """The triples a - c - b whose c is not in the set that separated a and b, surest first.

    A weak chain passes that check too, when its ends look independent without c. So one more
    question adds c to the set, which lowers the p-value of a true collider. Each triple comes with
    that answer, or with None if the question was too deep or had too few rows.
    """
    findings = {
        (a, middle, b): finding
        for a, middle, b in triples
        if (finding := inquiry.weakest.get((a, b))) and middle not in finding.given
    }
    questions = {
        (a, middle, b): question(a, b, (*finding.given, middle))
        for (a, middle, b), finding in findings.items()
        if inquiry.within_depth(len(finding.given) + 1)
    }
    opened = dict(zip(questions, inquiry.ask("colliders", list(questions.values())), strict=True))
    ranks = {t: (dependence(opened.get(t)), f.result.pvalue) for t, f in findings.items()}
    return {
        triple: opened.get(triple)
        for triple in sorted(ranks, key=ranks.__getitem__, reverse=True)
        if opened.get(triple) is None or ranks[triple][0] > dependence(findings[triple].result)
    }
