"""The evidence on each pair of columns, in the compact form that the report's script reads."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

from akci.report.residuals import sample_residuals
from akci.search.evidence import Evidence
from akci.search.result import Discovery

# Past these a page grows too large to mail or to open. 50 columns have 1,225 pairs.
MAX_PAIRS = 30_000
MAX_EXPLAINED_PAIRS = 1_300


def pair_evidence(
    result: Discovery, number: Mapping[Hashable, int], with_residuals: bool
) -> dict[str, Any]:
    """`pairs`, `sets` and `residuals`, with each column called by its `number`.

    A pair is [a, b, index into `sets` or None if untested, p-value], and for the most interesting
    pairs their explanation too. Residuals are keyed by "column|index into sets".
    """
    names = list(result.graph)
    sets: dict[tuple[Hashable, ...], int] = {}
    pairs, regressions = [], set()
    ranked = sorted(result.pairs.items(), key=lambda item: _dullness(item[1]))
    for rank, ((i, j), found) in enumerate(ranked[:MAX_PAIRS]):
        a, b = sorted((names[i], names[j]), key=number.__getitem__)
        tested = not math.isnan(found.pvalue)
        explained = found.adjacent or rank < MAX_EXPLAINED_PAIRS
        if not tested and not explained:
            continue
        given = sets.setdefault(found.given, len(sets)) if tested else None
        pair = [number[a], number[b], given, float(f"{found.pvalue:.3g}") if tested else None]
        pairs.append([*pair, result.explain(a, b)] if explained else pair)
        # Residuals given nothing serve many pairs at once, so there is always room for them.
        if tested and (rank < MAX_EXPLAINED_PAIRS or not found.given):
            regressions |= {(a, found.given), (b, found.given)}
    packed = {}
    if with_residuals and result.table is not None:
        by_set = sorted(regressions, key=lambda each: (sets[each[1]], number[each[0]]))
        packed = sample_residuals(result.table, by_set)
    return {
        "pairs": pairs,
        "sets": [[number[name] for name in given] for given in sets],
        "residuals": {f"{number[x]}|{sets[given]}": text for (x, given), text in packed.items()},
    }


def _dullness(found: Evidence) -> tuple[bool, bool, float]:
    """Edges come first, then pairs that only a third column separates, then the closest calls."""
    return not found.adjacent, not found.given, 1 if math.isnan(found.pvalue) else found.pvalue
