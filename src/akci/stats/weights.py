"""The groups of witnesses, and the share of the level that each one gets.

The weights were fitted to simulated questions and graphs. They decide the power against each kind
of dependence, and have no effect on false positives.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from akci.stats.features import EVEN, GUIDED, KERNELS, LINE, ODD, SQUARE


class Group(NamedTuple):
    """Witnesses, each a feature of X and a feature of Y."""

    weight: float
    members: list[tuple[int, int]]


def _both_ways(weight: float, features: tuple[int, ...]) -> list[Group]:
    """Some features of one variable against the odd feature of the other."""
    return [
        Group(weight, [(i, ODD) for i in features]),
        Group(weight, [(ODD, i) for i in features]),
    ]


SINGLES = [
    Group(0.225, [(ODD, ODD)]),
    *_both_ways(0.097, (EVEN,)),
    *_both_ways(0.135, (GUIDED,)),
    Group(0.008, [(EVEN, EVEN)]),
    Group(0.1, [(LINE, LINE)]),
]
# The paper's own witnesses. Each is also multiplied by a kernel of Z at a random location, which
# makes the test consistent against every alternative.
JOINT = Group(0.035, [(i, i) for i in KERNELS])
LARGER = [
    JOINT,
    *_both_ways(0.12, KERNELS),
    Group(0.12, list(product((LINE, SQUARE), (LINE, SQUARE)))),
    Group(0.11, list(product(KERNELS, KERNELS))),
]
# Odd times odd again, multiplied by one column of Z, by two and by three.
MODULATED = (0.07, 0.012, 0.003)
# Witnesses within each combination of Z's discrete columns, or on all levels of a category.
STRATIFIED = 0.15
# A category's first level stands in for a line and an odd feature, and deserves less of the weight.
CATEGORY_DISCOUNT = 0.1


def _witness_weights() -> np.ndarray:
    weights = np.full((GUIDED + 1, GUIDED + 1), 0.001)
    for weight, members in SINGLES + LARGER:
        for member in members:
            weights[member] += weight / len(members)
    return weights / weights.sum()


# The same level, spread over single witnesses.
WITNESS_WEIGHTS = _witness_weights()
