"""The PC algorithm, which assumes that no hidden variable causes two columns."""

from collections.abc import Mapping
from copy import deepcopy

from scipy.special import ndtri

from akci.graphs.cpdag import apply_meek_rules, causal_order
from akci.graphs.orientation import Orientation, arc
from akci.search.agreement import Triple, agreeing_colliders
from akci.search.colliders import (
    draw_colliders,
    find_colliders,
    orient_knowledge,
    undecided_triples,
)
from akci.search.inquiry import Inquiry, question
from akci.search.knowledge import Constraints
from akci.search.skeleton import find_skeleton
from akci.stats.answer import CIResult

# Evidence for a collider is in hundredths of a z-score, so that rounding decides nothing.
_IN_SEPARATING_SET = -400
_NOT_ASKED = 100
# A smaller p-value is no more likely to come from a true collider.
_LEAST_PVALUE = 1e-15


def run_pc(inquiry: Inquiry, known: Constraints) -> Orientation:
    adjacent = find_skeleton(inquiry, known, hidden_causes=False)
    graph = orient_knowledge(inquiry, adjacent, known, arc)
    orient(inquiry, graph)
    return graph


def orient(inquiry: Inquiry, graph: Orientation) -> None:
    """Draw the colliders that agree best with all the triples, and what follows from them."""
    triples = undecided_triples(graph)
    colliders = find_colliders(inquiry, triples)
    draft = deepcopy(graph, {id(graph.names): graph.names})
    draw_colliders(draft, colliders, arc)
    apply_meek_rules(draft)
    order, _ = causal_order(draft.marks, range(len(graph.names)))
    kept = agreeing_colliders(graph, _evidence(inquiry, triples, colliders), order)

    draw_colliders(graph, [triple for triple in colliders if triple in kept], arc)
    apply_meek_rules(graph)
    for a, middle, b in colliders:
        if (a, middle, b) not in kept and not all(graph.directed(end, middle) for end in (a, b)):
            x, z, y = (graph.names[i] for i in (a, middle, b))
            graph.record_conflict(
                f"{x} --> {z} and {y} --> {z} was not drawn, although {z} is not in the set that "
                "separates them: it contradicts the knowledge or stronger evidence nearby."
            )


def _evidence(
    inquiry: Inquiry, triples: list[Triple], colliders: Mapping[Triple, CIResult | None]
) -> dict[Triple, int]:
    """How much more dependent each triple's ends are with its middle given than without."""
    evidence = {}
    for triple in triples:
        a, middle, b = triple
        if not (finding := inquiry.weakest.get((a, b))):
            continue
        if middle in finding.given:
            evidence[triple] = _IN_SEPARATING_SET
        elif opened := inquiry.answers.get(question(a, b, (*finding.given, middle))):
            evidence[triple] = _z_score(opened) - _z_score(finding.result)
        else:
            evidence[triple] = _NOT_ASKED
        if triple in colliders:
            evidence[triple] = max(evidence[triple], 1)
    return evidence


def _z_score(result: CIResult) -> int:
    return round(-100 * ndtri(max(result.pvalue, _LEAST_PVALUE) / 2))
