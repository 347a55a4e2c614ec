"""The small difference between columns of Z that nearly coincide, such as a price on two days.

Walks and terms along each column pass over it, yet a signal may well follow it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dsyev

from akci.stats.column import CELLS, Column

# Columns are close to collinear if some unit combination of them has less variance than this.
_COLLINEAR = 0.15
# Below this, normal scores are too rough to keep the difference of two skewed columns.
_CLOSE = 0.05
# Rounding to float32 leaves far less variance than this, and far smaller differences.
_ROUNDING, _LEAST_SIZE = 1e-11, 1e-6
# The difference may grow with the columns. Its size is taken in so many bins, and refitted.
_BINS = 12
_FITS = 3
# What the raw scale may lack in log-likelihood a row, and still be preferred for being exact.
_RAW_CREDIT = 0.03


def minor_axes(columns: Sequence[Column]) -> dict[Column, np.ndarray]:
    """Each row's place across the columns, by the column that the others then nearly fix.

    That column is set aside before the next axis is sought, until those left are not collinear.
    """
    axes: dict[Column, np.ndarray] = {}
    while len(left := [c for c in columns if c not in axes]) > 1 and (found := _minor_axis(left)):
        axes[found[0]] = found[1]
    return axes


def _minor_axis(columns: Sequence[Column]) -> tuple[Column, np.ndarray] | None:
    scaled = np.array([column.function(0) for column in columns], float)
    variance, weights = _thinnest(scaled)
    across = weights @ scaled if _ROUNDING < variance < _COLLINEAR else None
    plain = None if across is None else (columns[_by_size(weights)[-1]], across)
    if not any(column.rescaled for column in columns):
        return plain
    raw = np.array([column.raw for column in columns], float)
    on_raw, raw_weights = _thinnest(raw)
    second, first = _by_size(weights if variance < _CLOSE else raw_weights)[-2:]
    main, partner = columns[first], columns[second]
    if not _ROUNDING < min(variance, on_raw) < _CLOSE or main.discrete:
        return plain
    left, size = _left_by(np.delete(raw, first, axis=0), main.raw, partner)
    # On the scale of normal scores.
    typical = np.log(size).mean() + main.log_slope * main.rescaled
    if across is not None:
        rival = _size_along(partner, across / (abs(weights[first]) + _LEAST_SIZE))
        if typical > np.log(rival).mean() + _RAW_CREDIT:
            return plain
    return main, (left / size * np.exp(typical)).astype(np.float32)


def _thinnest(z: np.ndarray) -> tuple[float, np.ndarray]:
    """The least variance of a unit combination of the standardised `z`, and its weights."""
    variances, axes = dsyev(np.vecdot(z[:, None], z) / z.shape[1])[:2]
    return variances[0], axes[:, 0]


def _by_size(weights: np.ndarray) -> list[int]:
    """Two columns alone have equal weights, and rounding must not choose between them."""
    return abs(weights).round(4).argsort(kind="stable").tolist()


def _left_by(
    others: np.ndarray, values: np.ndarray, partner: Column
) -> tuple[np.ndarray, np.ndarray]:
    """What a weighted linear fit on the `others` leaves of `values`, and its size on each row.

    The size follows the `partner`. Weights that followed the values themselves would tilt the fit.
    """
    size = np.ones(len(values))
    design = np.vstack([size, others])
    for _ in range(_FITS):
        weighted = design / size**2
        left = values - np.linalg.lstsq(weighted @ design.T, weighted @ values)[0] @ design
        size = _size_along(partner, left)
    return left, size


def _size_along(column: Column, values: np.ndarray) -> np.ndarray:
    """The mean size of `values`, as a continuous function of the column's rank."""
    bins = column.cell.astype(np.intp) * _BINS // CELLS
    counts = np.bincount(bins)
    (filled,) = counts.nonzero()
    logs = np.log(np.bincount(bins, abs(values))[filled] / counts[filled] + _LEAST_SIZE)
    return np.exp(np.interp(np.arange(CELLS), (filled + 0.5) * CELLS / _BINS, logs))[column.cell]
