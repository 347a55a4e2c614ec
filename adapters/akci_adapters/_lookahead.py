"""The questions that causal-learn's PC will ask next, so that one call can answer them all."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

Pair = tuple[int, int]
Given = tuple[int, ...]

_LIKELY_ALPHA = 0.05


class Lookahead:
    """Follows a search from its questions. A wrong guess costs time, and changes no p-value."""

    def __init__(self, n_columns: int, sets_at_once: int) -> None:
        self._n_columns, self._sets_at_once = n_columns, sets_at_once
        self._depth = 0
        # For each pair that was asked about at this depth, whether it is still joined.
        self._joined: dict[Pair, bool] = {}
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        self._sets: Iterator[Given] = iter(())

    def __getstate__(self) -> dict[str, object]:
        # A search's result holds its test, and a generator cannot be pickled.
        return vars(self) | {"_sets": iter(())}

    def record(self, pair: Pair, given: Given, pvalue: float) -> None:
        self._reach(len(given))
        if len(given) == self._depth:
            pair = min(pair), max(pair)
            self._joined[pair] = self._joined.get(pair, True) and pvalue <= _LIKELY_ALPHA

    def after(self, pair: Pair, given: Given) -> list[tuple[Pair, Given]]:
        """The questions that are likely to come with this one."""
        self._reach(len(given))
        if len(given) != self._depth:
            return []
        if not given:
            # No more than were asked so far, as the caller may be no search at all.
            a, b = pair
            others = range(b, min(b + len(self._joined), self._n_columns))
            return [((a, other), ()) for other in others if 0 <= a < b]
        return [
            ((a, b), chosen)
            for chosen in dict.fromkeys([given, *islice(self._sets, self._sets_at_once - 1)])
            for a in set.intersection(*(self._neighbours[z] for z in chosen))
            for b in self._neighbours[a]
            if b not in chosen
        ]

    def _reach(self, depth: int) -> None:
        """PC-stable removes edges only between depths."""
        if depth <= self._depth:
            return
        self._neighbours = defaultdict(set)
        for (a, b), joined in self._joined.items():
            if joined:
                self._neighbours[a].add(b)
                self._neighbours[b].add(a)
        # Only a search goes one depth further at a time.
        pools = [sorted(p) for _, p in sorted(self._neighbours.items()) if depth == self._depth + 1]
        self._sets = (s for pool in pools if len(pool) > depth for s in combinations(pool, depth))
        self._depth, self._joined = depth, {}
