"""The FCI algorithm, which allows hidden common causes and, on request, selection bias."""

import networkx as nx
import numpy as np

from akci.graphs.orientation import Orientation, head
from akci.graphs.pag import apply_zhang_rules, reachable_steps
from akci.search.colliders import orient_colliders, orient_knowledge
from akci.search.foreign import Given
from akci.search.inquiry import Inquiry, pair_of
from akci.search.knowledge import Constraints
from akci.search.skeleton import Pools, drop_separated, find_skeleton, separate


def run_fci(inquiry: Inquiry, known: Constraints, selection_bias: bool) -> Orientation:
    # Under selection a later column may be needed to separate two earlier ones.
    limits = known
    if selection_bias:
        limits = Constraints(known.required, known.forbidden, np.zeros_like(known.later))
    adjacent = find_skeleton(inquiry, limits, hidden_causes=True)
    pools = _possible_d_sep(inquiry, adjacent, limits)
    separate(
        inquiry, list(pools), lambda pairs: {p: pools[p] for p in pairs}, "distant sets, depth"
    )
    drop_separated(adjacent, inquiry)

    def separator(a: int, b: int) -> Given | None:
        finding = inquiry.separated.get(pair_of(a, b))
        return finding.given if finding else None

    graph = orient_knowledge(inquiry, adjacent, known, head)
    orient_colliders(inquiry, graph, head)
    apply_zhang_rules(graph, separator, selection_bias)
    return graph


def _possible_d_sep(inquiry: Inquiry, adjacent: np.ndarray, known: Constraints) -> Pools:
    """Possible-D-Sep of each end of each edge that a set beyond its neighbours might remove.

    Possible-D-Sep(x) holds the nodes reached from x along colliders and triangles. Three cuts
    make it cheap, and none changes the graph that a perfect test gives:

    - Only nodes on a path between x and y matter, which is their biconnected component.
    - If some set separates x and y, then each end's pool holds one, so the smaller will do.
    - Few edges can need it at all: see `flanks`.
    """
    neighbours = [np.flatnonzero(row).tolist() for row in adjacent]

    def may_collide(a: int, middle: int, b: int) -> bool:
        finding = inquiry.separated.get(pair_of(a, b))
        return a != b and (finding is None or middle not in finding.given)

    def flanks(x: int, y: int, usable: set[int]) -> set[int]:
        """The nodes that can be u in q --> x <-> u <-* w, with u an ancestor of y.

        If x and y can be separated, but not by the neighbours of either, the true graph has this
        pattern at both ends, with q a descendant of the other end's u.
        """
        around = usable.intersection(neighbours[x])
        return {
            u
            for u in around
            if may_collide(y, x, u)
            and any(may_collide(q, x, u) for q in around)
            and any(may_collide(x, u, w) for w in usable.intersection(neighbours[u]))
        }

    def pool(x: int, usable: set[int]) -> list[int]:
        first_steps = [(x, u) for u in neighbours[x] if u in usable]
        steps = reachable_steps(
            neighbours, first_steps, lambda u, v, w: w in usable and may_collide(u, v, w)
        )
        return sorted({w for _, w in steps})

    pools = {}
    for edges in nx.biconnected_component_edges(nx.Graph(dict(enumerate(neighbours)))):
        block = {node for edge in edges for node in edge}
        for x, y in sorted(pair_of(*edge) for edge in edges):
            if known.required[x, y] or known.required[y, x]:
                continue
            too_late = np.flatnonzero(known.later[:, x] & known.later[:, y]).tolist()
            usable = block - {x, y, *too_late}
            at_x, at_y = flanks(x, y, usable), flanks(y, x, usable)
            if at_x and at_y and len(at_x | at_y) > 1:
                sides = sorted([pool(x, usable), pool(y, usable)], key=len)
                pools[x, y] = sides[:1] if inquiry.within_depth(len(sides[0])) else sides
    return pools
