"""Amounts that Z forces to 0 on some rows, as night does the yield of a solar panel.

Those rows can show no dependence. They would only force one scale and one fit on both sides of the
boundary, and X and Y would share that fit's error. So the question is put to the other rows.
"""

import numpy as np

from akci.stats.column import Column, indicator
from akci.stats.fit.basis import Basis, smooth_basis
from akci.stats.fit.residuals import Block, residual_blocks
from akci.stats.fit.stack import Stack

_LEAST_ROWS, _ROWS_A_LINE = 20, 2
# Across a boundary that Z fixes, near neighbours differ at most this share as often as far ones.
# Where chance decides, they differ about as often.
_FADING = 2 / 3


def on_open_rows(
    x: Block, y: Block, basis: Basis, seed: int
) -> tuple[tuple[Block, Block], Basis] | None:
    """The pair and the basis on the rows where Z fixes neither, or None if that is all or a few."""
    if not (gated := [b.column for b in (x, y) if b.gated] or _sharing_a_gate(x, y, basis)):
        return None
    rows = np.logical_and.reduce([column.off_atom for column in gated])
    if (n := int(np.count_nonzero(rows))) < _LEAST_ROWS + _ROWS_A_LINE * basis.rungs[0]:
        return None
    columns = [column.on_rows(rows) for column in (x.column, y.column, *basis.columns)]
    basis = smooth_basis(columns[2:], n)
    xs, ys = residual_blocks(columns[:2], Stack([basis] * 2), quick=False)
    # A category may have fewer blocks there.
    return (xs[x.part % len(xs)], ys[y.part % len(ys)]), basis


def _sharing_a_gate(x: Block, y: Block, basis: Basis) -> list[Column]:
    """Both columns, if they leave their atoms together along a boundary in Z, however curved."""
    both = [x.column, y.column]
    if not basis.columns or any(column.discrete or not column.has_ties for column in both):
        return []
    if not np.array_equal(off := x.column.off_atom, y.column.off_atom):
        return []
    near, far = basis.layout.neighbours().differences(indicator(off, off.mean()))
    return both if near < _FADING * far else []
