import numpy as np
import pytest

from akci.stats.sorting import order_by, order_by_integers


@pytest.mark.parametrize("n", [1, 2, 255, 256, 257, 5000])
def test_floats_are_ordered_as_by_a_stable_sort(n):
    rng = np.random.default_rng(n)
    values = rng.choice(rng.standard_cauchy(n) * 10.0 ** rng.integers(-25, 25, n), n)
    values = values.astype(np.float32)
    assert np.array_equal(order_by(values), np.argsort(values, kind="stable"))


@pytest.mark.parametrize("bits", [8, 16, 24, 32, 48, 56])
def test_integers_are_ordered_by_all_the_bits_that_fit(bits):
    keys = np.random.default_rng(bits).integers(2**bits, size=3000)
    kept = keys >> max(bits + 12 - 63, 0)
    assert np.array_equal(order_by_integers(keys, bits), np.argsort(kept, kind="stable"))
