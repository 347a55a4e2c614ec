"""One curve along a summary of Z, for signals that bend across a smooth surface."""

from collections.abc import Iterator

import numpy as np

from akci.stats.column import wave_angle
from akci.stats.fit.basis import Basis
from akci.stats.growth.growing_fit import DRIFT, KEEP, GrowingFit
from akci.stats.misfit.signs import run_length
from akci.stats.products import chunks, inner, least_squares
from akci.stats.sorting import order_by

# A misfit drifts in proportion to √rows, so on few rows this multiple of that is enough.
_DRIFT_BY_ROOT = 1 / 12
_LINK_WAVES = 12
# Each jump along a summary costs the rows around it, so they stop at this share of the rows.
_LEAST_TRUSTED = 0.5
# The first steps of a turn are rough, so they take no more rows than this.
_ROUGH_ROWS = 50_000
# Up to this many rows a turn may miss the surface, so the whole smooth fit is tried as well.
_UNSURE_ROWS = 10_000


def add_curves(fit: GrowingFit, summaries: list[np.ndarray], *, has_ties: bool) -> None:
    """Add a curve along each of the `summaries` along which the residuals drift."""
    for index in summaries:
        if _drifts(fit, index):
            size = fit.size
            # A variable with ties bends steeply where its noise is largest, and that is no jump.
            _add_curve(fit, index, jumps=not has_ties)
            # For a variable with ties, the size of a residual gives away its sign.
            if fit.size > size and not has_ties:
                fit.distrust_noisy_runs(order_by(index))


def _drifts(fit: GrowingFit, index: np.ndarray) -> bool:
    return fit.drift(order_by(index)) > min(DRIFT, _DRIFT_BY_ROOT * fit.n**0.5)


def summaries_of(fit: GrowingFit, basis: Basis) -> Iterator[np.ndarray]:
    """Summaries of Z along which the targets may bend."""
    if len(basis.columns) < 2:
        return
    yield from basis.layout.minor_axes.values()
    if basis.trusted is None:
        # Only a few terms may be turned. More would carry each row's own noise into the summary.
        few = basis.functions[1 : basis.rungs[:2][-1]]
        index = shared_fit(fit, few)
        yield _turned(fit, index, few) if _drifts(fit, index) else index
        if fit.n <= _UNSURE_ROWS:
            yield shared_fit(fit, basis.functions[1:])


def shared_fit(fit: GrowingFit, functions: np.ndarray) -> np.ndarray:
    """The mixture of orthonormal `functions` that explains most of both targets."""
    slopes = inner(fit.targets, functions)
    return np.linalg.eigh(slopes.T @ slopes)[1][:, -1] @ functions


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
    weights = least_squares(terms, targets)[:, : len(frequencies)] * -frequencies.T
    slopes = np.hstack([weights @ np.sin(frequencies * angle[c]) for c in chunks(len(angle))])
    slopes *= angle * (1 - angle / np.pi)
    turns = []
    for slope, target in zip(slopes, targets, strict=True):
        np.multiply(slope, design[-width:], out=along)
        turns.append(least_squares(design, target[None])[0, :width])
    return np.average(turns, axis=0, weights=slopes.var(axis=1) + 1e-30)


def add_jumps_along(fit: GrowingFit, index: np.ndarray) -> None:
    order = order_by(index)
    while fit.trusted.mean() > _LEAST_TRUSTED and (rank := fit.add_jump(index, order)):
        # The boundary is only estimated, so rows next to it may be on the wrong side for both.
        band = 2 * run_length(fit.n)
        fit.trusted[order[max(rank - band, 0) : rank + band]] = 0


def _add_curve(fit: GrowingFit, index: np.ndarray, *, jumps: bool) -> None:
    """Jumps and waves in one summary of the columns."""
    index = (index - index.mean()) / (index.std() + 1e-30)
    index = index if index[0] > 0 else -index
    if jumps:
        add_jumps_along(fit, index)
    angle = wave_angle(index)
    for first in range(1, 3 * _LINK_WAVES, _LINK_WAVES):
        frequencies = np.arange(first, first + _LINK_WAVES, dtype=np.float32)[:, None]
        waves = np.multiply(frequencies[: fit.room], angle, out=fit.spare(_LINK_WAVES))
        if fit.offer(np.cos(waves, out=waves), KEEP).score < KEEP:
            break
