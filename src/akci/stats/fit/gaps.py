"""Regressions on a shared basis that each keep to the complete rows of one question.

With missing values every question has its own rows, and preparing columns and a basis for each
would cost several times the test. So early looks share those, with the gaps filled in, and give
the filled rows no weight. Only the small Gram matrix is the question's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis

# Just above the rounding of a float32 Gram matrix. A term may vanish on the complete rows.
_RIDGE = 2e-6


class Complete(NamedTuple):
    """For each of several regressions, the rows that it may use.

    Attributes:
        rows: Shape (regressions, rows). 1 where the row is complete, and else 0.
        inverses: The inverse of the basis's Gram matrix on those rows, in float64.
        shares: The mean of `rows`.
    """

    rows: np.ndarray
    inverses: np.ndarray
    shares: np.ndarray

    def take(self, indices: Sequence[int]) -> "Complete":
        return Complete(*(array.take(indices, axis=0) for array in self))


def complete_rows(bases: Sequence[Basis], masks: np.ndarray) -> Complete:
    """A regression on each of `bases`. `masks` is boolean, with shape (regressions, rows)."""
    by_row = {basis: np.ascontiguousarray(basis.functions.T) for basis in set(bases)}
    kept = (by_row[basis].compress(mask, axis=0) for basis, mask in zip(bases, masks, strict=True))
    grams = np.array([np.dot(functions.T, functions) for functions in kept], float)
    # The first function is the constant, of length 1.
    shares = grams[:, 0, 0].copy()
    grams += _RIDGE * np.eye(grams.shape[1])
    return Complete(masks.astype(np.float32), np.linalg.inv(grams), shares)


def filled(values: np.ndarray) -> np.ndarray:
    """`values` with the observed ones repeated in the gaps, which keeps their distribution."""
    missing = np.isnan(values)
    values = values.copy()
    values[missing] = np.resize(values[~missing], np.count_nonzero(missing))
    return values
