"""A regression of two targets to which terms are offered, a few at a time."""

from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import MAX_ENTRIES, Basis, leverage, main_axes, orthonormalised, outside
from akci.stats.misfit.signs import run_length, run_sums
from akci.stats.products import inner, project_out

# Terms are worth keeping if they explain this many standard deviations more than chance.
KEEP = 2.0
# So many jumps may each get another smooth fit on one side. Its bar is high, as it would also take
# a little of any smooth signal, at the cost of many rows.
FEW_SIDES, _KEEP_SIDE = 3, 8.0
# Residuals drift if their runs agree by this many standard deviations above chance.
DRIFT = 3.0
# Work grows with rows × terms², so more terms than this would make a hard table take hours.
_MAX_TERMS = 224
_MAX_JUMPS = 24
# A row with more leverage has hardly any residual, for both variables at once.
_MAX_LEVERAGE = 0.5
# What a step must explain, in noise variances over both targets. The best of many places is picked,
# so the bar is a multiple of the log of their number, up to a limit. A short stretch around the
# step shows only a part.
_EXTRA_PLACES = 15
_JUMP_BY_LOG = 3.6
_JUMP = 30
_IN_STRETCH = 0.7
_NOISY = 1.6
_LEAST_LENGTH = 0.25
# A bias, in standard errors, that is not worth more terms.
_NEGLIGIBLE = 0.1
# A term that removes a larger bias than this has hit a feature of the signal, and is no sign that
# more is left.
_THIN = 0.25


class Offer(NamedTuple):
    """What some terms explain.

    Attributes:
        score: Of the targets' variance, in standard deviations above chance.
        shared: Of their covariance, beyond chance, in noise variances.
        size: The number of terms that were not in the basis already.
    """

    score: float
    shared: float
    size: int


