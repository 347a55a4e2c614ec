"""The law of the normalised statistic under independence: that of ‖N(0, I_J)‖ₚᵖ.

For p = 2 it is χ² with J degrees of freedom. For any other p it has no closed form, and is
tabulated by adding one coordinate at a time. With T_J(r) = P(‖N(0, I_J)‖ₚ > r),

    T_J(r) = T_1(r) + ∫₀ʳ 2 φ(u) T_(J-1)((rᵖ - uᵖ)^(1/p)) du.

Every term is positive and is held as a logarithm, so the far tail keeps its relative accuracy,
which neither simulation nor a Fourier transform would.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

# The tail of one standard normal coordinate underflows before this.
_LARGEST_COORDINATE = 40.0
_N_RADII = 500


def tail_probability(statistic: ArrayLike, n_witnesses: ArrayLike, p: float = 2) -> np.ndarray:
    """P(‖N(0, I_J)‖ₚᵖ > statistic) for J = `n_witnesses` and p ≥ 1.

    `statistic` may be an array. So may `n_witnesses` when p is 2.
    """
    if p == 2:
        return special.chdtrc(n_witnesses, statistic)
    log_tail, largest_radius = _tabulate(int(np.asarray(n_witnesses)), float(p))
    radius = np.minimum(np.power(statistic, 1 / p), largest_radius)
    return np.exp(np.minimum(log_tail(radius), 0.0))


@lru_cache(maxsize=64)
def _tabulate(n_witnesses: int, p: float) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """log T_J as a function of the radius, and a radius at which T_J has underflowed."""
    from scipy.interpolate import CubicSpline

    # The norm has a mean below √p J^(1/p), and concentrates around it on the scale `spread`.
    spread = n_witnesses ** max(0.0, 1 / p - 1 / 2)
    largest_radius = np.sqrt(p) * n_witnesses ** (1 / p) + _LARGEST_COORDINATE * spread
    radii = largest_radius * np.linspace(0, 1, _N_RADII) ** 2
    log_first = np.log(2) + special.log_ndtr(-radii)

    nodes, weights = _unit_quadrature()
    radius = radii[1:, None]
    reach = np.minimum(radius, _LARGEST_COORDINATE)
    coordinate = reach * nodes
    log_mass = np.log(reach * weights * np.sqrt(2 / np.pi)) - coordinate**2 / 2
    remainder = radius * (1 - (coordinate / radius) ** p) ** (1 / p)

    log_tail = CubicSpline(radii, log_first)
    for _ in range(n_witnesses - 1):
        log_integral = special.logsumexp(log_mass + log_tail(remainder), axis=1)
        log_tail = CubicSpline(radii, np.logaddexp(log_first, np.r_[-np.inf, log_integral]))
    return log_tail, largest_radius


def _unit_quadrature() -> tuple[np.ndarray, np.ndarray]:
    """Tanh-sinh nodes and weights on [0, 1]: the integrand has an infinite slope at u = r."""
    t, step = np.linspace(-3, 3, 241, retstep=True)
    stretched = np.pi * np.sinh(t)
    nodes = special.expit(stretched)
    return nodes, step * np.pi * np.cosh(t) * nodes * special.expit(-stretched)
