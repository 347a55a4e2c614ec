"""Steps along the columns of Z, for signals that follow thresholds and rules."""

from collections import deque
from functools import partial
from itertools import combinations

import numpy as np

from akci.stats.column import Column
from akci.stats.growth.growing_fit import FEW_SIDES, KEEP, GrowingFit
from akci.stats.growth.interactions import Support, soft_signs
from akci.stats.misfit.signs import run_length

# The most columns that Z may have for each to be tried as a smooth switch on each other one.
_MAX_GATED_WIDTH = 6
# The most steps that are each searched within, or multiplied in pairs.
_FEW_STEPS = 8
_LEAST_REGION = 20
# A threshold whose height varies is placed to within about this many rows.
_UNSURE_ROWS = 6
# Three steps within so many runs of rows are a spike.
_SPIKE_RUNS = 3


def add_jumps(fit: GrowingFit) -> None:
    """Steps in one column, alone or switched by another column or by earlier steps."""
    axes = [column for column in fit.columns if not column.discrete]
    unsure: list[np.ndarray] = []
    for column in axes:
        ranks = sorted(iter(partial(fit.add_jump, column.levels, column.order), 0))
        unsure += [_next_to(column, rank) for rank in ranks]
        # Steps in close succession piece together a spike, which is steep between them too.
        for start, stop in zip(ranks, ranks[2:], strict=False):
            if stop - start < _SPIKE_RUNS * run_length(fit.n):
                fit.trusted[column.order[start:stop]] = 0
    if len(fit.columns) < 2:
        return
    # Many steps along one column are a wave, which later terms fit better.
    if len(unsure) <= _FEW_STEPS:
        size = fit.size
        # Branches come first, or smooth terms would piece a tree together.
        roots = fit.steps[:FEW_SIDES]
        _add_branches(fit)
        for step in roots:
            fit.add_side(step)
        for rows in unsure if fit.size > size else ():
            fit.trusted[rows] = 0
    if len(fit.columns) <= _MAX_GATED_WIDTH:
        _add_gated(fit, axes)
    if 1 < len(fit.steps) <= _FEW_STEPS:
        fit.offer(np.array([a * b for a, b in combinations(fit.steps, 2)]), KEEP)


def add_joint_jumps(fit: GrowingFit, support: Support) -> None:
    """The product of a step in each of these columns, as in a parity. One by one they get sharp."""
    signs = soft_signs(fit)[list(support)]
    for i, position in enumerate(support):
        column, gate = fit.columns[position], np.delete(signs, i, axis=0).prod(axis=0)
        if column.discrete:
            continue
        if not (rank := fit.add_jump(column.levels, column.order, gate)):
            return
        signs[i] = 2 * fit.steps[-1] - 1
        fit.trusted[_next_to(column, rank)] = 0


def _next_to(column: Column, rank: int) -> np.ndarray:
    return column.order[max(rank - _UNSURE_ROWS, 0) : rank + _UNSURE_ROWS]


def _add_branches(fit: GrowingFit) -> None:
    """Split each side of each step again, as a decision tree does."""
    roots = [step > 0 for step in fit.steps]
    ordered = [column for column in fit.columns if not column.categorical]
    # The smooth basis fits a few levels one by one, so they show no steps of their own.
    roots += [column.raw > 0 for column in ordered if column.discrete]
    regions = deque(side for root in roots[:_FEW_STEPS] for side in (root, ~root))
    while regions:
        region = regions.popleft()
        if np.count_nonzero(region) < _LEAST_REGION:
            continue
        gate = region.astype(np.float32)
        for column in ordered:
            if fit.add_jump(column.levels, column.order[region.take(column.order)], gate):
                above = fit.steps[-1] > 0
                regions += region & above, region & ~above


def _add_gated(fit: GrowingFit, axes: list[Column]) -> None:
    """Steps whose height changes with another column."""
    gates = dict(zip(fit.columns, soft_signs(fit), strict=True))
    for column in axes:
        for other, gate in gates.items():
            if other is not column and (rank := fit.add_jump(column.levels, column.order, gate)):
                fit.trusted[_next_to(column, rank)] = 0
                step = fit.steps[-1]
                if not other.discrete:
                    fit.add_jump(other.levels, other.order, 2 * step - 1)
                fit.add_side(step)
