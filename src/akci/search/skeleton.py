"""PC-stable (Colombo and Maathuis 2014): which pairs of columns no set separates."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import combinations, count
from math import comb

import numpy as np

from akci.errors import InputError, TooFewRowsError
from akci.search.foreign import Given, Pair
from akci.search.inquiry import Inquiry
from akci.search.knowledge import Constraints
from akci.sufficiency import MIN_ROWS

# Roughly an hour of our own test on a few thousand rows.
MAX_QUESTIONS = 5_000_000

# The lists of nodes from which a pair's conditioning sets are drawn.
Pools = dict[Pair, list[list[int]]]


def find_skeleton(inquiry: Inquiry, known: Constraints, hidden_causes: bool) -> np.ndarray:
    """The adjacency matrix. Pairs that the knowledge decides are not tested."""
    decided = known.required | known.required.T
    adjacent = ~(known.forbidden & known.forbidden.T | np.eye(len(decided), dtype=bool))
    pairs = pairs_in(adjacent & ~decided)
    inquiry.sweep("depth 0", {(): pairs})
    if pairs and not inquiry.weakest:
        raise TooFewRowsError(
            f"no two columns have enough complete rows to be tested; they need {MIN_ROWS}, "
            "on which both vary"
        )

    def pools(pairs: list[Pair]) -> Pools:
        if hidden_causes:
            # A smallest separating set holds only ancestors of the pair.
            return {
                (a, b): [
                    np.flatnonzero(adjacent[end] & useful).tolist()
                    for useful in [~(known.later[:, a] & known.later[:, b])]
                    for end in (a, b)
                ]
                for a, b in pairs
            }
        # The parents of one of the two separate them.
        parents = [np.flatnonzero(row).tolist() for row in adjacent & ~known.forbidden.T]
        return {(a, b): [parents[a], parents[b]] for a, b in pairs}

    def thin(pairs: list[Pair]) -> Pools:
        drop_separated(adjacent, inquiry)
        return pools(pairs)

    separate(inquiry, pairs, thin, "depth")
    drop_separated(adjacent, inquiry)

    # Two columns that the knowledge keeps apart still need a separating set if they have a
    # neighbour in common, or it could not be told whether that neighbour is a collider.
    unasked = pairs_in(known.forbidden & known.forbidden.T)
    unasked = [(a, b) for a, b in unasked if (adjacent[a] & adjacent[b]).any()]
    inquiry.sweep("forbidden pairs", {(): unasked})
    separate(inquiry, unasked, pools, "forbidden pairs, depth")
    return adjacent


def pairs_in(matrix: np.ndarray) -> list[Pair]:
    return list(zip(*(side.tolist() for side in np.triu(matrix, 1).nonzero()), strict=True))


def drop_separated(adjacent: np.ndarray, inquiry: Inquiry) -> None:
    for a, b in pairs_in(adjacent):
        if (a, b) in inquiry.separated:
            adjacent[a, b] = adjacent[b, a] = False


def separate(
    inquiry: Inquiry, pairs: list[Pair], pools_of: Callable[[list[Pair]], Pools], stage: str
) -> None:
    """Try sets of size 1, 2, ... on each pair, from pools that stay fixed within a size.

    A pair first gets the one set that is likeliest to separate it. The pairs that survive then
    get all their other sets, and each set is visited once for all the pairs that need it.
    """
    affinity = np.zeros((len(inquiry.names),) * 2)
    for (a, b), finding in inquiry.weakest.items():
        affinity[a, b] = affinity[b, a] = round(finding.result.strength, 4)
    survival = 0.0
    for depth in count(1):
        if not inquiry.within_depth(depth):
            return
        pairs = [pair for pair in pairs if pair not in inquiry.separated]
        pools = {
            (a, b): large
            for (a, b), sides in pools_of(pairs).items()
            for others in [[[z for z in side if z != a and z != b] for side in sides]]
            if (large := [side for side in others if len(side) >= depth])
        }
        if not pools:
            return
        first = {
            pair: _likeliest(inquiry, affinity, pair, sides, depth) for pair, sides in pools.items()
        }
        plan: dict[Given, list[Pair]] = defaultdict(list)
        for pair, given in first.items():
            plan[given].append(pair)
        inquiry.sweep(f"{stage} {depth}", plan)

        left = {pair: sides for pair, sides in pools.items() if pair not in inquiry.separated}
        _refuse_endless(inquiry, left, depth, min(survival, len(left) / len(pools)))
        plan = defaultdict(list)
        for pair, sides in left.items():
            for given in {given for side in sides for given in combinations(side, depth)}:
                if given != first[pair]:
                    plan[given].append(pair)
        inquiry.sweep(
            f"{stage} {depth}", dict(sorted(plan.items(), key=lambda s: (-len(s[1]), s[0])))
        )
        survival = sum(pair not in inquiry.separated for pair in left) / len(pools)


def _likeliest(
    inquiry: Inquiry, affinity: np.ndarray, pair: Pair, sides: list[list[int]], depth: int
) -> Given:
    """The set that has come closest so far, filled up with the nodes most tied to both ends."""
    score = affinity[pair[0]] * affinity[pair[1]]
    if pair in inquiry.weakest:
        score[list(inquiry.weakest[pair].given)] += 1
    of = score.tolist().__getitem__
    tops = [sorted(side, key=of, reverse=True)[:depth] for side in sides]
    return tuple(sorted(max(tops, key=lambda top: sum(map(of, top)))))


def _refuse_endless(inquiry: Inquiry, pools: Pools, depth: int, survival: float) -> None:
    """Count the questions ahead, if each further depth keeps the share `survival` of the edges.

    A forecast can be wrong, so a user who has set `max_depth` is held only to the depth at hand.
    """
    # Both ends of a dense pair draw on much the same nodes, so only the larger pool counts.
    sizes = Counter(max(map(len, sides)) for sides in pools.values())
    last = max(sizes, default=0) if inquiry.max_depth is None else depth
    ahead = 0.0
    for later in range(depth, last + 1):
        share = survival ** (later - depth)
        ahead += share * sum(n * comb(round(size * share), later) for size, n in sizes.items())
        if ahead > MAX_QUESTIONS:
            a, b = (inquiry.names[i] for i in max(pools, key=lambda p: max(map(len, pools[p]))))
            raise InputError(
                f"this search would not finish: at depth {depth}, {len(pools):,} pairs are still "
                f"joined, {a!r} and {b!r} with {max(sizes)} columns to condition on, and over "
                f"{MAX_QUESTIONS:,} questions lie ahead. Set max_depth (--max-depth) to "
                f"{max(min(later - 1, depth, 3), 0)} or less, lower alpha, or use fewer columns"
            )
