import numpy as np
import pytest
from scipy import stats

from akci import Oracle, ci_test
from akci.cache import Cache
from akci.pairing import paired
from akci.samples import Sample
from akci.stats import default
from akci.stats.column import Column
from akci.stats.fit.features import GUIDED, LINE, ODD
from akci.stats.witnesses.grid import witness_grid
from akci.tables.table import as_table
from questions import (
    COARSE,
    QUESTIONS,
    holds_its_level,
    most_rejections,
    pvalues,
    shared,
)
from reference import default_test


@pytest.mark.parametrize("width", [0, 1, 2, 3])
@pytest.mark.parametrize("distort", [np.positive, np.exp])
def test_equals_the_plain_reference(monkeypatch, width, distort):
    # The reference never grows its basis.
    monkeypatch.setattr(default, "WORTH_CHECKING", 0)
    rng = np.random.default_rng(width)
    z, (a, b) = rng.normal(size=(2000, width)), rng.normal(size=(2, 2000))
    mean = z.sum(axis=1)
    x = distort(mean + a)
    y = np.tanh(mean) / 2 + (b + 0.04 * a) * np.exp(0.2 * z[:, :1].sum(axis=1))
    expected = default_test.pvalue(np.c_[x, y, z])
    assert ci_test(x, y, z).pvalue == pytest.approx(expected, rel=2e-3)


def test_only_normal_samples_look_normal():
    rng = np.random.default_rng(3)

    def passed(draw):
        return sum(Column(draw(size=1000), False, 0).looks_normal for _ in range(200))

    assert 200 - passed(rng.normal) <= most_rejections(200, alpha=0.01)
    for draw in (rng.uniform, rng.laplace, rng.gumbel, rng.exponential):
        assert passed(draw) == 0


@pytest.mark.parametrize("name", QUESTIONS)
def test_holds_its_level(name):
    assert holds_its_level(QUESTIONS[name], 600, 80)


def asked_of_one_group(rng, n, effect):
    group, u = rng.integers(3, size=n), rng.normal(size=n)
    answers = 1 + (u + rng.normal(size=(2, n)) > 0) + (rng.random((2, n)) < 0.3)
    return *(answers * (group == 0)), np.c_[group, u]


@pytest.mark.parametrize("question", [QUESTIONS["rare events"], asked_of_one_group])
def test_a_stratum_in_which_both_columns_are_constant_shows_no_dependence(question):
    assert holds_its_level(question, 300, 400, alpha=0.001)


@pytest.mark.parametrize("name", COARSE)
def test_holds_its_level_and_finds_dependence_on_coarse_columns(name):
    assert holds_its_level(COARSE[name], 1500, 80)
    assert (pvalues(COARSE[name], 1500, 10, effect=0.5) < 0.05).all()


@pytest.mark.parametrize("name", QUESTIONS)
def test_finds_dependence(name):
    found = (pvalues(QUESTIONS[name], 600, 12, effect=0.25) < 0.05).sum()
    assert found >= stats.binom.ppf(0.001, 12, 0.9)


@pytest.mark.parametrize("n", [25, 400])
def test_null_pvalues_are_never_too_small(n):
    rng = np.random.default_rng(0)
    pairs = [(i, i + 1) for i in range(1, 2001, 2)]
    answers = Oracle(rng.normal(size=(n, 2001))).test_pairs(pairs, [0])
    found = np.array([answer.pvalue for answer in answers])
    for alpha in (0.001, 0.01, 0.05, 0.5):
        assert (found <= alpha).sum() <= most_rejections(len(found), alpha)
    if n > 100:
        assert stats.kstest(found, "uniform").statistic < 0.08


def test_subsamples_of_a_long_table_keep_the_level():
    assert holds_its_level(QUESTIONS["jump"], 6000, 25)


def test_a_subsample_reports_all_rows_and_the_same_strength():
    rng = np.random.default_rng(0)
    short, long = (ci_test(*QUESTIONS["linear"](rng, n, 0.75)) for n in (2000, 50_000))
    assert long.n == 50_000
    assert long.pvalue < 1e-20
    assert [short.strength, long.strength] == pytest.approx([0.6, 0.6], abs=0.05)


@pytest.mark.parametrize("signal", [np.add, lambda a, b: np.exp(a / 2) * np.tanh(b)])
def test_variables_that_z_determines_are_independent(signal):
    assert holds_its_level(shared(signal, 2, noise=0), 600, 20)


@pytest.mark.parametrize("width", [2, 3])
def test_finds_dependence_that_shows_only_jointly_with_z(width):
    rng = np.random.default_rng(0)
    z, x = rng.normal(size=(3000, width)), rng.choice([-1.0, 1.0], 3000)
    y = x * np.sign(z.prod(axis=1)) + rng.normal(size=3000)
    assert ci_test(x, y, z).pvalue < 1e-6


