"""Tiles and chunks change no product, and so no answer."""

import numpy as np
import pytest

from akci import ci_test
from akci.stats import products
from akci.stats.products import combine, gram, inner, remove


@pytest.mark.parametrize("n", [1, 700, 2048, 4097, 10_001, 70_000])
@pytest.mark.parametrize("tiled", [False, True])
def test_products_equal_those_of_float64(monkeypatch, n, tiled):
    monkeypatch.setattr(products, "has_small_kernels", lambda: tiled)
    rng = np.random.default_rng(n)
    for few, many in [(1, 1), (2, 30), (5, 7), (8, 24), (30, 40), (31, 40), (40, 6)]:
        # Slices of longer rows, as a chunk of a long table is.
        a, b = (rng.standard_normal((k, n + 9), np.float32)[:, 4:-5] for k in (few, many))
        weights = rng.standard_normal((few, many), np.float32)
        fitted = weights.astype(float) @ b
        np.testing.assert_allclose(inner(a, b), a.astype(float) @ b.T, atol=1e-4 * n**0.5)
        np.testing.assert_allclose(gram(b), b.astype(float) @ b.T, atol=1e-5 * n)
        np.testing.assert_allclose(combine(weights, b), fitted, atol=1e-4)
        expected = a - fitted
        remove(weights, b, a)
        np.testing.assert_allclose(a, expected, atol=1e-4)


@pytest.mark.parametrize(
    "signal",
    [
        lambda z: z[:, 0] * z[:, 1],
        lambda z: np.sin(6 * z[:, 0]),
        lambda z: np.sin(2 * z.sum(axis=1)),
        lambda z: z[:, 2] * (z[:, 0] > 0.3),
    ],
)
def test_the_size_of_a_chunk_changes_no_pvalue(monkeypatch, signal):
    rng = np.random.default_rng(0)
    z = np.c_[rng.normal(size=(3000, 2)), rng.integers(3, size=3000)]
    x, y = 2 * signal(z) + rng.normal(size=(2, 3000))
    whole = ci_test(x, y, z).pvalue
    monkeypatch.setattr(products, "_CHUNK_ROWS", 700)
    products.chunks.cache_clear()
    try:
        assert len(products.chunks(3000)) == 5
        assert ci_test(x, y, z).pvalue == pytest.approx(whole, rel=0.01)
    finally:
        products.chunks.cache_clear()
