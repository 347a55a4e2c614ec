"""The mean of a column without ties, on the scale on which its noise adds up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from akci.stats.column import Column
from akci.stats.fit.outliers import Outliers, steadied
from akci.stats.fit.regression import Fit, regress
from akci.stats.fit.stack import Stack

# A fit that leaves more than this share of the variance is loose. Beyond the second, it has too
# little signal for outliers to bend.
_LOOSE_FIT, _NO_FIT = 0.4, 0.75
# A normal residual's mean size is 0.8 of its root mean square. Far outliers give much less on the
# raw scale, and normal scores do not wholly make up for them.
_HEAVY_RAW, _HEAVY_CHOSEN = 0.68, 0.77


class Scales(NamedTuple):
    """Each column's `values` on one scale or two, their `fit`, and the rows of those to use.

    Attributes:
        left: The variance that each fit leaves.
        additive: For each column, the scale on which its noise adds up.
        tame: The same, or else normal scores, which tame heavy tails but would bend a close fit.
        is_raw: Whether the additive scale holds the column's raw values.
        outliers: For the columns that have some, by position.
    """

    values: np.ndarray
    fit: Fit
    left: np.ndarray
    additive: np.ndarray
    tame: np.ndarray
    is_raw: list[bool]
    outliers: dict[int, Outliers]


def fit_on_scales(columns: Sequence[Column], stack: Stack, *, robust: bool) -> Scales:
    """Regress each column on its basis. A `robust` fit draws in far outliers."""
    scales = [(c.raw, c.scaled) if c.rescaled else (c.raw,) for c in columns]
    on_each = stack.take([i for i, both in enumerate(scales) for _ in both])
    values = on_each.padded([scale for both in scales for scale in both])
    fit = regress(on_each, values.copy())
    scaled = np.cumsum([len(both) for both in scales]) - 1
    raw = scaled - np.array([c.rescaled for c in columns])
    left = np.vecdot(fit.residuals, fit.residuals) / on_each.n[:, 0]
    additive, heavy = raw, []
    if robust or len(values) > len(columns):
        sizes = on_each.means(np.abs(fit.residuals))[:, 0] + np.float32(1e-30)
        # By Laplace's likelihood, which moderately heavy tails do not mislead.
        gains = np.log(sizes[raw] / sizes[scaled]) + [c.log_slope for c in columns]
        additive = np.where(gains > 0, scaled, raw)
    if robust:
        shapes = sizes / np.sqrt(left + 1e-30)
        found = (shapes[raw] < _HEAVY_RAW) & (shapes[additive] < _HEAVY_CHOSEN)
        heavy = np.flatnonzero(found & (left[scaled] < _NO_FIT)).tolist()

    is_raw, outliers = (additive == raw).tolist(), {}
    for i in heavy:
        at, both, basis = raw[i], slice(raw[i], scaled[i] + 1), stack.bases[i]
        terms, rows = fit.sizes[both].max(), slice(basis.n)
        smooth = min(terms, basis.rungs[-1])
        if basis.columns and (
            own := steadied(values[both, rows], columns[i].log_slope, basis, smooth)
        ):
            # The steadied values take the place of the raw ones.
            values[at, rows], fit.residuals[at, rows], outliers[i] = own
            if terms > smooth:
                regress(Stack([basis]), fit.residuals[at : at + 1])
            fit.sizes[at], fit.cramped[at] = terms, fit.cramped[additive[i]]
            additive[i], is_raw[i] = at, False
    loose = left[scaled] > _LOOSE_FIT * (stack.complete.shares if stack.complete else 1)
    return Scales(values, fit, left, additive, np.where(loose, scaled, additive), is_raw, outliers)
