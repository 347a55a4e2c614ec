"""The ten rules that complete a partial ancestral graph, numbered as in Zhang (2008).

Each rule looks at one circle, at b's end of the edge a *-o b, and returns the changes it implies.
Rules 5, 9 and 10 follow uncovered walks in place of uncovered paths. A mark spreads along a walk
just as along a path, so they are as sound, and they take polynomial time.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import product

from akci.graphs.marks import ARROW, CIRCLE, TAIL
from akci.graphs.orientation import Change, Orientation, arc, head

Separator = Callable[[int, int], Collection[int] | None]
Rule = Callable[[Orientation, int, int], list[Change]]


def apply_zhang_rules(graph: Orientation, separator: Separator, selection_bias: bool) -> None:
    """Settle every circle that the colliders force. `separator(a, b)` is None where unknown."""
    rules: dict[int, Rule] = {1: _rule_1, 2: _rule_2, 3: _rule_3, 4: partial(_rule_4, separator)}
    if selection_bias:
        rules |= {5: _rule_5, 6: _rule_6, 7: _rule_7}
    rules |= {8: _rule_8, 9: _rule_9, 10: _rule_10}

    def fires(number: int) -> bool:
        fired = False
        for a, b in graph.circles():
            if changes := rules[number](graph, a, b):
                fired |= graph.apply(f"Zhang's rule {number}", *changes)
        return fired

    # Later rules assume that earlier ones are exhausted, so any change restarts the list.
    while any(map(fires, rules)):
        pass


def _rule_1(graph: Orientation, a: int, b: int) -> list[Change]:
    """c *-> b o-* a, with c and a apart, gives b --> a."""
    found = any(graph.marks[c, b] == ARROW and graph.apart(c, a) for c in graph.neighbours[b])
    return [arc(b, a)] if found else []


def _rule_2(graph: Orientation, a: int, b: int) -> list[Change]:
    """a --> c *-> b, or a *-> c --> b, gives a *-> b."""
    found = any(
        graph.marks[a, c] == graph.marks[c, b] == ARROW
        and TAIL in (graph.marks[c, a], graph.marks[b, c])
        for c in graph.neighbours[a]
    )
    return [head(a, b)] if found else []


def _rule_3(graph: Orientation, a: int, b: int) -> list[Change]:
    """c *-> b <-* d and c *-o a o-* d, with c and d apart, gives a *-> b."""
    sides = [
        c for c in graph.neighbours[a] if graph.marks[c, b] == ARROW and graph.marks[c, a] == CIRCLE
    ]
    return [head(a, b)] if any(graph.apart(c, d) for c, d in product(sides, sides)) else []


def _rule_4(separator: Separator, graph: Orientation, a: int, b: int) -> list[Change]:
    """On a discriminating path d *-> ... <-> c <-* b o-* a, the separator of d and a decides."""
    for c in graph.neighbours[b]:
        if graph.marks[b, c] != ARROW or not graph.directed(c, a):
            continue
        queue, seen = deque([c]), {a, b, c}
        while queue:
            collider = queue.popleft()
            for d in graph.neighbours[collider]:
                if d in seen or graph.marks[d, collider] != ARROW:
                    continue
                if graph.apart(d, a) and (given := separator(d, a)) is not None:
                    return [arc(b, a)] if b in given else [head(c, b), (a, b, ARROW, ARROW)]
                if graph.directed(d, a) and graph.marks[collider, d] == ARROW:
                    seen.add(d)
                    queue.append(d)
    return []


def _rule_5(graph: Orientation, a: int, b: int) -> list[Change]:
    """An edge on an uncovered cycle of o-o edges is `---`. Rules 6 and 7 do the rest of it."""

    def undecided(u: int, w: int) -> bool:
        return graph.marks[u, w] == graph.marks[w, u] == CIRCLE

    found = undecided(a, b) and any(
        w == a and graph.apart(u, b) for u, w in _uncovered_steps(graph, a, b, undecided)
    )
    return [(a, b, TAIL, TAIL)] if found else []


def _rule_6(graph: Orientation, a: int, b: int) -> list[Change]:
    """c --- b o-* a gives a tail at b."""
    found = any(graph.marks[c, b] == graph.marks[b, c] == TAIL for c in graph.neighbours[b])
    return [(a, b, CIRCLE, TAIL)] if found else []


def _rule_7(graph: Orientation, a: int, b: int) -> list[Change]:
    """c --o b o-* a, with c and a apart, gives a tail at b."""
    found = any(
        graph.marks[b, c] == TAIL and graph.marks[c, b] == CIRCLE and graph.apart(c, a)
        for c in graph.neighbours[b]
    )
    return [(a, b, CIRCLE, TAIL)] if found else []


def _rule_8(graph: Orientation, a: int, b: int) -> list[Change]:
    """b --> c --> a, or b --o c --> a, turns b o-> a into b --> a."""
    found = graph.marks[b, a] == ARROW and any(
        graph.marks[c, b] == TAIL and graph.marks[b, c] != TAIL and graph.directed(c, a)
        for c in graph.neighbours[b]
    )
    return [arc(b, a)] if found else []


def _rule_9(graph: Orientation, a: int, b: int) -> list[Change]:
    """b o-> a is b --> a if an uncovered path b, c, ..., a may be directed, c and a apart."""
    found = graph.marks[b, a] == ARROW and any(
        graph.apart(c, a) and a in _possible_descendants(graph, b, c) for c in graph.neighbours[b]
    )
    return [arc(b, a)] if found else []


def _rule_10(graph: Orientation, a: int, b: int) -> list[Change]:
    """b o-> a is b --> a if such paths lead from b to two parents of a, by first steps apart."""
    parents = {c for c in graph.neighbours[a] if graph.directed(c, a)}
    if graph.marks[b, a] != ARROW or len(parents) < 2:
        return []
    starts = [c for c in graph.neighbours[b] if parents & _possible_descendants(graph, b, c)]
    return [arc(b, a)] if any(graph.apart(c, d) for c, d in product(starts, starts)) else []


def _possible_descendants(graph: Orientation, start: int, first: int) -> set[int]:
    """The nodes on uncovered, potentially directed walks that begin start, first."""

    def forward(u: int, w: int) -> bool:
        return graph.marks[w, u] != ARROW and graph.marks[u, w] != TAIL

    if not forward(start, first):
        return set()
    return {w for _, w in _uncovered_steps(graph, start, first, forward)}


def _uncovered_steps(
    graph: Orientation, start: int, first: int, passable: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    return reachable_steps(
        graph.neighbours, [(start, first)], lambda u, v, w: graph.apart(u, w) and passable(v, w)
    )


def reachable_steps(
    neighbours: list[list[int]],
    first_steps: list[tuple[int, int]],
    may_continue: Callable[[int, int, int], bool],
) -> Iterator[tuple[int, int]]:
    """Each step (v, w) of the walks on which every three nodes in a row pass `may_continue`."""
    stack, seen = list(first_steps), set(first_steps)
    while stack:
        u, v = stack.pop()
        yield u, v
        for w in neighbours[v]:
            if w != u and (v, w) not in seen and may_continue(u, v, w):
                seen.add((v, w))
                stack.append((v, w))
