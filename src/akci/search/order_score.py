"""Causal orders that make additive regressions sparse, found as in BOSS (Andrews et al. 2023).

Every regression is read off one Gram matrix, so the search never touches the rows. A column enters
a regression by parts, its line and its curve, so that a linear effect pays for one term only.
"""

from collections.abc import Sequence
from functools import cache
from math import log

import numpy as np

# Part 2v is the line of node v, and part 2v + 1 its curve.
Parts = frozenset[int]

_MAX_CANDIDATES = 14
_RIDGE = 1e-3
# Scores within this of each other count as equal, and the search ends after so many idle passes.
_SLACK = 1.0
_PATIENCE = 2


class Design:
    """The Gram matrix of each node's (terms, rows) block, whose first term is its line."""

    def __init__(self, blocks: Sequence[np.ndarray]) -> None:
        self.n_rows = blocks[0].shape[1]
        design = np.concatenate(blocks, dtype=float)
        design -= design.mean(axis=1, keepdims=True)
        design /= np.maximum(np.linalg.norm(design, axis=1, keepdims=True), 1e-9)
        self.terms = np.split(np.arange(len(design)), np.cumsum(list(map(len, blocks)))[:-1])
        self.parts = [part for terms in self.terms for part in (terms[:1], terms[1:])]
        self.sizes = np.array(list(map(len, self.parts)))
        # Unrelated dummy terms pad the parts to one width, so that all are scored at once.
        width = max(self.sizes.max(), 1)
        self.gram = np.eye(len(design) + width) * (1 + _RIDGE)
        self.gram[: len(design), : len(design)] = design @ design.T + _RIDGE * np.eye(len(design))
        self.padded = np.tile(np.arange(width) + len(design), (len(self.parts), 1))
        for row, part in zip(self.padded, self.parts, strict=True):
            row[: len(part)] = part

    def gains(self, targets: np.ndarray, parts: Parts, extra: list[int]) -> np.ndarray:
        """What each of `extra` alone would add to the penalised likelihood of the targets."""
        width = self.padded.shape[1]
        rows = np.empty((len(extra), width + len(targets)), int)
        rows[:, :width], rows[:, width:] = self.padded[extra], targets
        joint = self.gram[rows[:, :, None], rows[:, None, :]]
        if parts:
            given = np.concatenate([self.parts[part] for part in sorted(parts)])
            block = self.gram[given]
            whitened = np.linalg.inv(np.linalg.cholesky(block[:, given])) @ block[:, rows.ravel()]
            whitened = whitened.T.reshape(*rows.shape, -1)
            joint -= whitened @ whitened.swapaxes(1, 2)
        before = np.log(np.linalg.cholesky(joint[0, width:, width:]).diagonal()).sum()
        after = np.log(np.linalg.cholesky(joint).diagonal(axis1=1, axis2=2)[:, width:]).sum(axis=1)
        # Chance gains are half a χ², and pass this bound ever more rarely as the rows grow.
        freedom, tail = self.sizes[extra] * len(targets), log(self.n_rows) / 2
        price = (freedom + 2 * np.sqrt(freedom * tail) + tail) / 2
        return (self.n_rows * (before - after) - price).round(2)

    def related(self, node: int) -> list[int]:
        """The nodes that help to predict this one together, and then those that do so alone."""
        targets = self.terms[node][:1]
        others = [part for part in range(len(self.parts)) if part // 2 != node]
        gains = self.gains(targets, Parts(), others)
        alone = [others[i] for i in np.argsort(-gains, kind="stable") if gains[i] > 0]
        together: list[int] = []
        while gains.max() > 0 and len(together) < _MAX_CANDIDATES and len(others) > 1:
            together.append(others.pop(gains.argmax()))
            gains = self.gains(targets, Parts(together), others)
        return list(dict.fromkeys(part // 2 for part in together + alone))[:_MAX_CANDIDATES]


class AdditiveScore:
    """Scores the `targets[v]`, some of v's terms, given parents among `candidates[v]`."""

    def __init__(
        self, design: Design, targets: Sequence[np.ndarray], candidates: Sequence[frozenset[int]]
    ) -> None:
        self._design, self._targets, self.candidates = design, targets, candidates
        self._steps = cache(self._steps_from)
        self._pruned = cache(self._prune)
        self._local = cache(self._grow_and_prune)

    def local(self, node: int, earlier: set[int]) -> tuple[float, Parts]:
        """The score of a node after the nodes `earlier`, and the parts that give it."""
        return self._local(node, self.candidates[node].intersection(earlier))

    def total(self, order: list[int]) -> float:
        return sum(self.local(node, set(order[:i]))[0] for i, node in enumerate(order))

    def dag(self, order: list[int]) -> np.ndarray:
        """The regressions along an order, as a boolean matrix indexed [parent, child]."""
        dag = np.zeros((len(order),) * 2, bool)
        for i, node in enumerate(order):
            dag[[part // 2 for part in self.local(node, set(order[:i]))[1]], node] = True
        return dag

    def _steps_from(self, node: int, parts: Parts) -> dict[int, float]:
        """The gain of each further part, best first."""
        extra = sorted({2 * v + half for v in self.candidates[node] for half in (0, 1)} - parts)
        gains = self._design.gains(self._targets[node], parts, extra).tolist() if extra else []
        return dict(sorted(zip(extra, gains, strict=True), key=lambda step: -step[1]))

    def _grow_and_prune(self, node: int, available: frozenset[int]) -> tuple[float, Parts]:
        score, parts = 0.0, Parts()
        while True:
            steps = self._steps(node, parts)
            best = next((part for part in steps if part // 2 in available), None)
            if best is None or steps[best] <= 0:
                saved, parts = self._pruned(node, parts)
                return score + saved, parts
            score, parts = score + steps[best], parts | {best}

    def _prune(self, node: int, parts: Parts) -> tuple[float, Parts]:
        gains = {part: self._steps(node, parts - {part})[part] for part in sorted(parts)}
        worst = min(gains, key=gains.__getitem__, default=None)
        if worst is None or gains[worst] > 0:
            return 0.0, parts
        saved, kept = self._pruned(node, parts - {worst})
        return saved - gains[worst], kept


def improve_order(score: AdditiveScore, order: Sequence[int], precedes: np.ndarray) -> list[int]:
    """Move each node to its best place, over and over. `precedes[u, v]` keeps u before v.

    Of equally good places a node takes the first or the last. Those moves change no score, but
    they cross the plateaus of equivalent graphs, from whose far side a better move may open.
    """
    order = list(order)
    rng = np.random.default_rng(0)
    best, record, idle = list(order), score.total(order), 0
    while idle < _PATIENCE:
        for node in rng.permutation(order).tolist():
            order.remove(node)
            first = max(np.flatnonzero(precedes[order, node]) + 1, default=0)
            last = min(np.flatnonzero(precedes[node, order]), default=len(order))
            values = np.array(_value_of_places(score, order, node)[first : last + 1])
            good = np.flatnonzero(values >= values.max() - _SLACK)
            order.insert(first + good[-rng.integers(2)], node)
        idle += 1
        if (total := score.total(order)) > record + _SLACK:
            best, record, idle = list(order), total, 0
    return best


def _value_of_places(score: AdditiveScore, order: list[int], node: int) -> list[float]:
    """The score, up to a constant, with `node` put before each of `order` or after them all."""
    earlier: set[int] = set()
    own, others = 0.0, 0.0
    values = [own]
    for other in order:
        if node in score.candidates[other]:
            others += score.local(other, earlier)[0] - score.local(other, earlier | {node})[0]
        earlier.add(other)
        if other in score.candidates[node]:
            own = score.local(node, earlier)[0]
        values.append(own + others)
    return values
