"""The groups of witnesses, and the share of the level that each one gets.

The shares depend on the kind of question, which each column shows by itself. Jointly normal columns
can only depend on one another linearly, so columns that look normal give the lines most.

The weights were fitted to simulated questions and graphs. They decide the power against each kind
of dependence, and have no effect on false positives.
"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from akci.stats.column import Column
from akci.stats.fit.features import EVEN, GUIDED, KERNELS, LINE, ODD, SQUARE

# The kinds of question, in the order in which a group lists its weights.
NORMAL, CONTINUOUS, TIED = range(3)
Weights = tuple[float, float, float]


def kind_of(x: Column, y: Column, given: Iterable[Column]) -> int:
    if x.has_ties or y.has_ties:
        return TIED
    return NORMAL if all(column.looks_normal for column in (x, y, *given)) else CONTINUOUS


class Group(NamedTuple):
    """Witnesses, each a feature of X and a feature of Y."""

    weights: Weights
    members: list[tuple[int, int]]


def _both_ways(weights: Weights, features: tuple[int, ...]) -> list[Group]:
    """Some features of one variable against the odd feature of the other."""
    return [
        Group(weights, [(i, ODD) for i in features]),
        Group(weights, [(ODD, i) for i in features]),
    ]


SINGLES = [
    Group((0.32, 0.145, 0.225), [(ODD, ODD)]),
    *_both_ways((0.14, 0.035, 0.097), (EVEN,)),
    *_both_ways((0.06, 0.26, 0.135), (GUIDED,)),
    Group((0.005, 0.01, 0.008), [(EVEN, EVEN)]),
    Group((0.32, 0.08, 0.1), [(LINE, LINE)]),
]
# The paper's own witnesses. Each is also multiplied by a kernel of Z at a random location, which
# makes the test consistent against every alternative.
JOINT = Group((0.02, 0.04, 0.035), [(i, i) for i in KERNELS])
LARGER = [
    JOINT,
    *_both_ways((0.02, 0.02, 0.12), KERNELS),
    Group((0.025, 0.06, 0.12), list(product((LINE, SQUARE), (LINE, SQUARE)))),
]
# All witnesses at once. Where its weight is spread over single ones, it goes to the kernels.
POOLED = Group((0.025, 0.37, 0.11), list(product(KERNELS, KERNELS)))
# Odd times odd again, multiplied by columns of Z, and how that weight is split between products of
# one column, of two and of three.
MODULATED = (0.18, 0.095, 0.085)
MODULATOR_SHARES = (0.82, 0.14, 0.04)
# Witnesses within each combination of Z's discrete columns, or on all levels of a category.
STRATIFIED = 0.15
# What even times even gets where both are the noise of a column's amounts.
BOTH_AMOUNTS = 0.2
# A category's first level stands in for a line and an odd feature, and deserves less of the weight.
CATEGORY_DISCOUNT = 0.1


def _witness_weights() -> np.ndarray:
    weights = np.full((GUIDED + 1, GUIDED + 1), 0.001)
    for by_kind, members in [*SINGLES, *LARGER, POOLED]:
        for member in members:
            weights[member] += np.mean(by_kind) / len(members)
    return weights / weights.sum()


# The same level, spread over single witnesses.
WITNESS_WEIGHTS = _witness_weights()
