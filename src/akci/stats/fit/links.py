"""How the mean of a column with ties bends beyond the basis, as its values are bounded or few.

Counts, ratings and censored values bend along their own mean. A category's levels take turns. An
amount is 0 in one part of Z, and smooth in the rest.
"""

from typing import NamedTuple

import numpy as np

from akci.stats.column import Column, wave_angle
from akci.stats.fit.basis import Basis, main_axes, outside
from akci.stats.fit.chances import chances_of
from akci.stats.fit.features import tested_levels, tied_features
from akci.stats.products import least_squares
from akci.stats.sorting import order_by

# A fit that explains less of the variance spans too little of its curve to bend.
_LINK_SHARE = 0.3
# Where Z fixes the levels, the order of a smooth fit misplaces at most this share of the rows that
# a random order would.
_FEW_MISPLACED = 0.2
_WAVES = 8
# Those waves explain this many noise variances by chance once in 600 times.
_BENDS = 25
# The rows off an atom get a smooth term for every few, and more waves as they grow. Their kernels
# are sharp far into the tails, so the waves are spread more widely.
_ROWS_A_TERM, _ROWS_A_WAVE, _MOST_WAVES = 6, 60, 16
_SQUEEZE = 0.6
# Where their fit explains more of their variance than this, a slight misfit matters.
_CLOSE_FIT = 0.8
# An outcome with a lower chance is ruled out.
_RULED_OUT = 1e-3
# Terms with less variance outside the basis would magnify rounding into a shared error.
_LEAST_NEW = 1e-4


class Link(NamedTuple):
    """Whether a variable `bends` along its fit, and the rows on which its features are `unsure`.

    On the others Z fixes them, so a residual there would be the regression's error alone. Z leaves
    the share `gate_left` of the variance in whether a row is on its atom.
    """

    bends: bool = False
    unsure: np.ndarray | None = None
    gate_left: float = 1.0


def remove_link(column: Column, basis: Basis, features: np.ndarray) -> Link:
    """Take the bend out of a column's `features` (blocks, features, rows), in place."""
    if column.categorical:
        return _remove_chances(column, basis, features)
    (features,) = features
    fitted = features[0] - outside(features[:1].copy(), basis.functions[1:], basis.crossing)[0]
    if (explained := fitted.dot(fitted) / basis.n) < _LINK_SHARE:
        return Link()
    if column.discrete and _is_fixed(column, basis, fitted):
        return Link(unsure=np.zeros(basis.n, bool))
    bar = _BENDS * max(1 - explained, 1e-6)
    if not column.discrete and (link := _remove_atom(column, basis, features, bar)):
        return link
    return Link(_remove_terms(_waves(fitted / explained**0.5, _WAVES), basis, features) > bar)


def _outcomes(column: Column) -> np.ndarray:
    tested = tested_levels(column)
    return np.vstack([~tested.any(axis=0), tested], dtype=np.float32)


def _is_fixed(column: Column, basis: Basis, fitted: np.ndarray) -> bool:
    """Whether a flag or a grade follows from Z, in steps that no waves could fit."""
    misplaced = column.levels.take(order_by(fitted)) != column.levels.take(column.order)
    if misplaced.mean() > _FEW_MISPLACED * (1 - np.square(column.counts / column.n).sum()):
        return False
    return chances_of(shown := _outcomes(column), basis) is shown


def _remove_chances(column: Column, basis: Basis, features: np.ndarray) -> Link:
    shown = _outcomes(column)
    if (chances := chances_of(shown, basis)) is None:
        return Link()
    by_level = features[..., shown.argmax(axis=1)]
    features -= by_level @ chances
    return Link(unsure=abs(features) > _RULED_OUT * np.ptp(by_level, axis=-1, keepdims=True))


def _remove_atom(column: Column, basis: Basis, features: np.ndarray, bar: float) -> Link | None:
    """Fit the rows off the commonest value on their own, if Z tells which rows those are."""
    off = column.off_atom
    if (chances := chances_of(np.array([~off, off], np.float32), basis)) is None:
        return None
    if fixed := np.array_equal(gate := chances[1], off):
        # A kernel at the atom would be left with a few rows, and spread their error over all.
        features[:, off] = tied_features(column.rest)[0]
    rows = int(np.count_nonzero(off))
    room = rows // _ROWS_A_TERM + 1
    smooth = basis.functions[: min(basis.rungs[:2][-1], room)] * basis.n**0.5
    fitted = least_squares(smooth[:, off], features[:1, off])[0].dot(smooth)
    index = _SQUEEZE * (fitted - fitted[off].mean()) / (fitted[off].std() + 1e-6)
    waves = _waves(index, min(max(rows // _ROWS_A_WAVE, _WAVES), _MOST_WAVES, room))
    gain = _remove_terms(gate * np.vstack([smooth, waves]), basis, features)
    bends = fitted[off].var() > _CLOSE_FIT if fixed else gain > bar
    return Link(bool(bends), off | (gate > _RULED_OUT), np.square(off - gate).mean() / off.var())


def _waves(index: np.ndarray, count: int) -> np.ndarray:
    return np.cos(np.arange(1, count + 1, dtype=np.float32)[:, None] * wave_angle(index))


def _remove_terms(terms: np.ndarray, basis: Basis, features: np.ndarray) -> float:
    """Return what they explain of the first feature.

    Only their part outside the basis is taken, so a regression afterwards completes one joint fit.
    """
    terms = main_axes(outside(terms, basis.functions, basis.crossing), _LEAST_NEW * basis.n)
    coefficients = features @ terms.T
    features -= coefficients @ terms
    return float(coefficients[0].dot(coefficients[0]))
