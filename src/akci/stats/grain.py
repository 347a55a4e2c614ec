"""Signals that change between adjacent values of a column of Z, such as a level for each customer.

No smooth term fits them, and a subsample has lost the rows that would share them.
"""

import numpy as np

from akci.stats.products import ones

_MOST_ROWS = 2**15
# Two variables may share a fine signal if each shows this many standard errors of one, and the
# product is this large. Chance does that once in about ten thousand times.
_EACH, _PRODUCT = 1.0, 8.0


def fine_signal(values: np.ndarray, order: np.ndarray, parts: int) -> np.floating:
    """The standard errors by which adjacent rows agree within so many equal parts of the `order`.

    It is the larger of the figures for the values and for their size.
    """
    length = max(len(order) // parts, 2)
    runs = order[: len(order) // length * length].reshape(-1, length)
    # The first run spans a tail, where even a smooth signal shows, so it must not stand for many.
    step = len(order) // _MOST_ROWS + 1
    values = values.take(runs[step // 2 :: step])
    return max(_agreement(values), _agreement(abs(values)))


def may_be_shared(first: np.floating, second: np.floating) -> bool:
    """From the `fine_signal` of two variables along one column."""
    return bool(first > _EACH and second > _EACH and first * second > _PRODUCT)


def _agreement(runs: np.ndarray) -> np.floating:
    count, length = runs.shape
    within = (runs - runs.dot(ones(length))[:, None] / length).ravel()
    correlation = within[1:].dot(within[:-1]) / (within.dot(within) + 1e-30)
    # Centring makes a run's rows disagree by 1/length.
    return (correlation + np.float32(1 / length)) * (count * length) ** 0.5
