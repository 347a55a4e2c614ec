"""Grow a basis until it fits two variables: jumps, kinks, fast waves and interactions.

Terms are chosen by how much they explain of each variable, never by the sign of their product,
so the choice does not lean the witness either way.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis, evaluate, orthonormalised, smoothest_terms
from akci.stats.misfit import run_length, run_sums

P = dict(keep=1.0, go=2.0, jump=30, first=10, idx=3.0, band=1.0, tail=1.5, lev=0.5)
_MAX_TERMS = 600
_MAX_ENTRIES = 250_000_000
_MAX_JUMPS = 24


class Offer(NamedTuple):
    """What some terms explain: beyond chance, and of the two targets' product; and their number."""

    score: float
    shared: float
    size: int


class _Growth:
    """A basis under construction, with the residuals of the targets on it."""

    def __init__(self, basis: Basis, targets: np.ndarray) -> None:
        self.columns, self.n = basis.columns, basis.n
        self.size = len(basis.functions)
        limit = max(min(self.n // 3, _MAX_TERMS, _MAX_ENTRIES // self.n), self.size)
        self.storage = np.empty((limit, self.n), np.float32)
        self.storage[: self.size] = basis.functions
        self.leverage = np.einsum("ij,ij->j", basis.functions, basis.functions)
        self.targets = targets
        self.residuals = self._outside(targets)
        self.trusted = (
            np.ones(self.n, np.float32) if basis.trusted is None else basis.trusted.copy()
        )
        self.steps: list[np.ndarray] = []

    def _outside(self, rows: np.ndarray) -> np.ndarray:
        functions = self.storage[: self.size]
        return rows - (rows @ functions.T) @ functions

    @property
    def standardised(self) -> np.ndarray:
        variance = np.vecdot(self.residuals, self.residuals) / (self.n - self.size)
        return self.residuals / np.sqrt(variance + np.float32(1e-10))[:, None]

    def offer(self, terms: np.ndarray, bar: float) -> Offer:
        """Add `terms` if they explain `bar` standard deviations more than noise would."""
        terms = terms[: len(self.storage) - self.size]
        new = orthonormalised(self._outside(terms))[0] if len(terms) else terms
        if not len(new):
            return Offer(0.0, 0.0, 0)
        residuals = self.standardised
        coefficients = residuals @ new.T
        leverage = np.einsum("ij,ij->j", new, new)
        chance = (residuals * leverage) @ residuals.T * (self.n / (self.n - self.size))
        explained = coefficients @ coefficients.T
        score = (explained.trace() / max(chance.trace(), len(new)) - 1) * np.sqrt(len(new))
        if score > bar:
            # Normalising a nearly dependent term magnifies its rounding, so project once more.
            new = orthonormalised(self._outside(new))[0]
            self.storage[self.size : self.size + len(new)] = new
            self.leverage += np.einsum("ij,ij->j", new, new)
            self.size += len(new)
            self.residuals -= (self.residuals @ new.T) @ new
        correlation = residuals[0] @ residuals[1] / (self.n - self.size)
        return Offer(float(score), float(explained[0, 1] - correlation * len(new)), len(new))

    def drift(self, order: np.ndarray) -> float:
        """How much runs of the residuals agree along `order`, in standard deviations."""
        rows = self.standardised.take(order, axis=1)
        width = run_length(self.n)
        squares = run_sums(rows * rows, width)
        excess = run_sums(rows, width) ** 2 - squares
        return float(excess.sum() / np.sqrt(2 * (squares**2).sum() + 1e-30))

    def add_jump(self, key: np.ndarray, order: np.ndarray, gate: np.ndarray | None = None) -> int:
        """Add a step in `key`, times `gate`, where the residuals jump most. Return its rank or 0."""
        if len(self.steps) >= _MAX_JUMPS:
            return 0
        gate = np.ones(self.n, np.float32) if gate is None else gate
        below = np.cumsum((self.standardised * gate).take(order, axis=1), axis=1)
        ascending = key.take(order)
        distinct = np.append(ascending[1:] != ascending[:-1], False)
        wide = 2 * run_length(self.n)
        for width in (wide, max(wide // 4, 2)):
            padded = np.hstack([np.zeros_like(below[:, :width]), below, below[:, [-1] * width]])
            contrast = padded[:, 2 * width :] - 2 * below + padded[:, : -2 * width]
            contrast = (contrast * contrast).sum(axis=0) * distinct / (2 * width)
            if contrast.max() > P["jump"]:
                break
        else:
            return 0
        # The contrast finds the neighbourhood. The exact gain of each step there finds the row.
        start = max(int(contrast.argmax()) - width, 0)
        near = slice(start, start + 2 * width)
        before = np.zeros(self.n, np.float32)
        before[order[:start]] = gate[order[:start]]
        functions, gates = self.storage[: self.size], gate[order[near]]
        inside = (functions @ before)[:, None] + np.cumsum(
            functions[:, order[near]] * gates, axis=1, dtype=float
        )
        outside = before @ before + np.cumsum(gates**2, dtype=float) - (inside**2).sum(axis=0)
        gain = (below[:, near] ** 2).sum(axis=0) * distinct[near] / np.maximum(outside, 0.5)
        best = start + int(gain.argmax())
        step = (key > ascending[best]).astype(np.float32)
        if (
            gain.max() < P["jump"]
            or self.offer(np.array([gate, step * gate]), P["go"]).score <= P["go"]
        ):
            return 0
        self.steps.append(step)
        return best + 1


def grown_basis(basis: Basis, targets: np.ndarray) -> tuple[Basis, float]:
    """`basis` with the further terms that the rows of `targets` need."""
    growth = _Growth(basis, targets)
    fitted = _fitted(growth)
    _add_cells(growth)
    _add_jumps(growth)
    linear = basis.functions[: basis.rungs[0]]
    if basis.minor_axis is not None:
        _add_link(growth, basis.minor_axis, linear)
    for index in _indices(growth, linear):
        if growth.drift(np.argsort(index)) > P["idx"]:
            _add_link(growth, _aligned(index, linear[1:], targets), linear)
    if len(basis.columns) > 1 and basis.trusted is None:
        _add_link(growth, fitted, linear)
    bias = _add_products(growth, basis)
    _add_jumps(growth)
    growth.trusted[growth.leverage > P["lev"]] = 0
    functions = growth.storage[: growth.size]
    return Basis(basis.columns, functions, (*basis.rungs, growth.size), growth.trusted), bias


def _add_cells(growth: _Growth) -> None:
    """One term for each combination of the discrete columns."""
    discrete = [column for column in growth.columns if column.discrete]
    if len(discrete) < 2:
        return
    cells = np.zeros(growth.n, np.int64)
    for column in discrete:
        cells = np.unique(cells * column.n_levels + column.levels, return_inverse=True)[1]
    commonest = np.argsort(-np.bincount(cells), kind="stable")[: len(growth.storage) // 2]
    growth.offer((cells == commonest[:, None]).astype(np.float32), P["go"])


def _add_jumps(growth: _Growth) -> None:
    """Steps in one column, alone or switched by another column or an earlier step."""
    axes = [column for column in growth.columns if not column.discrete]
    for column in axes:
        while growth.add_jump(column.levels, column.order):
            pass
    if len(growth.columns) > 6:
        return
    for column in axes:
        gates = [np.tanh(2 * other.function(0)) for other in growth.columns if other is not column]
        for gate in gates:
            if growth.add_jump(column.levels, column.order, gate):
                step = growth.steps[-1]
                others = [
                    c.function(i) for c in growth.columns for i in range(min(len(c.costs), 3))
                ]
                growth.offer(step * np.array(others), P["keep"])
                for other in axes:
                    if other is not column:
                        growth.add_jump(other.levels, other.order, 2 * step - 1)
    if 1 < len(growth.steps) <= 8:
        growth.offer(np.array([a * b for a, b in combinations(growth.steps, 2)]), P["keep"])


def _indices(growth: _Growth, linear: np.ndarray) -> Iterator[np.ndarray]:
    """Directions in Z, other than its columns, along which the targets may bend."""
    if len(growth.columns) < 2:
        return
    whitened = linear[1:]
    fits = growth.targets @ whitened.T
    yield np.linalg.svd(fits, full_matrices=False)[2][0] @ whitened
    for rest in (growth.targets - fits @ whitened, growth.residuals):
        curvature = ((rest - rest.mean(axis=1, keepdims=True))[:, None] * whitened) @ whitened.T
        yield np.linalg.eigh((curvature @ curvature).sum(axis=0))[1][:, -1] @ whitened


def _aligned(index: np.ndarray, whitened: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Turn `index` towards the direction along which one curve fits best, by Gauss-Newton steps."""
    frequencies = np.arange(14, dtype=np.float32)[:, None]
    for _ in range(P.get("gn", 5)):
        index = index / index.std()
        squashed = np.tanh(0.5 * index)
        angles = frequencies * ((squashed + 1) * (np.pi / 2))
        waves = np.cos(angles)
        fit = _least_squares(np.vstack([waves, whitened]), targets)
        slopes = (
            (fit[:, : len(waves)] @ (-frequencies * np.sin(angles)))
            * (1 - squashed**2)
            * (np.pi / 4)
        )
        turns = [
            _least_squares(np.vstack([slope * whitened, waves, whitened]), target[None])[
                0, : len(whitened)
            ]
            for slope, target in zip(slopes, targets, strict=True)
        ]
        turn = np.average(turns, axis=0, weights=slopes.var(axis=1) + 1e-30) @ whitened
        index = index + turn - index * (turn @ index / len(index))
    return index


def _least_squares(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = (terms @ terms.T).astype(float)
    gram.flat[:: len(gram) + 1] *= 1 + 1e-4
    return np.linalg.solve(gram + 1e-12 * np.eye(len(gram)), terms @ targets.T).T.astype(np.float32)


def _fitted(growth: _Growth) -> np.ndarray:
    fits = growth.targets - growth.residuals
    fits -= fits.mean(axis=1, keepdims=True)
    return np.linalg.eigh(fits @ fits.T)[1][:, -1] @ fits


def _add_link(growth: _Growth, index: np.ndarray, linear: np.ndarray) -> None:
    """Waves and jumps in one combination of the columns."""
    index = (index - index.mean()) / (index.std() + np.float32(1e-30))
    index *= np.sign(index[0])
    order = np.argsort(index)
    if growth.drift(order) < P["idx"]:
        return
    if rank := growth.add_jump(index, order):
        # The boundary is only estimated, so rows next to it may be on the wrong side for both.
        band = int(P["band"] * 2 * run_length(growth.n))
        growth.trusted[order[max(rank - band, 0) : rank + band]] = 0
    angle = (np.tanh(0.5 * index) + 1) * (np.pi / 2)
    for first in (1, 13, 25):
        waves = np.cos(np.arange(first, first + 12, dtype=np.float32)[:, None] * angle)
        if growth.offer(waves, P["keep"]).score < P["go"]:
            break


def _add_products(growth: _Growth, basis: Basis) -> float:
    """Rougher terms on one, two or three columns, in doubling chunks while they pay."""
    costs = tuple(column.costs for column in growth.columns)
    width = len(costs)
    sizes = [size for size, most in ((1, 1000), (2, 12), (3, 5), (4, 4)) if width <= most]
    live = {s: 0 for size in sizes for s in combinations(range(width), size)}
    last: dict[tuple[int, ...], Offer] = {}
    while live:
        for support, start in list(live.items()):
            stop = 2 * start or P["first"] + 4 * (len(support) == 1)
            terms = smoothest_terms(costs, stop, support)[start:]
            offer = growth.offer(evaluate(terms, growth.columns, growth.n), P["keep"])
            score = offer.score
            if offer.size or growth.size < len(growth.storage):
                last[support] = offer
            column = growth.columns[support[0]]
            waves = len(support) == 1 and not column.discrete and growth.drift(column.order) > 3
            clumps = len(support) > 1 and width <= 3 and stop < 40 and growth.drift(basis.curve) > 3
            live[support] = stop
            known = 2 * offer.size < len(terms) and stop < 64
            if (
                not terms
                or stop >= len(growth.storage)
                or not (score > P["go"] or waves or clumps or known)
            ):
                del live[support]
    shared, size = abs(sum(o.shared for o in last.values())), sum(o.size for o in last.values())
    return P["tail"] * max(shared - np.sqrt(size), 0) / np.sqrt(growth.n - growth.size)
