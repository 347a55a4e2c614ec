"""The sequential check of a level, against the binomial bound that it stands for."""

import numpy as np
import pytest
from scipy import stats

from questions import caught_rate, few_rejections, most_rejections


@pytest.mark.parametrize("draws", [6, 80])
def test_it_errs_no_more_often_than_the_bound(draws):
    rng, caught = np.random.default_rng(0), caught_rate(draws)

    def passes(rate):
        found = iter(rng.random(200_000) * 0.05 / rate)
        return sum(few_rejections(found, draws) for _ in range(500))

    assert stats.binom.cdf(most_rejections(draws), draws, caught) == pytest.approx(0.05)
    assert passes(caught) <= most_rejections(500, alpha=0.05)
    assert 500 - passes(0.05) <= most_rejections(500, alpha=0.001)
