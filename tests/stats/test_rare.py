import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from akci import ci_test
from questions import holds_its_level, shops_and_months


@pytest.mark.parametrize(("events", "joint"), [(5, 2), (20, 3), (20, 6), (60, 9)])
def test_a_few_joint_events_come_close_to_fishers_exact_test(events, joint):
    rows = np.arange(2000)
    x, y = rows < events, (rows < joint) | (rows >= 2000 - events + joint)
    exact = stats.hypergeom.sf(joint - 1, 2000, events, events)
    # The witness has a share of the level, and the law allows for more of its spread.
    assert exact < ci_test(x, y).pvalue < 10 * exact**0.85


def test_five_rows_far_from_the_others_are_enough():
    rng = np.random.default_rng(0)
    exposed, z = np.arange(2000) < 5, rng.normal(size=2000)
    assert ci_test(exposed, z + 5 * exposed + rng.normal(size=2000), z).pvalue < 1e-4


@pytest.mark.parametrize("rate", [0.01, 0.04])
def test_rare_events_with_no_z_hold_a_low_level(rate):
    assert holds_its_level(lambda rng, n, _: rng.random((2, n)) < rate, 400, 400, alpha=0.01)


def test_events_that_crowd_into_a_few_combinations_hold_the_level():
    def question(rng, n, _):
        x, y, z = shops_and_months(1, slope=1)(rng, n)
        return x > 3, y > 3, z

    assert holds_its_level(question, 2000, 100)


def test_events_that_cluster_where_the_other_variable_is_noisy_hold_the_level():
    def question(rng, n, _):
        z = rng.normal(size=(n, 2))
        risk = z.sum(axis=1)
        return rng.random(n) < expit(2 * risk - 7), np.exp(risk / 2) * rng.normal(size=n), z

    assert holds_its_level(question, 1000, 120)
