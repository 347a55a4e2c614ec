"""The bases of many variables, so that those of several conditioning sets share each numpy call.

On a few thousand rows a call costs more than its arithmetic, and a set has only a few variables.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np
from propcache.api import cached_property

from akci.stats.fit.basis import Basis
from akci.stats.fit.gaps import Complete
from akci.stats.fit.means import Crossing
from akci.stats.products import inner, ones, remove

_ALL = slice(None)
_Item = TypeVar("_Item")


def stretches(items: Iterable[_Item]) -> Iterator[tuple[_Item, slice]]:
    """Each stretch of equal `items`, and its place."""
    stop = 0
    for item, stretch in groupby(items):
        start, stop = stop, stop + len(list(stretch))
        yield item, slice(start, stop)


class Stack:
    """A basis for each variable, all with the same rungs. A grown basis goes only with itself.

    Arrays hold equally many consecutive entries for each variable, of `length` rows. They are 0
    beyond the variable's own `n`, which is a column vector, and on rows that are not `complete`.
    """

    def __init__(self, bases: Sequence[Basis], complete: Complete | None = None) -> None:
        self.bases, self.complete = bases, complete
        self.rungs, self.trusted = bases[0].rungs, bases[0].trusted
        self.size = len(bases[0].functions)
        self._stretches = [(basis.functions, at.start, at.stop) for basis, at in stretches(bases)]
        self.length = max(functions.shape[1] for functions, _, _ in self._stretches)
        self.n = np.array([basis.layout.n for basis in bases], np.float32)[:, None]

    @cached_property
    def crossings(self) -> list[tuple[Crossing, slice]]:
        """Those of the bases, and the places of their variables."""
        found = () if self.complete else stretches(self.bases)
        return [(basis.crossing, at) for basis, at in found if basis.crossing]

    def take(self, variables: Sequence[int]) -> "Stack":
        if list(variables) == list(range(len(self.bases))):
            return self
        complete = self.complete and self.complete.take(variables)
        return Stack([self.bases[i] for i in variables], complete)

    def padded(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """One array from those of the variables, each on its own rows."""
        stacked = np.zeros((len(arrays), *arrays[0].shape[:-1], self.length), np.float32)
        for room, array in zip(stacked, arrays, strict=True):
            room[..., : array.shape[-1]] = array
        if self.complete:
            self.clear(stacked)
        return stacked

    def clear(self, array: np.ndarray) -> None:
        """Set each entry to 0 on the rows that are not its variable's."""
        if self.complete:
            by_variable = array.reshape(len(self.bases), -1, self.length)
            by_variable *= self.complete.rows[:, None]
        for functions, at in self._in(array):
            if functions.shape[1] < self.length:
                array[at, ..., functions.shape[1] :] = 0

    def means(self, array: np.ndarray) -> np.ndarray:
        """Of one entry a variable, as a column vector."""
        return array.dot(ones(self.length))[:, None] / self.n

    def coefficients(
        self, targets: np.ndarray, terms: int | None = None, rows: slice = _ALL
    ) -> np.ndarray:
        """Of `targets`, which cover those `rows`, on the first `terms` functions."""
        parts = [(functions[:terms, rows], at) for functions, at in self._in(targets)]
        return np.concatenate([inner(targets[at, : part.shape[1]], part) for part, at in parts])

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        fits = np.zeros((len(coefficients), self.length), np.float32)
        self.remove(-coefficients, fits)
        return fits

    def remove(self, coefficients: np.ndarray, targets: np.ndarray) -> None:
        """Subtract the fit on the first functions from `targets`, in place."""
        terms = coefficients.shape[1]
        for functions, at in self._in(targets):
            remove(coefficients[at], functions[:terms], targets[at, : functions.shape[1]])

    def _in(self, array: np.ndarray) -> list[tuple[np.ndarray, slice]]:
        each = len(array) // len(self.bases)
        return [(functions, slice(a * each, b * each)) for functions, a, b in self._stretches]
