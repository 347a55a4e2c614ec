"""A variable's kernel features with their conditional means given Z taken out.

The Gaussian kernel factors, so these residuals depend on one variable and one conditioning set.
They serve every partner, on either side of a question, which is what makes them worth caching.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from akci.stats.column import Column
from akci.stats.fit.basis import Basis, on_rows
from akci.stats.fit.features import (
    BOUNDED,
    EVEN,
    LINE,
    N_FEATURES,
    N_KERNELS,
    N_QUICK,
    ODD,
    OF_VALUE,
    SQUARE,
    kernels,
    main_directions,
    noise_features,
    tied_features,
)
from akci.stats.fit.guide import guides
from akci.stats.fit.links import remove_link
from akci.stats.fit.regression import noise_scale, regress, terms_spent
from akci.stats.fit.scales import fit_on_scales
from akci.stats.fit.stack import Stack, stretches
from akci.stats.products import chunks, gram

# A standardised feature with less variance left than this is determined by Z, up to rounding.
DETERMINED = 1e-9


@dataclass(eq=False, slots=True)
class Block:
    """The residuals of one variable, or of a few levels of a category, given one set.

    Attributes:
        features: Shape (features, rows). Each has unit variance, or is zero because the variable
            has no such feature.
        target: The variable on the scale on which its mean was regressed.
        size: The number of terms in that regression, or what they cost where the noise is uneven.
        cramped: It needed more nonlinear terms than so few rows can spare, or a curve along its
            own fit. Either can hide a misfit.
        share: The share of the rows that are complete. On the others the features are zero.
        variances: Each squared feature's coefficients on the first rung.
        guide: The weights with which the features predict each basis function.
        mean: The variable's own coefficients on the basis.
        directions: The main mixtures of the bounded features. A quick block lacks these three.
        all_levels: For a category of several blocks, the features of the levels in all of them.
        part: Which of those blocks this is.
        gate_left: As for a `Link`.
    """

    column: Column
    features: np.ndarray
    target: np.ndarray
    size: int
    cramped: bool
    share: float
    variances: np.ndarray
    guide: np.ndarray
    mean: np.ndarray
    directions: np.ndarray
    all_levels: np.ndarray | None = None
    part: int = 0
    gate_left: float = 1.0

    @property
    def nbytes(self) -> int:
        rows = len(self.features) + 1 + N_KERNELS * (self.all_levels is not None)
        return rows * self.target.nbytes

    def detach(self) -> None:
        """Copy the rows out of their stack, all of which a cached block would else keep alive."""
        self.features, self.target = _own(self.features), _own(self.target)


def _own(array: np.ndarray) -> np.ndarray:
    return array.copy() if array.base is not None and array.base.size > array.size else array


class _MeanFit(NamedTuple):
    """For each block's mean: the terms fitted, and the attributes of the same names."""

    terms: np.ndarray
    targets: np.ndarray
    sizes: np.ndarray
    cramped: np.ndarray


def residual_blocks(columns: Sequence[Column], stack: Stack, *, quick: bool) -> list[list[Block]]:
    """The blocks of each column on its basis in the `stack`.

    `quick` blocks hold only the first features, and only they can have incomplete rows.
    """
    width = N_QUICK if quick else N_FEATURES
    blocks: list[list[Block]] = [[] for _ in columns]
    if owners := [i for i, column in enumerate(columns) if not column.has_ties]:
        found = _continuous_blocks([columns[i] for i in owners], stack.take(owners), width)
        for i, block in zip(owners, found, strict=True):
            blocks[i].append(block)
    if tied := [
        (i, f[:width]) for i, c in enumerate(columns) if c.has_ties for f in tied_features(c)
    ]:
        on_each = stack.take(owners := [i for i, _ in tied])
        features = on_each.padded([part for _, part in tied])
        found = _tied_blocks([columns[i] for i in owners], features, on_each)
        for i, block in zip(owners, found, strict=True):
            blocks[i].append(block)
    for parts in blocks:
        if len(parts) > 1 and not quick:
            levels = np.vstack([part.features[-N_KERNELS:] for part in parts])
            parts[:] = [replace(part, part=i, all_levels=levels) for i, part in enumerate(parts)]
    return blocks


def derived_block(values: np.ndarray, basis: Basis, seed: int) -> Block:
    """The block of numbers that are no column of the table, such as a function of one."""
    return residual_blocks([Column(values, False, seed)], Stack([basis]), quick=False)[0][0]


def _continuous_blocks(columns: Sequence[Column], stack: Stack, width: int) -> list[Block]:
    """Features of each column's residual, valid since X ⟂ Y | Z iff X - f(Z) ⟂ Y - g(Z) | Z."""
    candidates, fit, left, chosen, tame, is_raw, outliers = fit_on_scales(
        columns, stack, robust=width > N_QUICK
    )
    targets, residuals = candidates[chosen], fit.residuals[chosen]

    features = np.empty((len(columns), width, stack.length), np.float32)
    features[:, LINE] = fit.residuals[tame]
    # The square of the value, less that of its fit.
    features[:, SQUARE] = features[:, LINE] * (2 * candidates[tame] - features[:, LINE])
    values = None
    if width > N_QUICK:
        scale = noise_scale(stack, residuals)
        noise_features(residuals / scale, out=features[:, ODD : EVEN + 1])
        for i, (weights, signs) in outliers.items():
            features[i, ODD, : len(weights)] *= weights
            features[i, SQUARE, : len(signs)] = signs
        locations = np.array([c.locations(raw=own) for c, own in zip(columns, is_raw, strict=True)])
        # When Z explains much of a variable, a kernel of its value is too sharp a function of Z
        # for the basis. Its average over the noise around the fit takes most of that out first.
        values = np.empty((len(columns), len(OF_VALUE), stack.length), np.float32)
        values[:, 0] = candidates[tame]
        np.square(values[:, 0], out=values[:, 1])
        for rows in chunks(stack.length):
            values[:, 2:, rows] = sharp = kernels(targets[:, rows], locations)
            blurred = kernels(targets[:, rows] - residuals[:, rows], locations, scale[:, rows])
            np.subtract(sharp, blurred, out=features[:, -N_KERNELS:, rows])
    features[left[chosen] < DETERMINED] = 0
    _clear(features, stack)
    before = np.vecdot(features, features)
    _regress_features(features, stack)
    mean_fit = _MeanFit(fit.sizes[chosen], targets, fit.sizes[chosen], fit.cramped[chosen])
    return _finish(columns, features, before, values, stack, mean_fit)


