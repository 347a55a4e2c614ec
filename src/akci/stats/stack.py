"""The bases of many variables, so that those of several conditioning sets share each numpy call.

On a few thousand rows a call costs more than its arithmetic, and a set has only a few variables.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

import numpy as np

from akci.stats.basis import Basis
from akci.stats.gaps import Complete
from akci.stats.products import combine, inner, remove

_ALL = slice(None)


def by_basis(bases: Sequence[Basis], each: int = 1) -> Iterator[tuple[Basis, slice]]:
    """Each stretch of `bases` that is one basis, and its place in an array of `each` an entry."""
    stop = 0
    for basis, stretch in groupby(bases):
        start, stop = stop, stop + each * len(list(stretch))
        yield basis, slice(start, stop)


def shape_of(basis: Basis) -> Hashable:
    """What the bases of one stack have in common."""
    return basis.n, basis.rungs


class Stack:
    """A basis for each variable. Arrays hold the same number of consecutive rows for each.

    With `complete`, each variable keeps to its own rows. Only smooth bases go together.
    """

    def __init__(self, bases: Sequence[Basis], complete: Complete | None = None) -> None:
        self.bases, self.complete = bases, complete
        self.size, self.n = bases[0].functions.shape
        self.rungs, self.trusted = bases[0].rungs, bases[0].trusted

    def take(self, variables: Sequence[int]) -> "Stack":
        complete = self.complete and self.complete.take(variables)
        return Stack([self.bases[i] for i in variables], complete)

    def coefficients(
        self, targets: np.ndarray, terms: int | None = None, rows: slice = _ALL
    ) -> np.ndarray:
        """Of `targets`, which cover those `rows`, on the first `terms` functions."""
        return np.concatenate(
            [inner(targets[at], basis.functions[:terms, rows]) for basis, at in self._in(targets)]
        )

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        terms = coefficients.shape[1]
        parts = [combine(coefficients[at], b.functions[:terms]) for b, at in self._in(coefficients)]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def remove(self, coefficients: np.ndarray, targets: np.ndarray) -> None:
        """Subtract the fit from `targets`, in place."""
        for basis, at in self._in(targets):
            remove(coefficients[at], basis.functions, targets[at])

    def _in(self, array: np.ndarray) -> Iterator[tuple[Basis, slice]]:
        return by_basis(self.bases, len(array) // len(self.bases))
