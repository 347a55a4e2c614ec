"""The functions of a variable whose residuals are multiplied into witnesses."""

import numpy as np

from akci.stats.column import Column, indicator

# Two functions of a variable's value, two of its noise, and Gaussian kernels of its value.
# The first two are cheap, and are all that a quick look at a question uses.
N_FEATURES = 8
N_QUICK = 2
LINE, SQUARE, ODD, EVEN = range(4)
KERNELS = tuple(range(4, N_FEATURES))
N_KERNELS = len(KERNELS)
OF_VALUE = [LINE, SQUARE, *KERNELS]
# A mixture of the features of the value, which depends on the partner and so is never stored.
GUIDED = N_FEATURES
# The pooled statistic uses this many mixtures of the bounded features. With the line and the square
# it would gain no power, and a misfit in the tails would move it.
BOUNDED = slice(ODD, N_FEATURES)
N_DIRECTIONS = 5

_KERNEL_WIDTH = 0.8
# How much each feature counts in those mixtures. A mixture with less variance than the ridge is
# shrunk, as it is rougher and so less often of use.
_EMPHASIS = np.array([0.75, 0.65, *[1] * N_KERNELS], np.float32)
_DIRECTION_RIDGE = 0.35
# A category is tested on its commonest levels. Rarer ones are pooled.
_MAX_TESTED_LEVELS = 40
_MIN_LEVEL_ROWS = 3


def noise_features(noise: np.ndarray, out: np.ndarray) -> None:
    """Write an odd and an even function of standardised `noise` (..., rows) to (..., 2, rows).

    They are close to a line and a parabola, which are best for Gaussian noise, but bounded.
    """
    squared = noise * noise
    np.divide(noise, np.sqrt(1 + 0.08 * squared), out=out[..., 0, :])
    np.divide(1, 1 + 0.15 * squared, out=out[..., 1, :])


def kernels(
    values: np.ndarray, locations: np.ndarray, blur: np.ndarray | None = None
) -> np.ndarray:
    """Gaussian kernels of `values` (..., rows) at `locations` (..., J), as (..., J, rows).

    With `blur`, their means when Gaussian noise of that standard deviation is added to the values.
    """
    variance = _KERNEL_WIDTH**2 if blur is None else (_KERNEL_WIDTH**2 + blur * blur)[..., None, :]
    # Far outliers would give subnormal numbers, which slow every later product.
    result = values.clip(-7, 7)[..., None, :] - locations[..., None]
    result *= result
    result *= -0.5 / variance
    np.exp(result, out=result)
    if blur is not None:
        result *= np.sqrt(_KERNEL_WIDTH**2 / variance)
    return result


def main_directions(correlations: np.ndarray) -> np.ndarray:
    """Uncorrelated mixtures (..., directions, features) of the bounded features."""
    variances, axes = np.linalg.eigh(correlations * _EMPHASIS * _EMPHASIS[:, None])
    axes = axes.mT / np.sqrt(variances + _DIRECTION_RIDGE)[..., None]
    return axes[..., -N_DIRECTIONS:, :] * _EMPHASIS


def tested_levels(column: Column) -> np.ndarray:
    """Whether each row has each level that gets a feature, as (levels, rows).

    They run from the second commonest down. A category's rare levels make one more between them.
    """
    commonest, *levels = np.argsort(-column.counts, kind="stable")[:_MAX_TESTED_LEVELS]
    if column.categorical:
        levels = levels[: max(int(np.sum(column.counts[levels] >= _MIN_LEVEL_ROWS)), 1)]
    tested = column.levels == np.array(levels)[:, None]
    rare = ~tested.any(axis=0) & (column.levels != commonest)
    return np.vstack([tested, rare]) if np.count_nonzero(rare) >= _MIN_LEVEL_ROWS else tested


def tied_features(column: Column) -> np.ndarray:
    """Features of the value alone, as (blocks, features, rows), for a column with heavy ties.

    A function of such a column's residual would jump with Z wherever the fitted value does.
    """
    if column.n_levels == 1:
        return np.zeros((1, N_FEATURES, column.n), np.float32)
    if not column.categorical and column.n_levels > N_KERNELS + 1:
        features = np.empty((1, N_FEATURES, column.n), np.float32)
        features[0, :-N_KERNELS] = [column.scaled, column.scaled**2] * 2
        features[0, -N_KERNELS:] = kernels(column.scaled, column.locations(raw=False))
        return features

    levels = tested_levels(column)
    features = np.zeros((-(-len(levels) // N_KERNELS), N_FEATURES, column.n), np.float32)
    for i, level in enumerate(levels):
        features[i // N_KERNELS, KERNELS[i % N_KERNELS]] = indicator(level, level.mean())
    if column.categorical:
        features[:, [ODD, LINE]] = features[:, KERNELS[:1]]
    else:
        features[:, [ODD, LINE]] = column.scaled
    return features
