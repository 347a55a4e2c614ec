"""The most bias that a shared misfit could have put into a witness, without fitting that misfit.

Most strong dependence comes with some misfit too, and growing a basis in several columns is slow.
Three measures each catch a part of a misfit: the walks, a larger smooth basis, and each row's
nearest neighbours. Each is multiplied by more than it has been found to miss on simulated nulls.
"""

from collections.abc import Iterator

import numpy as np

from akci.stats.basis import Basis, evaluate, orthonormalised, smoothest_terms
from akci.stats.misfit import seen_bias
from akci.stats.products import inner, remove

# On fewer columns growth is as quick. On more rows the search for neighbours is slow too.
_LEAST_WIDTH = 3
_MOST_WIDTH = 10
_MOST_ROWS = 20_000
_LARGER = 3
_NEIGHBOURS = 4
# What each measure may miss, as a multiple of what it shows, for each unit of coarseness.
_WALKS_MISS = 0.1
_BASIS_MISSES = 0.5
_NEIGHBOURS_MISS = 0.3
# In standard errors: what the best of many walks shows by chance, and the least that is believed of
# the neighbours.
_BY_CHANCE = 0.5
_LEAST_SHOWN = 0.3


def can_bound(basis: Basis) -> bool:
    """Whether bounds are worth having. Categories have no nearest neighbours."""
    return (
        _LEAST_WIDTH <= len(basis.columns) <= _MOST_WIDTH
        and 4 * _LARGER * len(basis.functions) <= basis.n <= _MOST_ROWS
        and not any(column.categorical for column in basis.columns)
    )


def bias_bounds(rows: np.ndarray, target: np.ndarray, basis: Basis) -> Iterator[float]:
    """Ever larger biases of the witness of `rows`, in standard errors. Only the last is a bound.

    The cheapest come first, so that the caller can give up early.
    """
    width = len(basis.columns)
    coarseness = width * (1000 / basis.n) ** 0.4
    of_walks, of_neighbours = 1 + np.array([_WALKS_MISS, _NEIGHBOURS_MISS]) * width * coarseness
    seen = seen_bias(rows, target, basis) - _BY_CHANCE
    yield (bound := max(of_walks * seen, of_neighbours * _LEAST_SHOWN))

    functions = _larger_basis(basis)
    left = remove(inner(rows, functions), functions, rows.copy())
    before = _score(rows)
    sign, unspent = np.sign(before), 1 - len(functions) / basis.n
    after = sign * _score(left) * unspent**0.5
    fall = abs(before) - after
    yield (bound := max(bound, fall * (1 + _BASIS_MISSES * coarseness)))

    nearest = _nearest_rows(basis)
    # Residuals of neighbours are opposed, as far as the regression has used each to fit the other.
    opposed = np.mean([np.vecdot(functions, functions.take(row, axis=1)).sum() for row in nearest])
    shown = sign * _score(left, nearest) + opposed / (basis.n * unspent) * after
    yield max(bound, fall + of_neighbours * max(shown, _LEAST_SHOWN))


def _score(rows: np.ndarray, nearest: np.ndarray | None = None) -> float:
    """The witness's z-score. With `nearest`, X in each row meets Y in its neighbours instead."""
    witness = rows[0] * rows[1]
    others = rows if nearest is None else rows.take(nearest, axis=1).mean(axis=1)
    return float(np.vdot(rows[::-1], others) / 2 / np.sqrt(witness.dot(witness) + 1e-30))


def _larger_basis(basis: Basis) -> np.ndarray:
    costs = tuple(column.costs for column in basis.columns)
    terms = smoothest_terms(costs, _LARGER * len(basis.functions))
    values = evaluate(terms, basis.columns, np.empty((len(terms), basis.n), np.float32))
    return orthonormalised(values)[0]


def _nearest_rows(basis: Basis) -> np.ndarray:
    """Each row's neighbours in Z, as (neighbours, rows). Near ones serve as well as the nearest."""
    # Most searches never get here, and the import would add a tenth to every start.
    from scipy.spatial import KDTree

    z = np.array([column.scaled for column in basis.columns]).T
    return KDTree(z, balanced_tree=False).query(z, _NEIGHBOURS + 1, eps=1)[1].T[1:]
