"""The early stop in the checks of a level."""

import numpy as np
import pytest

from questions import few_rejections, most_rejections


@pytest.mark.parametrize(("draws", "rate"), [(40, 0.3), (80, 0.22)])
def test_stopping_early_lets_hardly_more_faults_pass(draws, rate):
    found = np.random.default_rng(0).random((500, draws)) * (0.05 / rate)
    in_full = (found < 0.05).sum(axis=1) <= most_rejections(draws)
    early = np.array([few_rejections(run, draws) for run in found])
    assert early[in_full].all()
    assert (early & ~in_full).sum() <= most_rejections(len(found), alpha=0.005)
