"""Early looks that questions with different incomplete rows share."""

import numpy as np
import pandas as pd
import pytest

from akci import Oracle, discover, simulate
from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from akci.stats.fit.gaps import complete_rows
from akci.stats.fit.regression import regress
from akci.stats.fit.stack import Stack
from questions import QUESTIONS, shared

# The chance that each of X, Y and Z's first column is missing, from their ranks in [0, 1].
MECHANISMS = {
    "at random": lambda x, y, z: (0.1, 0.1, 0.1),
    "by Z": lambda x, y, z: (0.6 * z, 0.9 * (z > 0.7), 0.05),
    "by X": lambda x, y, z: (0.05, 0.8 * (x > 0.6), 0.3 * x),
    "by itself": lambda x, y, z: (0.9 * (x > 0.7), 0.9 * (y > 0.7), 0.9 * (z > 0.8)),
}
NULLS = {**QUESTIONS, "determined": shared(lambda a, b: np.exp(a / 2) * np.tanh(b), 2, noise=0)}


def gappy_question(question, mechanism, seed, effect=0.0, n=1200):
    """The table, and the positions of Z in it."""
    rng = np.random.default_rng(seed)
    x, y, z = question(rng, n, effect)
    table = pd.DataFrame(dict(enumerate([x, y, *z.reshape(n, -1).T])))
    chances = mechanism(*(table[i].rank(pct=True) for i in range(3)))
    for i, chance in enumerate(chances):
        table[i] = table[i].mask(rng.random(n) < chance)
    return table, range(2, table.shape[1])


def test_a_masked_regression_is_least_squares_on_the_complete_rows():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(2, 800))
    basis = smooth_basis([Column(values, False, 0) for values in z], 800)
    targets = (np.sin(z) + rng.normal(size=(2, 800))).astype(np.float32)
    masks = np.array([rng.random(800) < 0.7, (z[0] < 0.5) | (rng.random(800) < 0.3)])
    stack = Stack([basis] * 2, complete_rows([basis] * 2, masks))
    residuals = regress(stack, stack.padded(targets)).residuals
    for target, mask, found in zip(targets, masks, residuals, strict=True):
        design = basis.functions[:, mask].T.astype(float)
        expected = target[mask] - design @ np.linalg.lstsq(design, target[mask])[0]
        assert found[mask] == pytest.approx(expected, abs=2e-3)
        assert not found[~mask].any()


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("name", NULLS)
def test_screening_leaves_a_true_null_to_its_own_rows(name, mechanism):
    for seed in range(2):
        table, given = gappy_question(NULLS[name], MECHANISMS[mechanism], seed)
        oracle = Oracle(table)
        assert oracle.test_pairs([(0, 1)], given, screen=True) == [oracle.test(0, 1, given)]


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_screening_settles_strong_dependence_with_the_same_rows_and_strength(mechanism):
    table, given = gappy_question(QUESTIONS["linear"], MECHANISMS[mechanism], 0, effect=0.8)
    oracle = Oracle(table)
    (screened,), exact = oracle.test_pairs([(0, 1)], given, screen=True), oracle.test(0, 1, given)
    assert screened.pvalue < 1e-7
    assert screened.n == exact.n == len(table.dropna())
    assert screened.strength == pytest.approx(exact.strength, abs=0.02)


def test_a_search_leaves_no_trace_in_the_answers_of_its_oracle():
    table, _ = simulate(5, 600, rng=0)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    used = Oracle(table)
    discover(table, test=used)
    pairs = [(a, b) for a in range(5) for b in range(a)]
    assert used.test_pairs(pairs, []) == Oracle(table).test_pairs(pairs, [])
