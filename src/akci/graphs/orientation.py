"""A skeleton whose edge ends are settled one by one, and which never contradicts itself."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

import numpy as np

from akci.graphs.marks import ARROW, CIRCLE, NONE, TAIL

# (a, b, mark at a, mark at b), where CIRCLE leaves that end as it is.
Change = tuple[int, int, int, int]


def arc(a: int, b: int) -> Change:
    """The change that makes a --> b."""
    return a, b, TAIL, ARROW


def head(a: int, b: int) -> Change:
    """The change that puts an arrowhead at b and says nothing of a's end."""
    return a, b, CIRCLE, ARROW


class Orientation:
    """Edge marks that start as circles. The first claim on an end wins.

    A change is refused if it overwrites a settled end, closes a directed or almost directed
    cycle, or makes u an ancestor of w where `barred[u, w]`. A pair in `shields` has no edge, but
    does not count as apart either.
    """

    def __init__(
        self, adjacent: np.ndarray, names: Sequence[Hashable], barred: np.ndarray | None = None
    ) -> None:
        self.names = names
        self.marks = np.where(adjacent, CIRCLE, NONE).astype(np.int8)
        self.neighbours: list[list[int]] = [np.flatnonzero(row).tolist() for row in adjacent]
        self.reasons: dict[tuple[int, int], list[str]] = {}
        self.conflicts: list[str] = []
        self.shields = np.zeros_like(adjacent, bool)
        self._ancestor = np.eye(len(names), dtype=bool)
        self._barred = np.zeros_like(self._ancestor) if barred is None else barred.copy()

    def apart(self, a: int, b: int) -> bool:
        return a != b and not self.marks[a, b] and not self.shields[a, b]

    def directed(self, a: int, b: int) -> bool:
        return self.marks[a, b] == ARROW and self.marks[b, a] == TAIL

    def circles(self) -> Iterator[tuple[int, int]]:
        """Each (a, b) whose edge has a circle at b when its turn comes."""
        for a, b in np.argwhere(self.marks == CIRCLE).tolist():
            if self.marks[a, b] == CIRCLE:
                yield a, b

    def unshielded_triples(self) -> list[tuple[int, int, int]]:
        """Each path a - middle - b whose ends are not adjacent, with a < b."""
        return [
            (a, middle, b)
            for middle, around in enumerate(self.neighbours)
            for a, b in combinations(around, 2)
            if self.apart(a, b)
        ]

    def allows(self, change: Change) -> bool:
        a, b, at_a, at_b = change
        for u, w, at_u, at_w in (change, (b, a, at_b, at_a)):
            if CIRCLE not in (at_w, self.marks[u, w]) and at_w != self.marks[u, w]:
                return False
            if ARROW in (at_w, self.marks[u, w]):
                if self._ancestor[w, u]:
                    return False
                if TAIL in (at_u, self.marks[w, u]) and self._barred[self._joined_by(u, w)].any():
                    return False
        return True

    def apply(self, reason: str, *changes: Change) -> bool:
        """Make all the changes, or none of them and record the conflict."""
        if not all(map(self.allows, changes)):
            wanted = " and ".join(map(self._spell, changes))
            self.record_conflict(
                f"{wanted} was not drawn ({reason}): it contradicts the knowledge or marks that "
                "have stronger evidence."
            )
            return False
        for a, b, at_a, at_b in changes:
            for u, w, mark in ((a, b, at_b), (b, a, at_a)):
                if mark not in (CIRCLE, self.marks[u, w]):
                    self.marks[u, w] = mark
                    self._barred[w, u] |= mark == ARROW
                    reasons = self.reasons.setdefault((min(a, b), max(a, b)), [])
                    reasons += [] if reason in reasons else [reason]
                    for cause, effect in ((a, b), (b, a)):
                        if self.directed(cause, effect):
                            self._ancestor[self._joined_by(cause, effect)] = True
        return True

    def remove(self, a: int, b: int) -> None:
        """Drop an edge that has no settled end."""
        self.marks[a, b] = self.marks[b, a] = NONE
        self.neighbours[a].remove(b)
        self.neighbours[b].remove(a)

    def record_conflict(self, sentence: str) -> None:
        if sentence not in self.conflicts:
            self.conflicts.append(sentence)

    def _joined_by(self, cause: int, effect: int) -> tuple[np.ndarray, ...]:
        """An index of the (ancestor, descendant) pairs that cause --> effect connects."""
        return self._ancestor[:, cause].nonzero()[0][:, None], self._ancestor[effect].nonzero()[0]

    def _spell(self, change: Change) -> str:
        a, b, at_a, at_b = change
        left, right = {TAIL: "-", ARROW: "<", CIRCLE: "*"}, {TAIL: "-", ARROW: ">", CIRCLE: "*"}
        return f"{self.names[a]} {left[at_a]}-{right[at_b]} {self.names[b]}"