def test_finds_dependence_on_two_columns_that_neither_has_alone():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(500, 2))
    y = (x[:, 0] ^ x[:, 1]) + rng.normal(size=500)
    assert ci_test(x, y).pvalue < 1e-6


def test_several_columns_hold_the_level():
    def question(rng, n, effect):
        z = rng.normal(size=(n, 1))
        return z + rng.normal(size=(n, 2)), z**2 + rng.normal(size=(n, 2)), z

    assert holds_its_level(question, 300, 60)


def test_one_wild_row_hides_no_dependence():
    x, y, z = QUESTIONS["linear"](np.random.default_rng(0), 500, 0.4)
    x[0] = y[0] = z[0] = 1e12
    assert ci_test(x, y, z).pvalue < 1e-6


def test_nearly_constant_columns_are_not_joined():
    rng = np.random.default_rng(0)
    table = rng.random((2000, 400)) < rng.choice([0.001, 0.005, 0.02], 400)
    answers = Oracle(table).test_pairs([(i, i + 1) for i in range(0, 400, 2)], [])
    assert sum(answer.pvalue < 0.05 for answer in answers) <= most_rejections(200)


@pytest.mark.parametrize("seed", range(60))
def test_any_odd_table_gives_a_probability(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([40, 70, 300]))
    base = rng.normal(size=n)
    columns = [
        base,
        -3 * base,
        base**2,
        base > 0,
        np.round(base),
        np.exp(20 * base),
        np.maximum(base, 1),
        np.arange(n),
        np.arange(n) == 3,
        np.ones(n),
        1e-200 * rng.normal(size=n),
        1e200 * rng.standard_cauchy(n),
        base + 1e-7 * rng.normal(size=n),
        rng.poisson(3, n),
    ]
    chosen = rng.permutation(len(columns))[: rng.integers(2, 7)]
    table = np.column_stack([columns[i] for i in chosen])
    result = Oracle(table).test(0, 1, range(2, len(chosen)))
    assert 0 <= result.pvalue <= 1
    assert 0 <= result.strength <= 1
    assert result.statistic >= 0


def guided_scores(table, pairs, given):
    """The signed z-scores of the guided and of the plain witness of each pair."""
    sample = Sample(as_table(table), (), Cache(0, 0), seed=0)
    asked = paired([(sample, ((x,), (y,), given)) for x, y in pairs], len(table), quick=False)
    grid = witness_grid([one.pairs[0] for one in asked])
    return [grid.totals[:, i, ODD] / np.sqrt(grid.squares[:, i, ODD]) for i in (GUIDED, LINE)]


def test_the_guided_witness_follows_the_shape_that_shows_through_z():
    for seed in range(5):
        x, a, b = np.random.default_rng(seed).normal(size=(3, 2000))
        wave = np.cos(1.5 * x)
        z = wave + a
        guided, plain = guided_scores(np.c_[x, z + 0.3 * wave + b, z], [(0, 1)], (2,))
        # An observer who knew the wave would expect a z-score of about 7.
        assert guided > 4 > abs(plain)


def test_irrelevant_columns_do_not_lean_the_guided_witness():
    """On few rows the regressions leave terms out, and those must not choose the feature."""
    pairs = [(i, i + 1) for i in range(8, 808, 2)]
    table = np.random.default_rng(0).normal(size=(300, 808))
    guided, _ = guided_scores(table, pairs, tuple(range(8)))
    assert stats.binomtest(int(np.sum(guided > 0)), len(pairs)).pvalue > 0.001


def test_codes_for_missing_values_in_z_leave_a_linear_signal_no_misfit():
    rng = np.random.default_rng(0)
    z, missing = rng.normal(size=(1000, 4)), rng.random((1000, 4)) < 0.06
    signal, noise = np.where(missing, 0, z).sum(axis=1), 0.02 * rng.normal(size=1000)
    left = Oracle(np.c_[signal + noise, np.where(missing, -999, z)]).residuals(0, [1, 2, 3, 4])
    assert np.corrcoef(left, noise)[0, 1] > 0.9


def test_what_all_the_rare_levels_of_a_category_share_is_found():
    rng = np.random.default_rng(0)
    level = np.where(rng.random(400) < 0.15, rng.integers(3, 90, 400), rng.integers(3, size=400))
    rare = np.bincount(level)[level] < 3
    assert ci_test(level, 1.5 * rare + rng.normal(size=400), categorical="x").pvalue < 1e-4
