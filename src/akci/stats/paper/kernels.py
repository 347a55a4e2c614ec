"""Gaussian kernels, their bandwidths, and the random locations at which they are centred."""

from dataclasses import dataclass

import numpy as np

_MEDIAN_ROWS = 500


def gaussian_kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """exp(-‖a - b‖² / 2) between every row a of `first` and every row b of `second`."""
    from scipy.spatial.distance import cdist

    exponent = cdist(first, second, "sqeuclidean")
    exponent *= -0.5
    # Values nearer to zero than this change no sum, and breed subnormal numbers, which are slow.
    np.maximum(exponent, -100, out=exponent)
    return np.exp(exponent, out=exponent)


def standardise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns with mean 0 and variance 1 (or 0, if constant), and their centres and scales."""
    # Dividing by the range first keeps the squares of huge or tiny units representable.
    span = np.ptp(values, axis=0)
    varies = span > 0
    centre = np.where(varies, values.mean(axis=0), values[0])
    span = np.where(varies, span, 1.0)
    scale = np.where(varies, span * ((values - centre) / span).std(axis=0), 1.0)
    return (values - centre) / scale, centre, scale


def median_distance(values: np.ndarray, rng: np.random.Generator) -> float:
    """The median distance between rows that differ, so that ties cannot make it zero."""
    from scipy.spatial.distance import pdist

    distances = pdist(rng.choice(values, min(len(values), _MEDIAN_ROWS), replace=False))
    distances = distances[distances > 0]
    return float(np.median(distances)) if len(distances) else 1.0


@dataclass(frozen=True, eq=False)
class Probes:
    """J Gaussian kernels on one variable, in that variable's own units.

    Attributes:
        locations: Their centres, of shape (J, columns).
        bandwidths: Their common width along each column, of shape (columns,).
    """

    locations: np.ndarray
    bandwidths: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """k(tⱼ, row) for every row and location, of shape (rows, J)."""
        return gaussian_kernel(values / self.bandwidths, self.locations / self.bandwidths)


def draw_probes(values: np.ndarray, n_locations: int, rng: np.random.Generator) -> Probes:
    """Locations from a Gaussian fitted to `values`, and the median distance as bandwidth."""
    standard, centre, scale = standardise(values)
    # The symmetric root exists for collinear columns too, and has no arbitrary signs.
    spectrum, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    root = (axes * np.sqrt(np.maximum(spectrum, 0))) @ axes.T
    locations = rng.standard_normal((n_locations, len(root))) @ root
    return Probes(centre + scale * locations, scale * median_distance(standard, rng))
