"""Products of a few functions of many rows, in the forms that numpy computes fastest.

BLAS copies the operands of a large product into tiles, which so few functions do not repay. On some
processors it multiplies small operands where they lie, so long ones are then cut into short ones.

`@` and `vecdot` keep the interpreter's lock when their result is small, however long the sums
are, so threads would wait for one another. `np.dot` always gives it up.
"""

from functools import lru_cache

import numpy as np

from akci.blas import has_small_kernels

# Work on a long table goes through this many rows at a time, which the processor's cache holds.
_CHUNK_ROWS = 2**15
# What OpenBLAS counts as small: the multiplications in a product, and the sums that `inner` takes.
_SMALL_WORK = 1_000_000
_SMALL_SUMS = 1_200
_TILE_ROWS = 2_048
# So few functions, or sums, are quicker one by one.
_FEW_FUNCTIONS = 3
_FEW_SUMS = 40
# Sums over fewer rows end sooner than another thread could take the lock.
_SHORT = 10_000
_ONES = np.ones(_CHUNK_ROWS, np.float32)
_ONES.flags.writeable = False


def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T`, for two stacks of functions of the rows."""
    sums, n = len(a) * len(b), a.shape[1]
    if sums <= _FEW_SUMS and n <= _SHORT:
        return np.vecdot(a[:, None], b)
    if len(a) > len(b):
        return inner(b, a).T
    if 0 < len(a) <= _FEW_FUNCTIONS:
        return np.array([b.dot(function) for function in a])
    if sums * n <= _SMALL_WORK or not _is_small(sums):
        return b.dot(a.T).T
    (a_tiles, a_rest), (b_tiles, b_rest) = _tiled(a, sums), _tiled(b, sums)
    return (a_tiles @ b_tiles.mT).sum(axis=0) + a_rest @ b_rest.T


def gram(functions: np.ndarray) -> np.ndarray:
    """`functions @ functions.T`. BLAS's symmetric product has no small form, so this avoids it."""
    size, half = len(functions), len(functions) // 2
    if not _is_small(size * half) or (size * size <= _FEW_SUMS and functions.shape[1] <= _SHORT):
        return inner(functions, functions)
    result = np.empty((size, size), functions.dtype)
    result[half:] = inner(functions[half:], functions)
    result[:half, : half + 1] = inner(functions[:half], functions[: half + 1])
    result[:half, half:] = result[half:, :half].T
    return result


def combine(coefficients: np.ndarray, functions: np.ndarray) -> np.ndarray:
    """`coefficients @ functions`."""
    size, n = coefficients.size, functions.shape[1]
    if n <= _TILE_ROWS or size * n <= _SMALL_WORK or not _is_small(size):
        return coefficients @ functions
    result = np.empty((len(coefficients), n), functions.dtype)
    for source, target in zip(_tiled(functions, size), _tiled(result, size), strict=True):
        np.matmul(coefficients, source, out=target)
    return result


def remove(coefficients: np.ndarray, functions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Subtract `coefficients @ functions` from `targets`, in place."""
    for chunk in chunks(targets.shape[1]):
        part = targets[:, chunk]
        part -= combine(coefficients, functions[:, chunk])
    return targets


def project_out(functions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Subtract from `targets` their fit on orthonormal `functions`, in place."""
    return remove(inner(targets, functions), functions, targets)


def mix_in_place(weights: np.ndarray, functions: np.ndarray) -> np.ndarray:
    """`weights @ functions`, written over the first of the `functions`."""
    for chunk in chunks(functions.shape[1]):
        functions[: len(weights), chunk] = combine(weights, functions[:, chunk])
    return functions[: len(weights)]


def least_squares(terms: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The weights (targets, terms) of a slightly damped fit, so the terms may be dependent."""
    moments = gram(terms).astype(float)
    moments += np.diag(1e-4 * moments.diagonal() + 1e-12)
    return np.linalg.solve(moments, inner(terms, targets)).T.astype(np.float32)


def _is_small(sums: int) -> bool:
    return sums <= _SMALL_SUMS and has_small_kernels()


def _tiled(functions: np.ndarray, work_a_row: int) -> tuple[np.ndarray, np.ndarray]:
    """Views of `functions`: as (tiles, functions, rows), and on the rows that are left over."""
    length = min(_SMALL_WORK // work_a_row, _TILE_ROWS)
    end = functions.shape[1] // length * length
    return functions[:, :end].reshape(len(functions), -1, length).swapaxes(0, 1), functions[:, end:]


@lru_cache
def chunks(n: int) -> tuple[slice, ...]:
    return tuple(slice(start, start + _CHUNK_ROWS) for start in range(0, n, _CHUNK_ROWS))


@np.errstate(invalid="ignore")
def short_product(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`matrices @ vectors`, for sums of a few terms.

    On five terms, OpenBLAS's AVX-512 kernel also computes with stale memory that it then discards,
    which would now and then raise a false warning.
    """
    return matrices @ vectors


def ones(length: int) -> np.ndarray:
    """A vector to read only. A product with it sums several times faster than `sum`."""
    return _ONES[:length] if length <= len(_ONES) else np.ones(length, np.float32)
