"""The PC algorithm, which assumes that no hidden variable causes two columns."""

from akci.graphs.cpdag import apply_meek_rules
from akci.graphs.orientation import Orientation, arc
from akci.search.colliders import orient_colliders, orient_knowledge
from akci.search.inquiry import Inquiry
from akci.search.knowledge import Constraints
from akci.search.skeleton import find_skeleton


def run_pc(inquiry: Inquiry, known: Constraints) -> Orientation:
    adjacent = find_skeleton(inquiry, known, hidden_causes=False)
    graph = orient_knowledge(inquiry, adjacent, known, arc)
    orient_colliders(inquiry, graph, arc)
    apply_meek_rules(graph)
    return graph
