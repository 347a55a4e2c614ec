"""The pooled statistic alone, against its null law."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from akci.stats.fit.residuals import residual_blocks
from akci.stats.fit.stack import Stack
from akci.stats.witnesses.grid import witness_grid
from akci.stats.witnesses.pooled import pooled_statistics, pooled_sums


def pvalues(columns, z):
    """Of each pair. Those of independent columns are pairwise independent."""
    basis = smooth_basis([Column(z, False, 0)], len(z))
    stack = Stack([basis] * len(columns))
    blocks = residual_blocks([Column(1.0 * c, False, 0) for c in columns], stack, quick=False)
    pairs = list(combinations((parts[0] for parts in blocks), 2))
    sums = pooled_sums(pairs, slice(None))
    return stats.chi2.sf(*pooled_statistics(pairs, witness_grid(pairs), sums))


@pytest.mark.parametrize("noise", ["normal", "laplace", "exponential"])
def test_the_level_is_neither_exceeded_nor_wasted(noise):
    rng = np.random.default_rng(1)
    z = rng.normal(size=1000)
    found = pvalues(z + getattr(rng, noise)(size=(60, 1000)), z)
    for alpha in (0.2, 0.05, 0.01):
        least, most = stats.binom.interval(0.999, len(found), alpha)
        assert least <= (found < alpha).sum() <= most


@pytest.mark.parametrize("rate", [0.005, 0.03])
def test_rare_events_give_no_small_pvalues(rate):
    rng = np.random.default_rng(2)
    found = pvalues(rng.random((60, 1500)) < rate, rng.normal(size=1500))
    for alpha in (0.05, 0.01, 0.001):
        assert (found < alpha).sum() <= stats.binom.ppf(0.999, len(found), alpha)
