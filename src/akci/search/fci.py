"""The FCI algorithm, which allows hidden common causes and, on request, selection bias."""

from collections.abc import Callable

import networkx as nx
import numpy as np

from akci.graphs.orientation import Orientation, head
from akci.graphs.pag import apply_zhang_rules, reachable_steps
from akci.search.colliders import (
    draw_colliders,
    find_colliders,
    orient_knowledge,
    undecided_triples,
)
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
    pools = _possible_d_sep(inquiry, adjacent, known, selection_bias)
    separate(
        inquiry, list(pools), lambda pairs: {p: pools[p] for p in pairs}, "distant sets, depth"
    )
    drop_separated(adjacent, inquiry)

    def separator(a: int, b: int) -> Given | None:
        finding = inquiry.separated.get(pair_of(a, b))
        return finding.given if finding else None

    graph = orient_knowledge(inquiry, adjacent, known, head)
    # A hidden cause can make a pair inseparable although the knowledge rightly forbids its edge.
    for a, b in inquiry.weakest.keys() - inquiry.separated.keys():
        graph.shields[a, b] = graph.shields[b, a] = not graph.marks[a, b]
    draw_colliders(graph, find_colliders(inquiry, undecided_triples(graph)), head)
    apply_zhang_rules(graph, separator, selection_bias)
    return graph


def _possible_d_sep(
    inquiry: Inquiry, adjacent: np.ndarray, known: Constraints, selection_bias: bool
) -> Pools:
    """Possible-D-Sep of each end of each edge that a set beyond its neighbours might remove.

    Possible-D-Sep(x) holds the nodes reached from x along colliders and triangles. Four cuts
    make it cheap, and none changes the graph that a perfect test gives:

    - Only nodes on a path between x and y matter, which is their biconnected component.
    - Only ancestors of x, of y or of the selection matter.
    - If some set separates x and y, then each end's pool holds one, so the smaller will do.
    - Few edges can need it at all: see `flanks`.
    """
    skeleton = Orientation(adjacent, inquiry.names)
    neighbours = skeleton.neighbours
    # A node that makes a separated pair dependent is no ancestor of either, or of the selection.
    no_ancestor, free_to_select = known.later.copy(), set(range(len(adjacent)))
    triples = [t for t in skeleton.unshielded_triples() if not known.later[t[1], t[::2]].all()]
    for (a, middle, b), opened in find_colliders(inquiry, triples).items():
        if opened and (a, b) in inquiry.separated:
            no_ancestor[middle, [a, b]] = True
            free_to_select.discard(middle)

    def may_collide(a: int, middle: int, b: int) -> bool:
        finding = inquiry.separated.get(pair_of(a, b))
        return a != b and (finding is None or middle not in finding.given)

    def walk(x: int, within: set[int], may_continue: Callable[[int, int, int], bool]) -> set[int]:
        first_steps = [(x, u) for u in neighbours[x] if u in within]
        steps = reachable_steps(
            neighbours, first_steps, lambda u, v, w: w in within and may_continue(u, v, w)
        )
        return {w for _, w in steps}

    def ancestors(x: int, block: set[int]) -> set[int]:
        """The nodes that may be ancestors of x. An ancestor is never independent of it."""
        within = {
            u
            for u in block
            if not no_ancestor[u, x]
            and ((finding := inquiry.separated.get(pair_of(u, x))) is None or finding.given)
        }
        return walk(x, within, lambda _, child, u: not no_ancestor[u, child])

    def flanks(x: int, y: int, above: dict[int, set[int]], usable: set[int]) -> set[int]:
        """The nodes that can be u in q --> x <-> u <-* w, with u an ancestor of y.

        If x and y can be separated, but not by the neighbours of either, the true graph has this
        pattern at both ends, with q a descendant of the other end's u.
        """
        return {
            u
            for u in above[y].intersection(neighbours[x])
            if may_collide(y, x, u)
            and any(may_collide(q, x, u) for q in above[x].intersection(neighbours[x]))
            and any(may_collide(x, u, w) for w in usable.intersection(neighbours[u]))
        }

    pools = {}
    for edges in nx.biconnected_component_edges(nx.Graph(dict(enumerate(neighbours)))):
        nodes = {node for edge in edges for node in edge}
        for x, y in sorted(pair_of(*edge) for edge in edges):
            if known.required[x, y] or known.required[y, x]:
                continue
            block = nodes - {x, y}
            above = {x: ancestors(x, block), y: ancestors(y, block)}
            usable = above[x] | above[y] | (block & free_to_select if selection_bias else set())
            at_x, at_y = flanks(x, y, above, usable), flanks(y, x, above, usable)
            if at_x and at_y and len(at_x | at_y) > 1:
                sides = sorted((sorted(walk(end, usable, may_collide)) for end in (x, y)), key=len)
                pools[x, y] = sides[:1] if inquiry.within_depth(len(sides[0])) else sides
    return pools
