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
    """The colliders of a DAG whose colliders' `evidence` has a sum that no move can raise.

    The search starts from the causal `order`, and leaves the settled edges of `graph` alone.
    """
    dag = _Dag(graph, evidence, order)
    improved = True
    while improved:
        improved = False
        for a, middle, b in evidence:
            if dag.is_collider(a, middle, b) != (evidence[a, middle, b] > 0):
                improved |= dag.improve(a, middle) or dag.improve(b, middle)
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

    def is_collider(self, a: int, middle: int, b: int) -> bool:
        return a in self._parents[middle] and b in self._parents[middle]

    def improve(self, a: int, b: int) -> bool:
        """Reverse this edge and then its best neighbours in turn, and keep the best prefix.

        As in Kernighan and Lin's method, early steps may lose, so that a whole chain can turn.
        """
        turned: list[Arc] = []
        total = best = kept = 0
        frontier = {self._as_drawn(a, b)} if a in self._free[b] else set()
        while len(turned) < _REACH:
            by_gain = sorted(((self._gain(*arc), arc) for arc in frontier), reverse=True)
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
        return kept > 0

    def _as_drawn(self, a: int, b: int) -> Arc:
        return (a, b) if a in self._parents[b] else (b, a)

    def _gain(self, parent: int, child: int) -> int:
        return self._support(child, parent) - self._support(parent, child)

    def _support(self, parent: int, child: int) -> int:
        beside = self._beside[parent, child]
        return sum(beside.get(other, 0) for other in self._parents[child])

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
        return child, parent
