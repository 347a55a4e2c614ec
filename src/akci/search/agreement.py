"""Which colliders to believe together: a DAG on the skeleton that agrees with most evidence.

A triple that is judged alone is often wrong, as the ends of a weak chain look independent with or
without its middle. But its arrows would force or forbid colliders nearby, whose evidence can
outvote it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from akci.graphs.marks import CIRCLE
from akci.graphs.orientation import Orientation

Triple = tuple[int, int, int]
Arc = tuple[int, int]

# The most arcs that one move reverses.
_REACH = 6


def agreeing_colliders(
    graph: Orientation, evidence: Mapping[Triple, int], order: Sequence[int]
) -> set[Triple]:
    """The colliders of a DAG whose colliders' `evidence` has a locally largest sum.

    The search starts from the causal `order`, and leaves the settled edges of `graph` alone.
    """
    dag = _Dag(graph, evidence, order)
    moved = set(range(len(order)))
    while moved:
        disputed = {
            (end, middle)
            for (a, middle, b), weight in evidence.items()
            if dag.is_collider(a, middle, b) != (weight > 0) and moved & {a, middle, b}
            for end in (a, b)
        }
        moved = {node for edge in sorted(disputed) for arc in dag.improve(*edge) for node in arc}
    return {triple for triple in evidence if dag.is_collider(*triple)}


class _Dag:
    def __init__(
        self, graph: Orientation, evidence: Mapping[Triple, int], order: Sequence[int]
    ) -> None:
        rank = np.argsort(order).tolist()
        self._parents = [
            {u for u in around if rank[u] < rank[v]} for v, around in enumerate(graph.neighbours)
        ]
        self._free = [
            [u for u in around if graph.marks[u, v] == CIRCLE]
            for v, around in enumerate(graph.neighbours)
        ]
        # For an arc, the evidence for each other parent that it would collide with.
        self._beside: dict[Arc, dict[int, int]] = defaultdict(dict)
        for (a, middle, b), weight in evidence.items():
            self._beside[a, middle][b] = self._beside[b, middle][a] = weight
        # The sum of that evidence over the parents of the moment.
        self._support: dict[Arc, int] = defaultdict(int)
        for child, parents in enumerate(self._parents):
            for parent in parents:
                self._count(parent, child, 1)

    def is_collider(self, a: int, middle: int, b: int) -> bool:
        return a in self._parents[middle] and b in self._parents[middle]

    def improve(self, a: int, b: int) -> list[Arc]:
        """Reverse this edge and then its best neighbours in turn. Keep and return the best prefix.

        As in Kernighan and Lin's method, early steps may lose, so that a whole chain can turn.
        """
        turned: list[Arc] = []
        support = self._support
        total = best = kept = 0
        frontier = {self._as_drawn(a, b)} if a in self._free[b] else set()
        while len(turned) < _REACH:
            by_gain = sorted(
                [(support[v, u] - support[u, v], (u, v)) for u, v in frontier], reverse=True
            )
            if not (step := next((s for s in by_gain if not self._has_detour(*s[1])), None)):
                break
            gain, arc = step
            turned.append(self._reverse(*arc))
            total += gain
            if total > best:
                best, kept = total, len(turned)
            frontier.remove(arc)
            frontier |= {self._as_drawn(u, v) for v in arc for u in self._free[v]} - set(turned)
        for arc in turned[kept:]:
            self._reverse(*arc)
        return turned[:kept]

    def _as_drawn(self, a: int, b: int) -> Arc:
        return (a, b) if a in self._parents[b] else (b, a)

    def _count(self, parent: int, child: int, sign: int) -> None:
        for other, weight in self._beside[parent, child].items():
            self._support[other, child] += sign * weight

    def _has_detour(self, parent: int, child: int) -> bool:
        """Whether another path joins the two, which reversing their arc would make a cycle."""
        ancestors = new = self._parents[child] - {parent}
        while new and parent not in new:
            new = set().union(*(self._parents[node] for node in new)) - ancestors
            ancestors = ancestors | new
        return bool(new)

    def _reverse(self, parent: int, child: int) -> Arc:
        self._parents[child].remove(parent)
        self._parents[parent].add(child)
        self._count(parent, child, -1)
        self._count(child, parent, 1)
        return child, parent
