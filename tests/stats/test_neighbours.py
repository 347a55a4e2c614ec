"""Nearest neighbours in Z, against a k-d tree and against misfits of a known size."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree

from akci import ci_test
from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from questions import holds_its_level, shared


def prepared(z):
    basis = smooth_basis([Column(values, False, 0) for values in z.T], len(z))
    return basis, basis.layout.neighbours()


def witness_rows(basis, signal, rng):
    rows = (signal + 0.5 * rng.normal(size=(2, len(signal)))).astype(np.float32)
    return rows - rows @ basis.functions.T @ basis.functions


def z_score(terms, witness):
    return terms.sum() * np.sign(witness.sum()) / np.linalg.norm(witness)


@pytest.mark.parametrize(("n", "width", "error"), [(20, 2, 1e-4), (64, 4, 1e-4), (3000, 3, 1.5)])
def test_shows_what_a_k_d_tree_shows(n, width, error):
    rng = np.random.default_rng(n)
    z = rng.normal(size=(n, width))
    basis, neighbours = prepared(z)
    x, y = rows = witness_rows(basis, 2.0 * (z.sum(axis=1) > 0), rng)
    ranks = stats.rankdata([column.raw for column in basis.columns], axis=1).T - 1
    scores = stats.norm.ppf((ranks * 256 // n + 0.5) / 256)
    nearest = KDTree(scores).query(scores, [2, 3, 4])[1]
    crossed = (x * y[nearest].mean(axis=1) + y * x[nearest].mean(axis=1)) / 2
    assert neighbours.bias(rows) == pytest.approx(z_score(crossed, x * y), abs=error)


@pytest.mark.parametrize("width", [2, 3, 5])
@pytest.mark.parametrize("shape", [lambda v: 2.0 * (v > 0.3), lambda v: np.sin(5 * v), abs])
def test_bounds_a_witness_that_is_all_misfit(width, shape):
    rng = np.random.default_rng(width)
    z = rng.normal(size=(4000, width))
    basis, neighbours = prepared(z)
    x, y = rows = witness_rows(basis, 2 * shape(z.sum(axis=1) / width**0.5), rng)
    assert 8 < z_score(x * y, x * y) < neighbours.bias_and_most(rows)[1]


@pytest.mark.parametrize("scale", [np.positive, np.exp])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_a_misfit_across_two_columns_that_nearly_coincide(scale, seed):
    rng = np.random.default_rng(seed)
    common, difference = rng.normal(size=(2, 2000))
    basis, neighbours = prepared(scale(np.c_[common, common + 0.01 * difference]))
    x, y = rows = witness_rows(basis, np.sign(common * difference), rng)
    assert 8 < z_score(x * y, x * y) < neighbours.bias_and_most(rows)[1]


def test_dependence_within_rows_is_no_misfit_even_where_z_repeats():
    biases = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        basis, neighbours = prepared(np.maximum(rng.normal(size=(1000, 2)), 0))
        biases.append(neighbours.bias(witness_rows(basis, rng.normal(size=1000), rng)))
    # The witness itself stands at 20 standard errors, and the fit takes a little from neighbours.
    assert -0.7 < np.mean(biases) < 0.2
    assert np.std(biases) < 0.7


@pytest.mark.parametrize(("width", "frequency"), [(2, 6), (4, 2)])
def test_a_fast_oblique_wave_is_no_dependence(width, frequency):
    question = shared(lambda *z: np.sin(frequency * sum(z)), width)
    assert holds_its_level(question, 2000, 40)


def test_the_closest_pairs_show_a_product_of_three_fast_waves():
    question = shared(lambda *z: 2 * np.sin(5.2 * np.array(z)).prod(axis=0), 3)
    assert holds_its_level(question, 1000, 30)


def test_slopes_that_differ_between_many_categories_are_not_overwhelming():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        level, z = rng.integers(100, size=2000), rng.normal(size=(2000, 3))
        x, y = np.vecdot(rng.normal(size=(100, 3))[level], z) + 0.5 * rng.normal(size=(2, 2000))
        assert ci_test(x, y, np.c_[z, level], categorical=[5]).pvalue > 1e-7


def test_a_wave_too_fast_to_fit_in_full_is_never_overwhelming():
    question = shared(lambda *z: np.sin(4 * sum(z)), 3)
    assert min(ci_test(*question(np.random.default_rng(i), 2000)).pvalue for i in range(20)) > 1e-7
