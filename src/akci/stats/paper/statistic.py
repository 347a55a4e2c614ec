"""The published test: a witness at J random locations, normalised, against its limit law."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from akci.errors import InputError, TooFewRowsError
from akci.stats.answer import CIResult
from akci.stats.null_law import tail_probability
from akci.stats.paper.kernels import Probes, draw_probes
from akci.stats.paper.regression import fitted_rank, ridge_residuals
from akci.stats.paper.settings import PaperSettings, as_sample
from akci.stats.witness import normalised_statistic

ConditionalMean = Callable[[np.ndarray, np.ndarray, np.ndarray], ArrayLike]


@dataclass(frozen=True, slots=True)
class PaperResult(CIResult):
    """The published test's answer. `statistic` is the paper's n^(p/2) NCI.

    Attributes:
        locations: One row a location, in the data's units: the columns of X, then Y, then Z.
        witness: Sⱼ, the estimated difference between the two mean embeddings at each location.
        unnormalised: Σⱼ |Sⱼ|ᵖ, the paper's CI.
    """

    locations: np.ndarray = field(compare=False)
    witness: np.ndarray = field(compare=False)
    unnormalised: float


def paper_test(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, settings: PaperSettings, rng: np.random.Generator
) -> PaperResult:
    """Test X ⟂ Y | Z on complete float arrays of shape (rows, columns). Z may have no columns."""
    rank = fitted_rank(settings.rank, len(z)) if z.size else 0
    on_x, on_y, on_z = _draw_locations((x, y, z), settings, rng)
    features = np.hstack([on_x(x) * on_z(z), on_y(y)])
    residuals = ridge_residuals(features, z, rank, rng) if rank else features - features.mean(0)
    x_residuals, y_residuals = np.hsplit(residuals, 2)
    return _summarise(x_residuals * y_residuals, (on_x, on_y, on_z), settings)


def oracle_statistic(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    x_mean: ConditionalMean,
    y_mean: ConditionalMean,
    *,
    n_locations: int = PaperSettings.n_locations,
    p: float = PaperSettings.p,
    delta: float = PaperSettings.delta,
    rng: int | np.random.Generator = 0,
) -> PaperResult:
    """The published test with known conditional means in place of its regressions.

    Args:
        x, y, z: Numbers of shape (rows,) or (rows, columns).
        x_mean: Called as `x_mean(location, bandwidths, z)` for each location, with `z` of shape
            (rows, columns) and the other two of shape (columns of X,). It returns, for each row,
            E[exp(-‖(X - location) / bandwidths‖² / 2) | Z].
        y_mean: The same for Y.
        n_locations, p, delta: As in `PaperSettings`.
        rng: A seed or a generator, for the locations.
    """
    settings = PaperSettings(n_locations=n_locations, p=p, delta=delta)
    x, y, z = as_sample(x, "x"), as_sample(y, "y"), as_sample(z, "z")
    if not len(x) == len(y) == len(z):
        raise InputError(f"x, y and z must be equally long, not {len(x)}, {len(y)} and {len(z)}")
    on_x, on_y, on_z = _draw_locations((x, y, z), settings, np.random.default_rng(rng))
    x_residuals = on_x(x) - _supplied_means(x_mean, "x_mean", on_x, z)
    y_residuals = on_y(y) - _supplied_means(y_mean, "y_mean", on_y, z)
    # The kernel on (X, Z) is a product, and its factor on Z leaves the conditional mean.
    return _summarise(on_z(z) * x_residuals * y_residuals, (on_x, on_y, on_z), settings)


def _draw_locations(
    variables: tuple[np.ndarray, ...], settings: PaperSettings, rng: np.random.Generator
) -> list[Probes]:
    n = len(variables[0])
    if n <= settings.n_locations:
        raise TooFewRowsError(
            f"{n} rows are too few for n_locations={settings.n_locations}; lower it or add rows"
        )
    return [draw_probes(values, settings.n_locations, rng) for values in variables]


def _supplied_means(mean: ConditionalMean, name: str, probes: Probes, z: np.ndarray) -> np.ndarray:
    columns = [
        as_sample(mean(location, probes.bandwidths, z), f"the result of {name}")
        for location in probes.locations
    ]
    if wrong := {column.shape for column in columns} - {(len(z), 1)}:
        raise InputError(f"{name} must return one number a row, not the shape {wrong.pop()}")
    return np.hstack(columns)


def _summarise(
    witnesses: np.ndarray, probes: tuple[Probes, ...], settings: PaperSettings
) -> PaperResult:
    """The result for `witnesses`, the paper's uᵢ(j), of shape (rows, J)."""
    n, n_locations = witnesses.shape
    mean, second_moment = witnesses.mean(axis=0), witnesses.T @ witnesses / n
    statistic = normalised_statistic(mean, second_moment, n, p=settings.p, delta=settings.delta)
    # The strength takes p = 2 whatever the test's p, less the J that chance alone contributes.
    squared = normalised_statistic(mean, second_moment, n, p=2, delta=settings.delta)
    locations = np.hstack([probe.locations for probe in probes])
    # Results are cached and handed to many callers.
    locations.flags.writeable = mean.flags.writeable = False
    return PaperResult(
        statistic=float(statistic),
        pvalue=float(tail_probability(statistic, n_locations, settings.p)),
        n=n,
        strength=float(np.sqrt(np.clip((squared - n_locations) / n, 0, 1))),
        locations=locations,
        witness=mean,
        unnormalised=float(np.sum(np.abs(mean) ** settings.p)),
    )