class GrowingFit:
    """Orthonormal `functions`, and the `residuals` of `targets` (2, rows) on them.

    `thinly_shared` is what the added terms took from the residuals' covariance, in standard errors,
    if each counts for only a little. It is large where a misfit is spread over many terms.
    """

    def __init__(self, basis: Basis, targets: np.ndarray) -> None:
        self.columns, self.n, self.size = basis.columns, basis.n, len(basis.functions)
        self._storage = _with_room(basis.functions) if basis.storage is None else basis.storage
        self.targets, self.layout, self._rungs = targets, basis.layout, basis.rungs
        self._crossing = basis.crossing
        self._set_residuals(self.outside(targets.copy()))
        self.trusted = (
            np.ones(self.n, np.float32) if basis.trusted is None else basis.trusted.copy()
        )
        self.steps: list[np.ndarray] = []
        self.thinly_shared = 0.0

    @property
    def functions(self) -> np.ndarray:
        return self._storage[: self.size]

    @property
    def room(self) -> int:
        return len(self._storage) - self.size

    @property
    def free(self) -> int:
        """The rows that the fit has not used up."""
        return self.n - self.size - (self._crossing.spent if self._crossing else 0)

    def spare(self, count: int) -> np.ndarray:
        """Where the next `count` terms would go, or as many as there is room for."""
        return self._storage[self.size : self.size + count]

    def scratch(self, count: int) -> np.ndarray:
        """Memory for `count` functions until the next offer, at no cost while there is room."""
        return self.spare(count) if count <= self.room else np.empty((count, self.n), np.float32)

    def as_basis(self) -> Basis:
        trusted = self.trusted * (leverage(self.functions) <= _MAX_LEVERAGE)
        return Basis(
            self.layout, self.functions, self._rungs, self._crossing, trusted, self._storage
        )

    def outside(self, rows: np.ndarray) -> np.ndarray:
        """Take the functions out of `rows`, in place."""
        return outside(rows, self.functions, self._crossing)

    def _set_residuals(self, residuals: np.ndarray) -> None:
        self.residuals = residuals
        variance = np.vecdot(residuals, residuals) / self.free
        self._standardised = residuals / np.sqrt(variance + 1e-10)[:, None]

    def shared_residual(self) -> np.ndarray:
        """The residuals' sum, or their difference if they are opposed. A shared misfit adds up."""
        x, y = self._standardised
        return x + y if x.dot(y) >= 0 else x - y

    def offer(self, terms: np.ndarray, bar: float) -> Offer:
        """Add `terms` if they explain `bar` standard deviations more than noise would."""
        new = self.spare(len(terms))
        new[:] = terms[: len(new)]
        new = orthonormalised(self.outside(new))[0] if len(new) else new
        if not len(new):
            return Offer(0.0, 0.0, 0)
        residuals, free = self._standardised, self.free
        coefficients = inner(residuals, new)
        # Weighted by leverage, since terms that live where the noise is large explain more of it.
        chance = (residuals**2 @ leverage(new)).sum() * self.n / free
        score = ((coefficients**2).sum() / max(chance, len(new)) - 1) * np.sqrt(len(new))
        score *= _could_matter(coefficients, self.n)
        shared = coefficients[0] @ coefficients[1] - residuals[0] @ residuals[1] * len(new) / free
        offer = Offer(float(score), float(shared), len(new))
        if score > bar:
            most = _THIN * offer.size
            self.thinly_shared += min(max(offer.shared / self.n**0.5, -most), most)
            self._add(new)
        return offer

    def add_side(self, step: np.ndarray) -> None:
        """Give one side of a `step` a smooth fit of its own, as where two formulas take turns."""
        step = step * np.float32(self.n**0.5)
        for start, stop in pairwise((1, *self._rungs)):
            self.offer(step * self.functions[start:stop], _KEEP_SIDE)

    def _add(self, new: np.ndarray) -> None:
        """Take in orthonormal terms that lie in the spare room.

        Normalising a nearly dependent term magnifies its rounding, so they are projected once more.
        A direction that loses most of its length then was only rounding, and would wreck the basis.
        """
        new = main_axes(self.outside(new), _LEAST_LENGTH)
        self.size += len(new)
        self._set_residuals(project_out(new, self.residuals))

    def drift(self, order: np.ndarray) -> float:
        """How much runs of the residuals agree along `order`, in standard deviations."""
        rows = self._standardised.take(order, axis=1)
        width = run_length(self.n)
        squares = run_sums(rows * rows, width)
        excess = run_sums(rows, width) ** 2 - squares
        return float(excess.sum() / np.sqrt(2 * (squares**2).sum() + 1e-30))

    def share_along(self, order: np.ndarray) -> float:
        """The share of the shared residual's variance that a curve along `order` would explain."""
        residual, width = self.shared_residual().take(order), run_length(self.n)
        sums = run_sums(residual, width)
        return float((sums.dot(sums) / residual.dot(residual) - 1) / (width - 1))

    def distrust_noisy_runs(self, order: np.ndarray) -> None:
        """Leave out the runs along `order` in which both residuals are much larger than usual."""
        width = run_length(self.n)
        squares = run_sums(self._standardised.take(order, axis=1) ** 2, width)
        noisy = (squares > _NOISY * np.median(squares, axis=1, keepdims=True)).all(axis=0)
        noisy = np.convolve(noisy, [1, 1, 1], "same") > 0
        self.trusted[order[: len(noisy) * width][noisy.repeat(width)]] = 0

    def add_jump(self, key: np.ndarray, order: np.ndarray, gate: np.ndarray | None = None) -> int:
        """Add a step in `key`, times `gate`, if the residuals jump. Return its rank, or else 0.

        `order` holds the rows by increasing key. It may leave out those on which the gate is 0.
        """
        if len(self.steps) >= _MAX_JUMPS:
            return 0
        gate = np.ones(self.n, np.float32) if gate is None else gate
        below = (self._standardised * gate).take(order, axis=1).cumsum(axis=1)
        ascending = key.take(order)
        distinct = np.zeros(len(order), bool)
        np.not_equal(ascending[1:], ascending[:-1], out=distinct[:-1])
        bar = min(_JUMP_BY_LOG * log(np.count_nonzero(distinct) + _EXTRA_PLACES), _JUMP)
        near = _sharpest_stretch(below, distinct, _IN_STRETCH * bar)
        if near is None:
            return 0
        # A step explains its covariance with the residuals squared, over its length off the basis.
        before = np.zeros(self.n, np.float32)
        before[order[: near.start]] = 1
        before *= gate
        gates = gate.take(order[near])
        inside = (self.functions.take(order[near], axis=1) * gates).cumsum(axis=1, dtype=float)
        inside += self.functions.dot(before)[:, None]
        outside = before.dot(before) + (gates**2).cumsum(dtype=float) - (inside**2).sum(axis=0)
        gain = (below[:, near] ** 2).sum(axis=0) * distinct[near] / np.maximum(outside, 0.5)
        if gain.max() < bar:
            return 0
        best = near.start + int(gain.argmax())
        step = (key > ascending[best]).astype(np.float32)
        terms = np.array([gate, step * gate])
        if gain.max() * _NOISY < bar * self._noise_under(terms[1:]):
            return 0
        if self.offer(terms, KEEP).score <= KEEP:
            return 0
        self.steps.append(step)
        return best + 1

    def _noise_under(self, term: np.ndarray) -> float:
        """The variance that one `term` would leave where it acts, against the mean one now.

        Where the noise is large, so are chance gains.
        """
        term = self.outside(term.copy())
        term /= np.sqrt(np.vecdot(term, term) + 1e-30)
        left = project_out(term, self._standardised.copy())
        return float(np.square(left).dot(np.square(term[0])).mean())


def _could_matter(coefficients: np.ndarray, n: int) -> bool:
    """Whether leaving out terms with these coefficients (2, terms) could bias a witness.

    On a long table, terms that are far beyond chance can still be too small for that.
    """
    size = coefficients.shape[1]
    explained = np.maximum(np.vecdot(coefficients, coefficients) - size, 0) + np.sqrt(2 * size)
    return bool(explained.prod() > _NEGLIGIBLE**2 * n)


def _with_room(functions: np.ndarray) -> np.ndarray:
    size, n = functions.shape
    storage = np.empty((max(min(n // 3, _MAX_TERMS, MAX_ENTRIES // n), size), n), np.float32)
    storage[:size] = functions
    return storage


def _sharpest_stretch(cumulative: np.ndarray, allowed: np.ndarray, bar: float) -> slice | None:
    """Where the rows just after differ most from those just before, if by more than `bar`."""
    wide = 2 * run_length(cumulative.shape[1])
    # Between a few levels there are few places for a step, and each level is a stretch of its own.
    level = len(allowed) // (int(np.count_nonzero(allowed)) + 1)
    widths = (min(level, 4 * wide),) if level > wide else (wide, wide // 4)
    start, stop = widths[0], widths[0] + len(allowed)
    padded = np.zeros((2, start + stop), np.float32)
    padded[:, start:stop], padded[:, stop:] = cumulative, cumulative[:, -1:]
    for width in widths:
        sums = padded[:, start : stop + width] - padded[:, start - width : stop]
        x, y = np.square(sums[:, width:] - sums[:, :-width])
        contrast = (x + y) * allowed
        if contrast[best := int(contrast.argmax())] > bar * 2 * width:
            return slice(first := max(best - width, 0), first + 2 * width)
    return None