def _tied_blocks(columns: Sequence[Column], features: np.ndarray, stack: Stack) -> list[Block]:
    """From `features` (blocks, features, rows) of the values. A category's are consecutive."""
    targets, links = features[:, 0].copy(), []
    bent, gates = np.zeros(len(columns), bool), np.ones(len(columns))
    values = features[:, OF_VALUE] if features.shape[1] > N_QUICK else None
    before, spent = np.vecdot(features, features), np.zeros(len(columns), int)
    for (column, basis), at in stretches(zip(columns, stack.bases, strict=True)):
        if values is not None:
            own = features[at, :, : column.n]
            bends, unsure, gates[at] = remove_link(column, basis, own)
            spent[at], cramped = _put_amounts(column, basis, own[0, EVEN])
            bent[at] = bends or cramped
            links.append((basis, at, own, unsure))
    if stack.trusted is not None:
        # Rows that are cleared before the mean is out would be outliers in both variables.
        regress(stack, features.reshape(-1, stack.length))
    _clear(features, stack)
    # Z may fix a sum of the levels. Unequal fits would leave a function of Z in it.
    sizes = _regress_features(features, stack, together=features.shape[1])
    spent = np.maximum(sizes, spent)
    for basis, at, own, unsure in links:
        if unsure is not None:
            own *= unsure
        if unsure is not None or stack.trusted is not None:
            spent[at] = np.maximum(spent[at], terms_spent(basis, own[:, LINE]))
    blocks = _finish(
        columns, features, before, values, stack, _MeanFit(sizes, targets, spent, bent)
    )
    for block, gate_left in zip(blocks, gates.tolist(), strict=True):
        block.gate_left = gate_left
    return blocks


def _put_amounts(column: Column, basis: Basis, feature: np.ndarray) -> tuple[int, bool]:
    """Make `feature` the noise of the amounts off the column's atom, and 0 on it.

    In a function of the whole value, the jump to the atom would drown that noise. Returns
    `Block.size` and `Block.cramped` for it.
    """
    if column.amounts is None:
        return 0, False
    off = column.off_atom
    (block,) = _continuous_blocks([column.amounts], Stack([on_rows(basis, off)]), N_FEATURES)
    feature[off], feature[~off] = block.features[ODD], 0
    return block.size * column.n // block.column.n, block.cramped


def _clear(features: np.ndarray, stack: Stack) -> None:
    """Set `features` to 0 on the rows that do not count."""
    if stack.trusted is not None:
        features -= features @ (stack.trusted / (stack.trusted.sum() + 1e-30))[:, None]
        features *= stack.trusted
    stack.clear(features)


def _regress_features(features: np.ndarray, stack: Stack, together: int = 1) -> np.ndarray:
    """Leave their residuals in `features`, and return the terms that each block's first needed."""
    sizes = regress(stack, features.reshape(-1, stack.length), together=together).sizes
    if stack.trusted is not None:
        features *= stack.trusted
    return sizes[:: features.shape[1]]


def _finish(
    columns: Sequence[Column],
    left: np.ndarray,
    before: np.ndarray,
    values: np.ndarray | None,
    stack: Stack,
    mean_fit: _MeanFit,
) -> list[Block]:
    """Scale what is `left` (blocks, features, rows) of features with the sums of squares `before`.

    `values` are the features of the value before any fit was subtracted.
    """
    variance = np.vecdot(left, left)
    units = (variance > DETERMINED * before) / np.sqrt(variance / stack.n + 1e-30)
    left *= units[..., None]
    parts = (
        stack.coefficients(np.square(left.reshape(-1, stack.length)[:, rows]), stack.rungs[0], rows)
        for rows in chunks(stack.length)
    )
    variances = reduce(np.add, parts).reshape(*units.shape, -1)
    guide = np.zeros((*units.shape, 0 if values is None else stack.size), np.float32)
    mean = directions = guide[:, 0]
    if values is not None:
        moments = np.array([gram(block[BOUNDED]) for block in left])
        directions = main_directions(moments / stack.n[..., None])
        guide[:, OF_VALUE], mean = guides(values, stack)
        guide *= (units * variance / stack.n)[..., None]
        # A term that the regression left out is still in the residuals, and would lean the witness.
        mean = mean * (np.arange(mean.shape[1]) < mean_fit.terms[:, None])
    sizes = mean_fit.sizes.copy()
    for crossing, at in stack.crossings:
        sizes[at] += crossing.spent
    return [
        Block(
            column,
            left[i, :, : column.n],
            mean_fit.targets[i, : column.n],
            int(sizes[i]),
            bool(mean_fit.cramped[i]),
            stack.complete.shares[i] if stack.complete else 1.0,
            variances[i],
            guide[i],
            mean[i],
            directions[i],
        )
        for i, column in enumerate(columns)
    ]
