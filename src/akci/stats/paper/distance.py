"""The ℓp distance between two laws' kernel mean embeddings, from a sample of each."""

import numpy as np
from numpy.typing import ArrayLike

from akci.errors import InputError
from akci.stats.paper.kernels import Probes, draw_probes
from akci.stats.paper.settings import PaperSettings, as_sample


def embedding_distance(
    first: ArrayLike,
    second: ArrayLike,
    *,
    n_locations: int = PaperSettings.n_locations,
    p: float = PaperSettings.p,
    locations: ArrayLike | None = None,
    bandwidth: ArrayLike | None = None,
    rng: int | np.random.Generator = 0,
) -> float:
    """((1/J) Σⱼ |μ₁(tⱼ) - μ₂(tⱼ)|ᵖ)^(1/p), where μ(t) is a sample's mean Gaussian kernel at t.

    It is a metric for fixed `locations` and `bandwidth`, so pass both to compare three or more
    samples. By default they come from the two samples pooled, and units do not matter.

    Args:
        first, second: Numbers of shape (rows,) or (rows, columns), with the same columns.
        n_locations: J, the number of locations to draw when `locations` is None.
        p: The order of the norm.
        locations: The tⱼ, of shape (J, columns), in the samples' units.
        bandwidth: The kernel's standard deviation: one number, or one a column.
        rng: A seed or a generator.
    """
    settings = PaperSettings(n_locations=n_locations, p=p)
    first = as_sample(first, "first")
    second = _with_columns_of(first, second, "second")
    pooled = np.vstack([first, second])
    # Sorted, the pool is the same whichever sample is first.
    drawn = draw_probes(pooled[np.lexsort(pooled.T)], n_locations, np.random.default_rng(rng))
    widths = drawn.bandwidths
    if bandwidth is not None:
        widths = as_sample(np.ravel(bandwidth), "bandwidth")[:, 0]
    if len(widths) not in (1, first.shape[1]) or (widths <= 0).any():
        raise InputError(f"bandwidth must be a positive number, or one a column, not {bandwidth!r}")
    probes = Probes(
        drawn.locations if locations is None else _with_columns_of(first, locations, "locations"),
        widths,
    )
    gaps = np.abs(probes(first).mean(axis=0) - probes(second).mean(axis=0))
    # Relative to the largest gap, a high power cannot underflow to a distance of zero.
    largest = gaps.max() or 1.0
    return float(largest * np.mean((gaps / largest) ** settings.p) ** (1 / settings.p))


def _with_columns_of(first: np.ndarray, values: ArrayLike, name: str) -> np.ndarray:
    sample = as_sample(values, name)
    if sample.shape[1] != first.shape[1]:
        raise InputError(f"{name} has {sample.shape[1]} columns, but first has {first.shape[1]}")
    return sample
