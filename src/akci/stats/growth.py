"""Grow a basis until it fits two variables: jumps, kinks, fast waves and interactions.

Terms are chosen by how much they explain of each variable, never by the sign of their product,
so the choice does not lean the witness either way.
"""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from akci.stats.basis import Basis, evaluate, smoothest_terms
from akci.stats.column import wave_angle
from akci.stats.growing_fit import KEEP, GrowingFit, Offer
from akci.stats.jumps import add_jumps
from akci.stats.misfit import run_length
from akci.stats.products import chunks, gram, inner

# Positions in Z.
Support = tuple[int, ...]

# Residuals drift if their runs agree by this many standard deviations above chance.
_DRIFT = 3.0
# A misfit drifts in proportion to √rows, so on few rows this multiple of that is enough.
_DRIFT_BY_ROOT = 1 / 12
# The most columns that Z may have for every pair of them to be searched for interactions.
_MAX_PAIRED_WIDTH = 12
_LINK_WAVES = 12
# Each jump along a summary costs the rows around it, so they stop at this share of the rows.
_LEAST_TRUSTED = 0.5
# The first steps of a turn are rough, so they take no more rows than this.
_ROUGH_ROWS = 50_000
# Up to this many rows a turn may miss the surface, so the whole smooth fit is tried as well.
_UNSURE_ROWS = 10_000
# A doubling of the terms that leaves more than this share of a residual's variance gained little.
_SLOWING = 0.75


class Stage(NamedTuple):
    """A grown basis. The last also has the bias, in standard errors, that lies beyond its terms.

    It is `full` if it nearly ran out of room. Its `summaries` of Z are those searched for a bend.
    """

    basis: Basis
    bias_beyond: float | None
    full: bool = False
    summaries: tuple[np.ndarray, ...] = ()


