"""The witnesses of a pair of blocks, each feature of X times each feature of Y, one by one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from akci.stats.fit.features import GUIDED, N_FEATURES, ODD
from akci.stats.fit.guide import guided_weights
from akci.stats.fit.residuals import Block
from akci.stats.products import chunks, inner
from akci.stats.witnesses.weights import WITNESS_WEIGHTS

Pair = tuple[Block, Block]

# The floor is set a little low, so that it stays out of the way of ordinary witnesses.
_FLOOR = 0.9
# It matters less to columns without ties, which have no rare events, and on few rows its own error
# would cost them power. So they get this many times 1/√rows of slack, down to the lowest floor.
_SLACK = 7
_LOWEST_FLOOR = 0.6
# What a witness's weight is worth, on the scale of its squared z-score.
_HEAD_STARTS = 2 * np.log(WITNESS_WEIGHTS)
# Where the residuals are nearly one function, a kernel's witness is the strongest. But misfits
# along several columns add up, and so show, only in the odd one. Its squared z-score therefore
# counts twice beyond this share of the rows.
_CLOSE = 0.2
# Levels at opposite ends of Z hardly ever meet, which a linear fit of their variances may take for
# never. They count as meeting this share as often as if Z made no difference.
_LEAST_OVERLAP = 0.1


class Grid(NamedTuple):
    """Sums over the rows, for several pairs of blocks.

    Attributes:
        totals: The sum of each witness, with shape (pairs, features, features).
        squares: The sum of its squares.
        floors: That sum as the two variables' own variances predict it. Two rare events that never
            meet in the sample look as if their product hardly varied, so no less is believed.
        unspent: The share of the rows that each pair's regressions left. Residuals are smaller
            than the noise by that share, but the sum of their products keeps its variance.
        n: Each pair's rows, complete or not.
    """

    totals: np.ndarray
    squares: np.ndarray
    floors: np.ndarray
    unspent: np.ndarray
    n: np.ndarray

    def strongest(self) -> tuple[np.ndarray, np.ndarray]:
        """The features (pairs, 2) of the witness that counts most, and its absolute z-score."""
        scores = self.totals**2 / (np.maximum(self.squares, self.floors) + 1e-30)
        count, width, _ = scores.shape
        scores = scores.reshape(count, -1) * self.unspent[:, None]
        ranked = scores + _HEAD_STARTS[:width, :width].ravel()
        if width > ODD:
            odd = scores[:, ODD * width + ODD]
            ranked[:, ODD * width + ODD] += np.maximum(odd - _CLOSE * self.n, 0)
        best = ranked.argmax(axis=1)
        return np.array(np.divmod(best, width)).T, np.sqrt(scores[np.arange(count), best])

    def strengths(self) -> np.ndarray:
        """Each pair's largest correlation between a feature of X and a feature of Y."""
        return np.abs(self.totals[:, :GUIDED, :GUIDED]).max(axis=(1, 2)) / self.n

    def take(self, pairs: Sequence[int]) -> "Grid":
        return Grid(*(array[pairs] for array in self))


def single_pvalues(scores: np.ndarray, features: np.ndarray) -> np.ndarray:
    """P-values from the strongest witnesses alone, corrected for having picked them."""
    return 2 * ndtr(-np.maximum(scores, 0.0, dtype=float)) / WITNESS_WEIGHTS[*features.T]


def feature(block: Block, partner: Block, index: int) -> np.ndarray:
    """One of a block's features, the guided one included."""
    if index == GUIDED:
        return guided_weights([(block.guide, partner.mean)])[0] @ block.features
    return block.features[index]


def derived(
    pairs: Sequence[Pair], derive: Callable[[Block], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`derive` of both blocks of each pair. It runs once a block, and is dropped after its last.

    The memory is then reused while the processor's cache still holds it.
    """
    last = {block: i for i, pair in enumerate(pairs) for block in pair}
    held: dict[Block, np.ndarray] = {}
    for i, (x, y) in enumerate(pairs):
        a, b = held[x] if x in held else derive(x), held[y] if y in held else derive(y)
        yield a, b
        held[x], held[y] = a, b
        for block in (x, y):
            if last[block] == i:
                del held[block]


def witness_grid(pairs: Sequence[Pair]) -> Grid:
    width = len(pairs[0][0].features)
    size = width + (width == N_FEATURES)
    sums = np.zeros((3, len(pairs), size, size), np.float32)
    totals, squares, floors = sums[..., :width, :width]
    for rows in chunks(max(x.column.n for x, _ in pairs)):
        totals += [inner(x.features[:, rows], y.features[:, rows]) for x, y in pairs]
        squares += [inner(*both) for both in derived(pairs, partial(_squared, rows))]
    n, shares, spent, tied = np.array(
        [
            (x.column.n, x.share, min(x.size, y.size), x.column.has_ties or y.column.has_ties)
            for x, y in pairs
        ]
    ).T
    untied = np.maximum(np.minimum(1 - _SLACK / np.sqrt(n), _FLOOR), _LOWEST_FLOOR)
    floors[:] = [x.variances.dot(y.variances.T) for x, y in pairs]
    for i in np.flatnonzero(tied).tolist():
        overall = np.outer(*(block.variances[:, 0] for block in pairs[i]))
        np.maximum(floors[i], _LEAST_OVERLAP * overall, out=floors[i])
    floors *= (np.where(tied, _FLOOR, untied) / shares)[:, None, None]
    if size > width:
        _add_guided(sums[..., ODD], pairs)
        _add_guided(sums[..., ODD, :], [(y, x) for x, y in pairs])
    return Grid(sums[0], sums[1], sums[2], 1 - spent / (n * shares), n)


def _squared(rows: slice, block: Block) -> np.ndarray:
    return np.square(block.features[:, rows])


def _add_guided(sums: np.ndarray, pairs: Sequence[Pair]) -> None:
    """Complete `sums` (3, pairs, features): of X's features against the odd feature of Y."""
    weights = guided_weights((x.guide, y.mean) for x, y in pairs)
    witnesses = (
        own.dot(x.features) * y.features[ODD] for own, (x, y) in zip(weights, pairs, strict=True)
    )
    sums[1, :, GUIDED] = [witness.dot(witness) for witness in witnesses]
    sums[0, :, GUIDED] = np.vecdot(weights, sums[0, :, :GUIDED])
    # It falls as far short of its floor as its parts do.
    squares, floors = np.vecdot(weights * weights, sums[1:, :, :GUIDED])
    sums[2, :, GUIDED] = sums[1, :, GUIDED] * (floors / (squares + 1e-30))
