"""The published test on a table's columns, whatever their order, type or labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from akci.stats.column import Column
from akci.stats.paper.settings import PaperSettings
from akci.stats.paper.statistic import PaperResult, paper_test

# A column, with the values from which it was prepared.
Variable = Sequence[tuple[Column, np.ndarray]]


def paper_test_on_columns(
    variables: Sequence[Variable], settings: PaperSettings, seed: int
) -> PaperResult:
    """Test X ⟂ Y | Z. The result's locations follow the columns in the order given.

    The paper treats X and Y differently and draws locations column by column, so the two sides and
    their columns are first put in an order that depends on their content alone.
    """
    x, y, z = ([_encoded(*entry) for entry in variable] for variable in variables)
    width = sum(block.shape[1] for _, block in x + y + z)
    places = iter(range(width))
    sides = [
        sorted(
            ((key, [next(places) for _ in block.T], block) for key, block in side),
            key=lambda c: c[0],
        )
        for side in (x, y, z)
    ]
    sides[:2] = sorted(sides[:2], key=lambda side: [key for key, _, _ in side])
    n = len(x[0][1])
    arrays = [np.hstack([np.empty((n, 0)), *(block for _, _, block in side)]) for side in sides]
    result = paper_test(arrays[0], arrays[1], arrays[2], settings, np.random.default_rng(seed))

    order = [place for side in sides for _, own, _ in side for place in own]
    locations = result.locations[:, np.argsort(order)]
    locations.flags.writeable = False
    result = replace(result, locations=locations)
    if all(np.ptp(array, axis=0).any() for array in arrays[:2]):
        return result
    return replace(result, statistic=0.0, pvalue=1.0, strength=0.0)


def _encoded(column: Column, values: np.ndarray) -> tuple[tuple[int, float], np.ndarray]:
    """A sort key, and the values as (rows, k): one indicator a level for a category."""
    if column.categorical:
        return column.sort_key, np.eye(column.n_levels)[column.levels]
    return column.sort_key, (column.levels if column.n_levels == 2 else values)[:, None] * 1.0