def growing_bases(basis: Basis, targets: np.ndarray, *, has_ties: bool) -> Iterator[Stage]:
    """`basis` with ever more of the terms that the two rows of `targets` need.

    A stage comes each time that the size has doubled, so that the caller can stop early.
    """
    fit = GrowingFit(basis, targets)
    indices = list(_indices(fit, basis))
    add_jumps(fit)
    if basis.strata is not None:
        commonest = np.arange(min(basis.strata.max(), fit.room // 2))
        fit.offer((basis.strata == commonest[:, None]).astype(np.float32), KEEP)
    summaries = []
    for index, span in indices:
        if fit.drift(np.argsort(index)) > min(_DRIFT, _DRIFT_BY_ROOT * fit.n**0.5):
            index = index if span is None else _turned(fit, index, span)
            size = fit.size
            # A variable with ties bends steeply where its noise is largest, and that is no jump.
            _add_link(fit, index, jumps=not has_ties)
            # For a variable with ties, the size of a residual gives away its sign.
            if fit.size > size and not has_ties:
                fit.distrust_noisy_runs(np.argsort(index))
        summaries.append(index)
    before = shown = fit.size
    left = np.vecdot(fit.residuals, fit.residuals)
    last: dict[Support, Offer] = {}
    for support, offer in _add_products(fit, basis):
        last[support] = offer
        if fit.size >= 2 * shown:
            shown, earlier, left = fit.size, left, np.vecdot(fit.residuals, fit.residuals)
            # While both residuals still shrink fast, they are mostly misfit, seen or not.
            if (left > _SLOWING * earlier).any():
                yield Stage(fit.as_basis(), None)
    if fit.size > before:
        add_jumps(fit)
    # The terms beyond those tried are taken to hide as much again as the last ones did.
    shared = sum(o.shared for o in last.values()) * np.sign(fit.residuals[0] @ fit.residuals[1])
    chance = 2 * np.sqrt(sum(offer.size for offer in last.values()))
    yield Stage(
        fit.as_basis(),
        float(shared * (shared > chance) / np.sqrt(fit.n - fit.size)),
        10 * fit.room < fit.size,
        tuple(summaries),
    )


def _indices(fit: GrowingFit, basis: Basis) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Summaries of Z along which the targets may bend.

    One that is only a rough estimate comes with the orthonormal functions of which it is a mixture.
    """
    if len(basis.columns) < 2:
        return
    linear = basis.functions[1 : basis.rungs[0]]
    if basis.minor_axis is not None:
        yield basis.minor_axis, None
    yield _shared_fit(fit, linear), linear
    for rest in (fit.targets - fit.targets @ linear.T @ linear, fit.residuals):
        curvature = ((rest - rest.mean(axis=1, keepdims=True))[:, None] * linear) @ linear.T
        yield _main_axis((curvature @ curvature).sum(axis=0)) @ linear, linear
    if basis.trusted is None:
        # Only a few terms may be turned. More would carry each row's own noise into the summary.
        few = basis.functions[1 : basis.rungs[:2][-1]]
        yield _shared_fit(fit, few), few
        if fit.n <= _UNSURE_ROWS:
            yield _shared_fit(fit, basis.functions[1:]), None


def _shared_fit(fit: GrowingFit, functions: np.ndarray) -> np.ndarray:
    """The mixture of orthonormal `functions` that explains most of both targets."""
    slopes = inner(fit.targets, functions)
    return _main_axis(slopes.T @ slopes) @ functions


def _main_axis(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(matrix)[1][:, -1]


def _turned(fit: GrowingFit, index: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Turn `index` within `span` until one curve along it fits best, by Gauss-Newton steps."""
    design = fit.scratch(2 * len(span) + _LINK_WAVES + 2)
    design[-len(span) :] = span
    for rows in [slice(_ROUGH_ROWS)] * 3 + [slice(None)] * 2:
        index = index / (index.std() + 1e-30)
        turn = _step(design[:, rows], len(span), index[rows], fit.targets[:, rows]) @ span
        index = index + turn - index * (turn @ index / len(index))
    return index


def _step(design: np.ndarray, width: int, index: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How far to turn towards each of the last `width` functions of `design`. The rest is room."""
    frequencies = np.arange(len(design) - 2 * width, dtype=np.float32)[:, None]
    # The slope along each direction, then the terms of the curve: waves, and the span itself.
    along, terms, waves = design[:width], design[width:], design[width:-width]
    angle = wave_angle(index)
    np.cos(np.multiply(frequencies, angle, out=waves), out=waves)
    weights = _least_squares(terms, targets)[:, : len(frequencies)] * -frequencies.T
    slopes = np.hstack([weights @ np.sin(frequencies * angle[c]) for c in chunks(len(angle))])
    slopes *= angle * (1 - angle / np.pi)
    turns = []
    for slope, target in zip(slopes, targets, strict=True):
        np.multiply(slope, design[-width:], out=along)
        turns.append(_least_squares(design, target[None])[0, :width])
    return np.average(turns, axis=0, weights=slopes.var(axis=1) + 1e-30)


def _least_squares(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    moments = gram(terms).astype(float)
    moments += np.diag(1e-4 * moments.diagonal() + 1e-12)
    return np.linalg.solve(moments, inner(terms, targets)).T.astype(np.float32)


def _add_link(fit: GrowingFit, index: np.ndarray, *, jumps: bool) -> None:
    """Jumps and waves in one summary of the columns."""
    index = (index - index.mean()) / (index.std() + 1e-30)
    index = index if index[0] > 0 else -index
    order = np.argsort(index)
    while jumps and fit.trusted.mean() > _LEAST_TRUSTED and (rank := fit.add_jump(index, order)):
        # The boundary is only estimated, so rows next to it may be on the wrong side for both.
        band = 2 * run_length(fit.n)
        fit.trusted[order[max(rank - band, 0) : rank + band]] = 0
    angle = wave_angle(index)
    for first in range(1, 3 * _LINK_WAVES, _LINK_WAVES):
        frequencies = np.arange(first, first + _LINK_WAVES, dtype=np.float32)[:, None]
        waves = np.multiply(frequencies[: fit.room], angle, out=fit.spare(_LINK_WAVES))
        if fit.offer(np.cos(waves, out=waves), KEEP).score < KEEP:
            break


def _add_products(fit: GrowingFit, basis: Basis) -> Iterator[tuple[Support, Offer]]:
    """Offer rougher terms on one, two and three columns."""
    positions = range(len(fit.columns))
    supports: list[Support] = list(combinations(positions, 1))
    if len(positions) <= _MAX_PAIRED_WIDTH:
        supports += combinations(positions, 2)
    paid = yield from _climb(fit, basis, supports)
    # Three columns seldom interact unless two of their pairs do.
    supports = [
        triple
        for triple in combinations(positions[:_MAX_PAIRED_WIDTH], 3)
        if len(positions) == 3 or len(paid.intersection(combinations(triple, 2))) >= 2
    ]
    yield from _climb(fit, basis, supports)


def _climb(
    fit: GrowingFit, basis: Basis, supports: list[Support]
) -> Generator[tuple[Support, Offer], None, set[Support]]:
    """Offer terms on each support in turn, in doubling chunks, and return those that paid."""
    costs = tuple(column.costs for column in fit.columns)
    # Among many supports some pass by chance, and each costs power.
    keep = max(KEEP, np.log(len(supports) / 4 + 1))
    queue = deque((support, 0, 14 if len(support) == 1 else 10) for support in supports)
    paid = set()
    while queue and fit.room:
        support, start, stop = queue.popleft()
        terms = smoothest_terms(costs, stop, support)[start:]
        offer = fit.offer(evaluate(terms[: fit.room], fit.columns, fit.spare(len(terms))), keep)
        yield support, offer
        if offer.score > keep:
            paid.add(support)
        if not terms or stop >= fit.size + fit.room:
            continue
        go_on = offer.score > keep or (2 * offer.size < len(terms) and stop < 64)
        # A fast wave shows nothing in the slower terms, but its residuals drift.
        if not go_on and len(support) == 1:
            go_on = fit.drift(fit.columns[support[0]].order) > _DRIFT
        elif not go_on and len(costs) <= 3 and stop < 40:
            go_on = fit.drift(basis.curve) > _DRIFT
        if go_on:
            queue.append((support, stop, 2 * stop))
    return paid
