"""Grow a basis until it fits two variables: jumps, kinks, fast waves and interactions.

Terms are chosen by how much they explain of each variable, never by the sign of their product,
so the choice does not lean the witness either way.
"""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from akci.stats.fit.basis import Basis, evaluate, smoothest_terms
from akci.stats.growth.curves import add_curves, summaries_of
from akci.stats.growth.cycles import add_cycles
from akci.stats.growth.growing_fit import DRIFT, GrowingFit, Offer
from akci.stats.growth.interactions import Support, joint_supports
from akci.stats.growth.jumps import add_joint_jumps, add_jumps
from akci.stats.growth.planes import NO_PLANES, Planes, add_planes, find_planes
from akci.stats.sorting import order_by

# The most columns that Z may have for every pair of them to be searched for interactions.
_MAX_PAIRED_WIDTH = 12
# More planes than this give way to one curve that explains this share of what they do.
_FEW_PLANES = 2
_RIVAL_SHARE = 0.8
# The growth that earns a stage: between two kinds of term, and among the products.
_SOME_GROWTH, _MUCH_GROWTH = 1.1, 1.5
# A stage that leaves more than this share of a residual's variance gained little.
_SLOWING = 0.75
# Products come in large chunks, and one that passes by chance costs many rows.
_KEEP_PRODUCTS = 3.0


class Stage(NamedTuple):
    """A grown basis. The last also has the bias, in standard errors, that lies beyond its terms.

    It is `full` if it nearly ran out of room. Its `summaries` of Z are those searched for a bend.
    `thinly_shared` is the fit's, with a positive sign if it leaned as the residuals still do.
    """

    basis: Basis
    bias_beyond: float | None
    full: bool = False
    summaries: tuple[np.ndarray, ...] = ()
    thinly_shared: float = 0.0


class _Pauses:
    """The stages of a fit at which a witness is worth another look."""

    def __init__(self, fit: GrowingFit) -> None:
        self._fit, self._size = fit, fit.size
        self._left = np.vecdot(fit.residuals, fit.residuals)

    def after(self, growth: float) -> Iterator[Stage]:
        """A stage, if the size has grown by that factor since the last one."""
        fit, earlier = self._fit, self._left
        if fit.size >= growth * self._size:
            self._size, self._left = fit.size, np.vecdot(fit.residuals, fit.residuals)
            # While both residuals still shrink fast, they are mostly misfit, seen or not.
            if (self._left > _SLOWING * earlier).any():
                yield Stage(fit.as_basis(), None)


def growing_bases(basis: Basis, targets: np.ndarray, *, has_ties: bool) -> Iterator[Stage]:
    """`basis` with ever more of the terms that the two rows of `targets` need.

    Stages come on the way, so that the caller can stop early.
    """
    fit = GrowingFit(basis, targets)
    pauses = _Pauses(fit)
    phases = add_cycles(fit, has_ties=has_ties)
    # These come before any tree of steps, which would piece them together badly.
    for support in (joint := joint_supports(fit)):
        add_joint_jumps(fit, support)
        lines = [fit.columns[i].function(0) for i in support]
        fit.offer(np.prod(lines, axis=0)[None], _KEEP_PRODUCTS)
    add_jumps(fit)
    # A wave along one column comes first, or planes would take it for many steps.
    wavy: list[Support] = [(i,) for i, z in enumerate(fit.columns) if fit.drift(z.order) > DRIFT]
    last = dict(_climb(fit, basis, wavy))
    yield from pauses.after(_SOME_GROWTH)
    summaries = list(summaries_of(fit, basis))
    planes = _add_oblique(fit, summaries, has_ties)
    yield from pauses.after(_SOME_GROWTH)
    for support, offer in _add_products(fit, basis, wavy, joint):
        last[support] = offer
        yield from pauses.after(_MUCH_GROWTH)
    leaning = float(np.sign(fit.residuals[0] @ fit.residuals[1]))
    # The terms beyond those tried are taken to hide as much again as the last ones did.
    shared = sum(o.shared for o in last.values()) * leaning
    chance = 2 * np.sqrt(sum(offer.size for offer in last.values()))
    yield Stage(
        fit.as_basis(),
        float(shared * (shared > chance) / np.sqrt(fit.free) + planes.bias_beyond),
        10 * fit.room < fit.size,
        (*phases, *planes.distances, *summaries),
        fit.thinly_shared * leaning,
    )


def _add_oblique(fit: GrowingFit, summaries: list[np.ndarray], has_ties: bool) -> Planes:
    """Add planes and curves, and return the planes."""
    if has_ties:
        # Every level of such a variable bends along its mean. Planes would fit the mean alone.
        add_curves(fit, summaries, has_ties=True)
    planes = find_planes(fit)
    # Planes would piece a curved boundary together, and hide it without fitting it well.
    if len(planes.distances) > _FEW_PLANES and any(
        fit.share_along(order_by(index)) > _RIVAL_SHARE * planes.share for index in summaries
    ):
        planes = NO_PLANES
    add_planes(fit, planes, has_ties=has_ties)
    if not has_ties:
        # More jumps may lie parallel to a plane than the search could take one by one.
        add_curves(fit, [*summaries, *planes.distances], has_ties=False)
    return planes


def _add_products(
    fit: GrowingFit, basis: Basis, done: list[Support], joint: list[Support]
) -> Iterator[tuple[Support, Offer]]:
    """Offer rougher terms on up to three columns, unless `done`, and on the `joint` supports."""
    positions = range(len(fit.columns))
    supports: list[Support] = [(i,) for i in positions if (i,) not in done]
    if len(positions) <= _MAX_PAIRED_WIDTH:
        supports += combinations(positions, 2)
    paid = yield from _climb(fit, basis, supports)
    # Three columns seldom interact unless two of their pairs do.
    supports = [
        triple
        for triple in combinations(positions[:_MAX_PAIRED_WIDTH], 3)
        if len(positions) == 3 or len(paid.intersection(combinations(triple, 2))) >= 2
    ]
    yield from _climb(fit, basis, list(dict.fromkeys(joint + supports)))


def _climb(
    fit: GrowingFit, basis: Basis, supports: list[Support]
) -> Generator[tuple[Support, Offer], None, set[Support]]:
    """Offer terms on each support in turn, in doubling chunks, and return those that paid."""
    costs = tuple(column.costs for column in fit.columns)
    # Among many supports some pass by chance, and each costs power.
    keep = max(_KEEP_PRODUCTS, np.log(len(supports) / 4 + 1))
    queue = deque((support, 0, 14 if len(support) == 1 else 10) for support in supports)
    paid = set()
    while queue and fit.room:
        support, start, stop = queue.popleft()
        terms = smoothest_terms(costs, stop, support)[start:]
        offer = fit.offer(evaluate(terms[: fit.room], fit.columns, fit.spare(len(terms))), keep)
        yield support, offer
        if offer.score > keep:
            paid.add(support)
        if not terms or stop >= fit.size + fit.room:
            continue
        go_on = offer.score > keep or (2 * offer.size < len(terms) and stop < 64)
        # A fast wave shows nothing in the slower terms, but its residuals drift.
        if not go_on and len(support) == 1:
            go_on = fit.drift(fit.columns[support[0]].order) > DRIFT
        elif not go_on and len(costs) <= 3 and stop < 40:
            go_on = fit.drift(basis.layout.curve) > DRIFT
        if go_on:
            queue.append((support, stop, 2 * stop))
    return paid
