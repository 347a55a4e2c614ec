"""An orthonormal basis for functions of Z, factorised once a conditioning set.

Its terms are products of the columns' own functions, smoothest first (a hyperbolic cross). They
come in three rungs, so that a regression can leave out the rungs that it has no use for.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from akci.stats.column import Column, indicator
from akci.stats.fit.means import Crossing, remove_means, spent_on_means
from akci.stats.nearness.layout import Layout
from akci.stats.products import chunks, gram, mix_in_place, project_out

# A term is a tuple of factors, each (position in Z, index of that column's function).
Term = tuple[tuple[int, int], ...]

# Just above float32 rounding. A real ridge would shrink the fit, and that bias is a false positive.
_RIDGE = 1e-9
# The Gram matrix is summed over float64 copies of this size, which stay in the cache of one core.
_PRECISE_CELLS = 2**16
# The most numbers in a basis beyond its linear terms: half a gigabyte.
MAX_ENTRIES = 128_000_000
_ROWS_A_TERM = 4
# The products of fewer discrete columns are nearly all among the smooth terms.
_LEAST_FLAGS = 4
# A function with less of its variance within the strata varies there by rounding.
_LEAST_WITHIN = 1e-5


@dataclass(frozen=True, eq=False)
class Basis:
    """Orthonormal functions of Z.

    Attributes:
        layout: Where the rows lie in Z.
        functions: Shape (terms, rows).
        rungs: Where each rung ends in `functions`. The first holds the constant and linear terms.
        crossing: Where the layout is crossed, a mean for each stratum that joins every fit.
        trusted: For a basis grown to fit one question, a 0 or 1 a row; every rung is then used.
        storage: For such a basis, `functions` followed by the room in which it may grow further.
    """

    layout: Layout
    functions: np.ndarray
    rungs: tuple[int, ...]
    crossing: Crossing | None = None
    trusted: np.ndarray | None = None
    storage: np.ndarray | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.layout.columns

    @property
    def n(self) -> int:
        return self.functions.shape[1]

    @property
    def nbytes(self) -> int:
        within = self.crossing.functions.nbytes if self.crossing else 0
        return self.functions.nbytes + within + self.layout.nbytes


def smooth_basis(given: Sequence[Column], n: int) -> Basis:
    """The small basis that every question given these columns starts from."""
    columns = tuple(sorted((c for c in given if c.n_levels > 1), key=lambda c: c.sort_key))
    terms, edges = _smooth_terms(tuple(column.costs for column in columns), n)
    values = evaluate(terms, columns, np.empty((len(terms), n), np.float32))
    if edges[-1] > edges[0] and len(tallies := _tallies(columns)):
        values = np.insert(values, edges[0], tallies, axis=0)
        edges = [edges[0], *(edge + len(tallies) for edge in edges[1:])]
    functions, kept = orthonormalised(values)
    layout = Layout(columns, n)
    crossing = _crossing(functions, layout.strata) if layout.crossed else None
    return Basis(layout, functions, _rungs(kept, edges), crossing)


def _crossing(functions: np.ndarray, strata: np.ndarray) -> Crossing:
    within = main_axes(remove_means(functions.copy(), strata), _LEAST_WITHIN).copy()
    # What is constant within the strata costs no rows of its own.
    return Crossing(strata, within, spent_on_means(strata) + len(within) - len(functions))


def outside(rows: np.ndarray, functions: np.ndarray, crossing: Crossing | None) -> np.ndarray:
    """Take a basis's `functions` and its `crossing` out of `rows`, in place."""
    project_out(functions, rows)
    return crossing.outside(rows) if crossing else rows


