"""Three or four columns of Z that act only together, so that no search of fewer leads to them."""

from itertools import combinations

import numpy as np

from akci.stats.growth.growing_fit import GrowingFit
from akci.stats.products import inner
from akci.stats.spectrum import rows_to_search

# Positions in Z.
Support = tuple[int, ...]

_MAX_WIDTH = 12
# The standard errors at which a product is believed.
_PLAIN = 4.5
_MOST = 3


def soft_signs(fit: GrowingFit, rows: slice = slice(None)) -> np.ndarray:
    """For each column, a smooth step at its middle."""
    return np.tanh(2 * np.array([column.function(0, rows) for column in fit.columns]))


def joint_supports(fit: GrowingFit) -> list[Support]:
    """The few whose product of signs the residuals follow most, if they plainly do."""
    if not 3 <= (width := len(fit.columns)) <= _MAX_WIDTH:
        return []
    rows = slice(rows_to_search(fit.n))
    signs, residual = soft_signs(fit, rows), (fit.shared_residual() * fit.trusted)[rows]
    pairs = list(combinations(range(width), 2))
    twos = np.array([signs[a] * signs[b] for a, b in pairs])
    left, right = twos * residual, np.vstack([signs, twos])
    scores = abs(inner(left, right)) / np.sqrt(inner(left * left, right * right) + 1e-30)
    rests = [*((i,) for i in range(width)), *pairs]
    found = [
        (-scores[i, k], (*pairs[i], *rests[k]))
        for i, k in np.argwhere(scores > _PLAIN).tolist()
        if pairs[i][1] < rests[k][0]
    ]
    return [support for _, support in sorted(found)[:_MOST]]
