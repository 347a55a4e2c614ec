"""Causal orders that make additive regressions sparse, found as in BOSS (Andrews et al. 2023).

Every regression is read off one Gram matrix, so the search never touches the rows.
"""

from collections.abc import Sequence
from functools import cache
from math import log

import numpy as np

Nodes = frozenset[int]

MAX_TERMS = 8
_MAX_CANDIDATES = 15
_RIDGE = 1e-3
PENALTY = 0.5


class AdditiveScore:
    """The penalised Gaussian likelihood of each node's targets, given its parents' terms.

    `terms[v]` and `targets[v]` are (functions, rows) blocks, and `allowed[u, v]` says whether u
    may be a parent of v.
    """

    def __init__(
        self, terms: Sequence[np.ndarray], targets: Sequence[np.ndarray], allowed: np.ndarray
    ) -> None:
        # Blocks are padded with zeros to one width, so that all candidates are scored at once.
        width = max(map(len, terms))
        self._n_rows = terms[0].shape[1]
        design = np.concatenate(
            [*(np.pad(block, [(0, width - len(block)), (0, 0)]) for block in terms), *targets],
            dtype=float,
        )
        design -= design.mean(axis=1, keepdims=True)
        design /= np.maximum(np.linalg.norm(design, axis=1, keepdims=True), 1e-9)
        self._gram = design @ design.T + _RIDGE * np.eye(len(design))
        n_terms = len(terms) * width
        self._terms = np.arange(n_terms).reshape(-1, width)
        self._targets = np.split(
            np.arange(n_terms, len(design)), np.cumsum([len(block) for block in targets])[:-1]
        )
        self._price = np.array([len(block) for block in terms]) * PENALTY * log(self._n_rows) / 2
        self._steps = cache(self._steps_from)
        self._pruned = cache(self._prune)
        self.best_parents = cache(self._best_parents)
        related = np.zeros_like(allowed)
        for node in range(len(terms)):
            related[self._blanket(node), node] = True
        self.candidates = [
            frozenset(np.flatnonzero(column).tolist())
            for column in ((related | related.T) & allowed).T
        ]

    def _gains(self, node: int, parents: Nodes, extra: list[int]) -> np.ndarray:
        """What each of `extra` alone would add to the score of these parents."""
        targets, terms = self._targets[node], self._terms[extra]
        rows = np.concatenate([terms, np.broadcast_to(targets, (len(extra), len(targets)))], axis=1)
        joint = self._gram[rows[:, :, None], rows[:, None, :]]
        if parents:
            given = self._terms[sorted(parents)].ravel()
            block = self._gram[given]
            whitened = np.linalg.inv(np.linalg.cholesky(block[:, given])) @ block[:, rows.ravel()]
            whitened = whitened.T.reshape(*rows.shape, -1)
            joint -= whitened @ whitened.swapaxes(1, 2)
        k = terms.shape[1]
        before = np.log(np.linalg.cholesky(joint[0, k:, k:]).diagonal()).sum()
        after = np.log(np.linalg.cholesky(joint).diagonal(axis1=1, axis2=2)[:, k:]).sum(axis=1)
        return (self._n_rows * (before - after) - self._price[extra] * len(targets)).round(2)

    def _blanket(self, node: int) -> list[int]:
        """The nodes that help to predict this one, which include its parents and children."""
        chosen: list[int] = []
        others = [other for other in range(len(self._terms)) if other != node]
        while others and len(chosen) < _MAX_CANDIDATES:
            gains = self._gains(node, frozenset(chosen), others)
            if gains.max() <= 0:
                break
            chosen.append(others.pop(gains.argmax()))
        return chosen

    def _steps_from(self, node: int, parents: Nodes) -> list[tuple[float, int]]:
        """(gain, candidate) for each candidate that would improve these parents, best first."""
        extra = sorted(self.candidates[node] - parents)
        gains = self._gains(node, parents, extra).tolist() if extra else []
        return sorted(
            (step for step in zip(gains, extra, strict=True) if step[0] > 0), reverse=True
        )

    def _best_parents(self, node: int, available: Nodes) -> tuple[float, Nodes]:
        """The score and the parents that greedy growing and then shrinking find."""
        score, parents = 0.0, Nodes()
        while step := next((s for s in self._steps(node, parents) if s[1] in available), None):
            score, parents = score + step[0], parents | {step[1]}
        saved, parents = self._pruned(node, parents)
        return score + saved, parents

    def _prune(self, node: int, parents: Nodes) -> tuple[float, Nodes]:
        for parent in sorted(parents):
            rest = parents - {parent}
            if all(parent != useful for _, useful in self._steps(node, rest)):
                saved, kept = self._pruned(node, rest)
                return saved - self._gains(node, rest, [parent])[0], kept
        return 0.0, parents

    def total(self, order):
        return sum(
            self.best_parents(v, self.candidates[v].intersection(order[:i]))[0]
            for i, v in enumerate(order)
        )


def improve_order(score: AdditiveScore, order: Sequence[int], precedes: np.ndarray) -> list[int]:
    """Move each node to its best place until none moves. `precedes[u, v]` keeps u before v."""
    order = list(order)
    moved = True
    while moved:
        moved = False
        for node in list(order):
            start = order.index(node)
            order.remove(node)
            values = _value_of_places(score, order, node)
            first = max((i + 1 for i in np.flatnonzero(precedes[order, node])), default=0)
            last = min(np.flatnonzero(precedes[node, order]), default=len(order))
            best = max(range(first, last + 1), key=values.__getitem__)
            if values[best] < values[start] + 0.1:
                best = start
            moved |= best != start
            order.insert(best, node)
    return order


def _value_of_places(score: AdditiveScore, order: list[int], node: int) -> list[float]:
    """The score, up to a constant, with `node` put before each of `order` or after them all."""
    earlier: set[int] = set()

    def local(v: int, *also: int) -> float:
        return score.best_parents(v, score.candidates[v].intersection(earlier).union(also))[0]

    own, others = local(node), 0.0
    values = [own]
    for other in order:
        if node in score.candidates[other]:
            others += local(other) - local(other, node)
        earlier.add(other)
        if other in score.candidates[node]:
            own = local(node)
        values.append(round(own + others, 1))
    return values