def on_rows(basis: Basis, rows: np.ndarray) -> Basis:
    """Its smoothest functions on the rows in a mask, made orthonormal there. It has no walks."""
    n = int(np.count_nonzero(rows))
    values = basis.functions[: n // _ROWS_A_TERM].compress(rows, axis=1)
    functions, kept = orthonormalised(values * np.float32(basis.n**0.5))
    trusted = None if basis.trusted is None else basis.trusted[rows]
    return Basis(Layout((), n), functions, _rungs(kept, basis.rungs), trusted=trusted)


def _rungs(kept: np.ndarray, edges: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted({int(kept[:edge].sum()) for edge in edges}))


def _tallies(columns: Sequence[Column]) -> list[np.ndarray]:
    """Terms for how many of the discrete columns depart from their commonest value.

    Rules such as "any of these flags" follow that number. As products they would need a term for
    every combination, and the rare ones have no neighbours to show the misfit.
    """
    flags = [column for column in columns if column.discrete]
    if len(flags) < _LEAST_FLAGS:
        return []
    tally = np.sum([flag.off_atom for flag in flags], axis=0)
    shares = np.bincount(tally) / len(tally)
    return [indicator(tally == k, share) for k, share in enumerate(shares) if 0 < share < 1]


def evaluate(terms: Sequence[Term], columns: Sequence[Column], out: np.ndarray) -> np.ndarray:
    """Write the terms to `out`, of shape (terms, rows)."""
    needed = set().union(*terms)
    for rows in chunks(out.shape[1]):
        factors = {(z, i): columns[z].function(i, rows) for z, i in needed}
        for values, term in zip(out[:, rows], terms, strict=True):
            if len(term) < 2:
                values[:] = factors[term[0]] if term else 1
                continue
            np.multiply(factors[term[0]], factors[term[1]], values)
            for factor in term[2:]:
                values *= factors[factor]
    return out


def orthonormalised(functions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gram-Schmidt in place, by a float64 Cholesky factorisation, and which functions it kept."""
    moments = np.zeros((len(functions),) * 2)
    step = max(_PRECISE_CELLS // len(functions), 512)
    for start in range(0, functions.shape[1], step):
        moments += gram(functions[:, start : start + step].astype(np.float64))
    ridge = _RIDGE * functions.shape[1]
    moments.flat[:: len(moments) + 1] += ridge
    whitener = dtrtri(dpotrf(moments, lower=True)[0], lower=True)[0]
    kept = ridge * np.vecdot(whitener, whitener) < 0.5
    return mix_in_place(whitener[kept].astype(np.float32), functions), kept


def main_axes(functions: np.ndarray, least: float) -> np.ndarray:
    """Orthonormal mixtures, in place, along the directions with a squared length above `least`."""
    lengths, axes = np.linalg.eigh(gram(functions).astype(float))
    kept = lengths > least
    return mix_in_place((axes[:, kept] / np.sqrt(lengths[kept])).T.astype(np.float32), functions)


def leverage(functions: np.ndarray) -> np.ndarray:
    """Each row's weight in its own fit on orthonormal `functions`."""
    return np.einsum("ij,ij->j", functions, functions)


@lru_cache(maxsize=1024)
def smoothest_terms(
    costs: tuple[tuple[int, ...], ...], count: int, support: tuple[int, ...] = ()
) -> list[Term]:
    """The `count` terms with the least product of costs, fewer factors first in a tie.

    With a `support`, only terms with exactly one factor from each of those columns.
    """
    first: Term = tuple((position, 0) for position in support)
    frontier = [(1.0, len(first), first, 0)]
    terms: list[Term] = []
    while frontier and len(terms) < count:
        cost, size, term, settled = heapq.heappop(frontier)
        terms.append(term)
        # Factors before `settled` stay as they are, so that each term is reached by one path.
        for place in range(settled, size):
            position, index = term[place]
            if index + 1 < len(costs[position]):
                ratio = costs[position][index + 1] / costs[position][index]
                rougher = (*term[:place], (position, index + 1), *term[place + 1 :])
                heapq.heappush(frontier, (round(cost * ratio, 6), size, rougher, place))
        if not support:
            for position in range(term[-1][0] + 1 if term else 0, len(costs)):
                wider = (*term, (position, 0))
                heapq.heappush(frontier, (cost * costs[position][0], size + 1, wider, size))
    return terms


def _smooth_terms(costs: tuple[tuple[int, ...], ...], n: int) -> tuple[list[Term], list[int]]:
    linear = 1 + sum(column.count(2) for column in costs)
    middle = linear + max(3 * len(costs) + 3, 10)
    most = min(n // _ROWS_A_TERM, MAX_ENTRIES // n)
    edges = [linear] + [max(linear, min(edge, most)) for edge in (middle, 2 * middle)]
    return smoothest_terms(costs, edges[-1]), edges
