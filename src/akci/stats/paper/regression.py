"""Conditional means by kernel ridge regression, tuned on the Gaussian-process likelihood.

Each target is modelled as a Gaussian process with covariance s (K + λI), where K is a Gaussian
kernel with one length scale a column of Z. The best amplitude s has a closed form, which leaves
the length scales and the ridge λ to a quasi-Newton search.
"""

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack

from akci.errors import InputError
from akci.stats.paper.kernels import gaussian_kernel, median_distance, standardise

# One kernel matrix of this order takes 0.8 GB, and each of the 2J regressions factorises its own.
MAX_RANK = 10_000
_LIKELIHOOD_ROWS = 200
_BLOCK_ENTRIES = 2**22
_LOG_SCALE_BOUNDS = (np.log(1e-2), np.log(1e3))
# A weak effect of Z is invisible on the likelihood's few rows, where an endless ridge then looks
# best. On all the rows that effect would be left in both residuals, and pass for dependence.
_LOG_RIDGE_BOUNDS = (np.log(1e-6), np.log(3))


def fitted_rank(rank: int | None, n_rows: int) -> int:
    """The number of rows to fit on, refused if its kernel matrix would not fit in memory."""
    rank = min(rank or n_rows, n_rows)
    if rank > MAX_RANK:
        raise InputError(
            f"the paper's variant would fit its regressions on {rank:,} rows, which takes "
            f"{8e-9 * rank**2:,.1f} GB for each; set rank to at most {MAX_RANK:,} "
            "(2,000 takes seconds), or use the default variant"
        )
    return rank


def ridge_residuals(
    targets: np.ndarray, z: np.ndarray, rank: int, rng: np.random.Generator
) -> np.ndarray:
    """Each column of `targets` less its mean given `z`, as fitted on `rank` random rows."""
    residuals, _, scale = standardise(targets)
    z = standardise(z)[0]
    order = rng.permutation(len(z))
    tuning, fitting, rest = order[:_LIKELIHOOD_ROWS], order[:rank], order[rank:]
    blocks = np.array_split(rest, 1 + len(rest) * rank // _BLOCK_ENTRIES)
    start = np.log([*[median_distance(z, rng)] * z.shape[1], rank ** (-2 / 3)])
    for target in residuals.T:
        length_scales, ridge = _tune(target[tuning], z[tuning], start)
        centres = z[fitting] / length_scales
        weights = cho_solve(
            (_factorise(gaussian_kernel(centres, centres), ridge), True),
            target[fitting],
            check_finite=False,
        )
        # (K + λI) w = target, so on the fitted rows the residual, target - K w, is λ w.
        target[fitting] = ridge * weights
        for block in blocks:
            target[block] -= gaussian_kernel(z[block] / length_scales, centres) @ weights
    return residuals * scale


def _factorise(kernel: np.ndarray, ridge: float) -> np.ndarray:
    """The lower Cholesky factor of kernel + ridge·I, written over `kernel`."""
    kernel.flat[:: len(kernel) + 1] += ridge
    return cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)


def _tune(target: np.ndarray, z: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
    """The length scales and the ridge at the likelihood's maximum nearest to `start`."""
    from scipy.optimize import minimize

    best = start
    if target.any():
        best = minimize(
            negative_log_likelihood,
            start,
            args=(target, z),
            jac=True,
            method="L-BFGS-B",
            bounds=[_LOG_SCALE_BOUNDS] * z.shape[1] + [_LOG_RIDGE_BOUNDS],
            # A step that gains under 1e-4 a row is far inside the likelihood's sampling error.
            options={"ftol": 1e-4, "gtol": 1e-3, "maxiter": 50},
        ).x
    return np.exp(best[:-1]), np.exp(best[-1])


def negative_log_likelihood(
    log_settings: np.ndarray, target: np.ndarray, z: np.ndarray
) -> tuple[float, np.ndarray]:
    """Its value per row, up to a constant, and its gradient in (log length scales, log ridge)."""
    n = len(target)
    scaled, ridge = z / np.exp(log_settings[:-1]), np.exp(log_settings[-1])
    kernel = gaussian_kernel(scaled, scaled)
    factor = _factorise(kernel.copy(), ridge)
    weights = cho_solve((factor, True), target, check_finite=False)
    amplitude = target @ weights / n
    value = np.log(amplitude) / 2 + np.log(factor.diagonal()).mean()

    # With C = K + λI, the derivative along dC is tr((C⁻¹ - w wᵀ / s) dC) / 2n. Both matrices are
    # symmetric, so one triangle is enough.
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    slope = blas.dsyr(-1 / amplitude, weights, lower=True, a=inverse, overwrite_a=True).T
    by_ridge = ridge * slope.trace() / 2
    slope *= kernel
    margins = slope.sum(axis=0) + slope.sum(axis=1)
    by_scales = margins @ scaled**2 - 2 * (scaled * (slope @ scaled)).sum(axis=0)
    return value, np.append(by_scales, by_ridge) / n
