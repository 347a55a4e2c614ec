"""What a caller hands to the published test, checked."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from akci.errors import InputError

MAX_LOCATIONS = 1_000
# Beyond this the statistic, a p-th power, can overflow while its p-value is still far from zero.
MAX_P = 100


@dataclass(frozen=True)
class PaperSettings:
    """The settings of the published test. The defaults are its authors'.

    Attributes:
        n_locations: J, the number of random locations at which the witness is evaluated.
        p: The order of the norm.
        rank: r, the number of rows on which the regressions are fitted. None, or more than there
            are, means every row.
        delta: δ, added to the diagonal of the witnesses' second moment before it is inverted.
    """

    n_locations: int = 5
    p: float = 2
    rank: int | None = None
    delta: float = 1e-10

    def __post_init__(self) -> None:
        if not (_is(self.n_locations, Integral) and 1 <= self.n_locations <= MAX_LOCATIONS):
            raise self._refusal("n_locations", f"a whole number from 1 to {MAX_LOCATIONS:,}")
        if not (_is(self.p, Real) and 1 <= self.p <= MAX_P):
            raise self._refusal("p", f"a number from 1 to {MAX_P}")
        if not (self.rank is None or (_is(self.rank, Integral) and self.rank >= 2)):
            raise self._refusal("rank", "a whole number of at least 2, or None for every row")
        if not (_is(self.delta, Real) and 0 < self.delta < np.inf):
            raise self._refusal("delta", "a small positive number")

    def _refusal(self, name: str, expected: str) -> InputError:
        return InputError(f"{name} must be {expected}, not {getattr(self, name)!r}")


def _is(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def as_sample(values: ArrayLike, name: str) -> np.ndarray:
    """`values` as finite floats of shape (rows, columns)."""
    try:
        sample = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if sample.ndim not in (1, 2) or sample.size == 0:
        raise InputError(f"{name} must have the shape (rows, columns), not {sample.shape}")
    if not np.isfinite(sample).all():
        raise InputError(f"{name} has missing or infinite values; drop those rows")
    return sample.reshape(len(sample), -1)
