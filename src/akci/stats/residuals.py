"""A variable's kernel features with their conditional means given Z taken out.

The Gaussian kernel factors, so these residuals depend on one variable and one conditioning set.
They serve every partner, on either side of a question, which is what makes them worth caching.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from akci.stats.basis import Basis
from akci.stats.column import Column
from akci.stats.features import (
    N_FEATURES,
    N_KERNELS,
    kernels,
    noise_features,
    tied_features,
)
from akci.stats.regression import noise_scale, regress, row_means

# A standardised feature with less variance left than this is determined by Z, up to rounding.
_DETERMINED = 1e-9


@dataclass(frozen=True, eq=False)
class Block:
    """The residuals of one variable, or of a few levels of a category, given one set.

    Attributes:
        features: Shape (6, rows): an odd feature, an even one, and four kernels. Each has unit
            variance, or is zero because the variable has no such feature.
        target: The variable on the scale on which its mean was regressed.
        residual: What that regression left.
        size: The number of terms in that regression.
        roughest: Each feature's coefficients on the last rung of the basis.
        variances: Each squared feature's coefficients on the first rung.
    """

    column: Column
    features: np.ndarray
    target: np.ndarray
    residual: np.ndarray
    size: int
    roughest: np.ndarray
    variances: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.features.nbytes + 2 * self.residual.nbytes


def residual_blocks(columns: Sequence[Column], basis: Basis) -> list[list[Block]]:
    """The blocks of each column, from a few matrix products that they all share."""
    blocks: list[list[Block]] = [[] for _ in columns]
    smooth = [i for i, column in enumerate(columns) if not column.has_ties]
    if smooth:
        found = _continuous_blocks([columns[i] for i in smooth], basis)
        for i, block in zip(smooth, found, strict=True):
            blocks[i].append(block)
    tied = [(i, f) for i, c in enumerate(columns) if c.has_ties for f in tied_features(c)]
    if tied:
        owners, features = zip(*tied, strict=True)
        found = _finish(np.array(features), basis, [columns[i] for i in owners])
        for i, block in zip(owners, found, strict=True):
            blocks[i].append(block)
    return blocks


def _continuous_blocks(columns: Sequence[Column], basis: Basis) -> list[Block]:
    """Features of each column's residual, valid since X ⟂ Y | Z iff X - f(Z) ⟂ Y - g(Z) | Z."""
    candidates = np.array([c.raw for c in columns] + [c.scaled for c in columns if c.rescaled])
    fit = regress(basis, candidates)
    chosen = _likelier_scale(columns, fit.residuals)
    targets, residuals = candidates[chosen], fit.residuals[chosen]
    scale = noise_scale(basis, residuals)

    features = np.empty((len(columns), N_FEATURES, basis.n), np.float32)
    noise_features(residuals / scale, out=features[:, :2])
    locations = np.array(
        [c.locations(raw=i < len(columns)) for c, i in zip(columns, chosen, strict=True)]
    )
    # When Z explains much of a variable, a kernel of its value is too sharp a function of Z for
    # the basis. Its average over the noise around the fitted value takes most of that out first.
    np.subtract(
        kernels(targets, locations),
        kernels(targets - residuals, locations, blur=scale),
        out=features[:, -N_KERNELS:],
    )
    features[np.vecdot(residuals, residuals) < _DETERMINED * basis.n] = 0
    return _finish(features, basis, columns, (targets, residuals, fit.sizes[chosen]))


def _likelier_scale(columns: Sequence[Column], residuals: np.ndarray) -> list[int]:
    """For each column, the row of its raw or its scaled residual: where the noise is additive.

    The choice is by Laplace likelihood, which heavy-tailed noise does not mislead.
    """
    chosen = list(range(len(columns)))
    if len(residuals) > len(columns):
        loss = np.log(row_means(np.abs(residuals))[:, 0] + 1e-30)
        rescaled = (i for i, column in enumerate(columns) if column.rescaled)
        for row, i in enumerate(rescaled, len(columns)):
            if loss[row] - columns[i].log_slope < loss[i]:
                chosen[i] = row
    return chosen


def _finish(
    features: np.ndarray,
    basis: Basis,
    columns: Sequence[Column],
    mean_fit: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None,
) -> list[Block]:
    """Regress features (blocks, 6, rows) on the basis. Without `mean_fit`, the first is the mean."""
    shape = features.shape
    if basis.trusted is not None:
        features -= features @ (basis.trusted / (basis.trusted.sum() + 1e-30))[:, None]
        features *= basis.trusted
    fit = regress(basis, features.reshape(-1, basis.n))
    left = fit.residuals.reshape(shape)
    if mean_fit is None:
        mean_fit = features[:, 0].copy(), left[:, 0].copy(), fit.sizes[::N_FEATURES]
    if basis.trusted is not None:
        left *= basis.trusted
    variance = np.vecdot(left, left)
    varies = variance > _DETERMINED * np.vecdot(features, features)
    unit = (varies / np.sqrt(variance / basis.n + 1e-30))[..., None]
    left *= unit
    last_rung = basis.rungs[-2] if len(basis.rungs) > 1 else basis.rungs[-1]
    roughest = fit.coefficients.reshape(*shape[:2], -1)[..., last_rung:] * unit
    squares = np.square(left, out=features).reshape(-1, basis.n)
    variances = (squares @ basis.functions[: basis.rungs[0]].T).reshape(*shape[:2], -1)
    # Copies, so that a cached block does not keep its whole batch alive.
    return [
        Block(column, block.copy(), target.copy(), residual.copy(), int(size), rough, spread)
        for block, target, residual, size, rough, spread, column in zip(
            left, *mean_fit, roughest, variances, columns, strict=True
        )
    ]
