"""Amounts that Z forces to 0 on some rows, as night does the yield of a solar panel.

Those rows can show no dependence. They would only force one scale and one fit on both sides of the
boundary, and X and Y would share that fit's error. So the question is put to the other rows.
"""

import numpy as np

from akci.stats.column import indicator
from akci.stats.fit.basis import Basis, smooth_basis
from akci.stats.fit.residuals import Block, residual_blocks
from akci.stats.fit.stack import Stack

# On fewer rows for each smooth term, a fit on the open rows alone would be the worse one.
_LEAST_ROWS, _ROWS_A_TERM = 30, 2
# A logit leaves less than this of the variance of a curved gate.
_CURVED_GATE = 0.2
# Across a boundary that Z fixes, near neighbours differ at most this share as often as far ones.
# Where chance decides, they differ about as often.
_FADING = 2 / 3


def on_open_rows(
    x: Block, y: Block, basis: Basis, seed: int
) -> tuple[tuple[Block, Block], Basis] | None:
    """The pair and the basis on the rows where Z fixes neither, if it fixes both on some."""
    left = max(x.gate_left, y.gate_left)
    if left > _CURVED_GATE or (left > 0 and not _share_a_boundary(x, y, basis)):
        return None
    rows = x.column.off_atom & y.column.off_atom
    if (n := int(np.count_nonzero(rows))) < max(_LEAST_ROWS, _ROWS_A_TERM * len(basis.functions)):
        return None
    columns = [column.on_rows(rows) for column in (x.column, y.column, *basis.columns)]
    basis = smooth_basis(columns[2:], n)
    (x,), (y,) = residual_blocks(columns[:2], Stack([basis] * 2), quick=False)
    return (x, y), basis


def _share_a_boundary(x: Block, y: Block, basis: Basis) -> bool:
    """Whether they leave their atoms together, along a boundary in Z that may be curved."""
    if not np.array_equal(off := x.column.off_atom, y.column.off_atom):
        return False
    near, far = basis.layout.neighbours().differences(indicator(off, off.mean()))
    return bool(near < _FADING * far)
