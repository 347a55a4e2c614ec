"""The paper's normalised statistic, shared by every variant of the test.

A witness is the product of a residual of X and a residual of Y. Under conditional independence
its mean S is zero. With Σ the mean of its outer products, the statistic is
‖√n (Σ + δI)^(-1/2) S‖ₚᵖ, which tends to ‖N(0, I)‖ₚᵖ.
"""

import numpy as np


def normalised_statistic(
    mean: np.ndarray, second_moment: np.ndarray, n: float, *, p: float, delta: float
) -> np.ndarray:
    """The statistic for `mean` of shape (..., J) and `second_moment` of shape (..., J, J)."""
    regularised = second_moment + delta * np.eye(mean.shape[-1])
    if p == 2:
        # Every square root gives the same Euclidean norm, so none has to be taken.
        return n * np.vecdot(mean, np.linalg.solve(regularised, mean[..., None])[..., 0])
    spectrum, axes = np.linalg.eigh(regularised)
    inverse_root = (axes / np.sqrt(np.maximum(spectrum, delta))[..., None, :]) @ axes.mT
    whitened = np.sqrt(n) * (inverse_root @ mean[..., None])[..., 0]
    return (np.abs(whitened) ** p).sum(axis=-1)
