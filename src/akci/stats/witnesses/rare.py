"""A sharper law for the odd witness, where a few rare events carry it.

Measured against its own spread, a witness of k rows is at most √k standard errors, however unlikely
those rows are. Here the events fall at random, each on any value of the other variable, as often
as Z lets them. The signed root of that law's saddlepoint is the z-score.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis
from akci.stats.fit.features import ODD
from akci.stats.products import chunks
from akci.stats.witnesses.grid import Grid, Pair

# It is worth the time if the witness varies so much more than its floor, and beyond this z-score.
_EXCESS, _LEAST_SCORE = 1.25, 2.0
# An event is this many standard deviations high if it happens on a tenth of the rows.
_RARE = 3.0
# A column holds nothing but such events if one value has this share of its rows.
_MOSTLY = 0.8
# The tilts that are tried, as multiples of the one that a normal law would need.
_TILTS = 2 ** np.arange(-8, 1, 0.25, dtype=np.float32)[:, None]
_MOST_EXPONENT = 60


class Rare(NamedTuple):
    """For each pair, what its rare events change.

    Attributes:
        statistics: The odd witness's squared z-score, or 0 if no such events could matter.
        bias: The standard errors that any other witness may owe to their clustering. Where both
            variables are rare events, the same few rows carry them all.
    """

    statistics: np.ndarray
    bias: np.ndarray


def rare_statistics(pairs: Sequence[Pair], grid: Grid, bases: Sequence[Basis]) -> Rare:
    totals, squares, floors = (array[:, ODD, ODD] for array in grid[:3])
    found = Rare(*np.zeros((2, len(pairs))))
    hopeful = (squares > _EXCESS * floors) & (totals**2 > _LEAST_SCORE**2 * floors)
    for i in np.flatnonzero(hopeful).tolist():
        rows = [block.features[ODD] for block in pairs[i]]
        jumps = [
            row[abs(row).argmax()] * block.column.has_ties
            for row, block in zip(rows, pairs[i], strict=True)
        ]
        if abs(jump := jumps[side := int(np.abs(jumps).argmax())]) > _RARE:
            total, variance = _at_worst(rows, totals[i], floors[i], bases[i])
            if all(block.column.counts.max() > _MOSTLY * block.column.n for block in pairs[i]):
                at_worst = total / max(variance, squares[i]) ** 0.5
                found.bias[i] = abs(totals[i]) / squares[i] ** 0.5 - at_worst
            # Squares beyond what the excess of events accounts for come from unequal noise.
            variance = max(variance, squares[i] - abs(totals[i]) * abs(rows[0] * rows[1]).max())
            steps = rows[1 - side] * (jump * np.sign(totals[i]))
            found.statistics[i] = _deviance(steps, total, variance)
    return found


def _at_worst(
    rows: list[np.ndarray], total: float, floor: float, basis: Basis
) -> tuple[float, float]:
    """The size and the null variance of a witness, if its events cluster as their neighbours show.

    No smooth fit can follow so few events.
    """
    if not basis.columns:
        return abs(total), floor
    (x, y), neighbours = rows, basis.layout.neighbours()
    shared = max(neighbours.shared(x, y) * np.sign(total), 0)
    return max(abs(total) - shared, 0), max(neighbours.shared(x * x, y * y), floor)


def _deviance(steps: np.ndarray, total: float, variance: float) -> float:
    """Of a centred sum with that `variance`, of a Poisson number of draws from `steps`."""
    tilts, cumulants = _TILTS * np.float32(total / variance), np.zeros(len(_TILTS))
    for chunk in chunks(len(steps)):
        tilted = np.minimum(tilts * steps[chunk], _MOST_EXPONENT)
        cumulants += (np.expm1(tilted) - tilted).sum(axis=1)
    return 2 * (tilts[:, 0] * total - cumulants * variance / steps.dot(steps)).max(initial=0)
