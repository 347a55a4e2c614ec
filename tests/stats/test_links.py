import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

from akci import ci_test
from akci.stats.column import Column
from akci.stats.fit.basis import smooth_basis
from akci.stats.fit.chances import chances_of
from akci.stats.fit.residuals import residual_blocks
from akci.stats.fit.stack import Stack
from akci.stats.witnesses.grid import witness_grid
from questions import NEARLY_CERTAIN, holds_its_level, pvalues


def basis_of(z):
    return smooth_basis([Column(column, False, 0) for column in z.T], len(z))


@pytest.mark.parametrize("name", NEARLY_CERTAIN)
def test_holds_its_level_and_finds_dependence_where_z_nearly_fixes_the_values(name):
    assert holds_its_level(NEARLY_CERTAIN[name], 1200, 80)
    assert (pvalues(NEARLY_CERTAIN[name], 1200, 5, effect=1.0) < 0.05).all()


def test_the_law_on_all_levels_allows_for_most_pairs_of_them_never_meeting():
    assert holds_its_level(NEARLY_CERTAIN["classes of one column"], 600, 130)


def test_levels_that_never_meet_give_no_large_witness():
    for seed in range(40):
        z, a, b = np.random.default_rng(seed).normal(size=(3, 2000))
        classes = [np.digitize(z + 0.45 * e, [-1.3, 0.4, 0.9, 1.0]) for e in (a, b)]
        columns, basis = [Column(c, True, 0) for c in classes], basis_of(z[:, None])
        (x,), (y,) = residual_blocks(columns, Stack([basis] * 2), quick=False)
        assert witness_grid([(x, y)]).strongest()[1] < 4.5


def test_terms_that_the_basis_nearly_holds_add_no_shared_error():
    def question(rng, n, _):
        z = (rng.random(n) < 0.4) * rng.lognormal(size=n)
        return *((z > 0) * (1 + z) ** 2 * np.exp(e / 2) for e in rng.normal(size=(2, n))), z

    assert pvalues(question, 2000, 30).min() > 1e-4


def test_two_flags_that_one_rule_fixes_are_independent():
    for seed in range(5):
        z = np.random.default_rng(seed).normal(size=(800, 3))
        flag = (z[:, 0] > 0) & (z[:, 1] > 0.3)
        assert ci_test(flag, 2.0 * flag + 1, z).pvalue > 0.05


@pytest.mark.parametrize("grade", [lambda s: s > 0, lambda s: np.round(s).clip(-2, 2)])
def test_a_flag_or_a_grade_that_a_sum_fixes_is_independent_of_its_own_effect(grade):
    for seed in range(3):
        *z, noise = np.random.default_rng(seed).normal(size=(4, 1000))
        x = grade(z[0] + z[1])
        assert ci_test(x, x + 0.3 * noise, np.transpose(z)).pvalue > 0.05


def test_the_logit_finds_the_chances_that_the_outcomes_were_drawn_with():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(20_000, 3))
    appeal = z @ rng.normal(0, 3, (3, 4))
    shown = np.eye(4, dtype=np.float32)[:, (appeal + rng.gumbel(size=appeal.shape)).argmax(axis=1)]
    basis = basis_of(z)
    ratios = (chances_of(shown, basis) / softmax(appeal, axis=1).T)[shown > 0]
    # Wilks: a model that holds the truth beats it, but only by what its freedom allows.
    assert 0 < 2 * np.log(ratios).sum() < stats.chi2.ppf(0.999, 3 * len(basis.functions))
    assert chances_of(rng.permutation(shown, axis=1), basis) is None


@pytest.mark.parametrize("n", [300, 8000, 50_000])
def test_an_outcome_that_a_plane_fixes_is_certain(n):
    for seed in range(4):
        z = np.random.default_rng(seed).normal(size=(n, 2))
        beyond = z @ [1, 0.3 * seed] > 1.2
        shown = np.array([~beyond, beyond], np.float32)
        assert_allclose(chances_of(shown, basis_of(z)), shown)


def test_the_names_of_well_predicted_classes_do_not_matter():
    x, y, z = NEARLY_CERTAIN["classes of a sum"](np.random.default_rng(0), 800)
    renamed = np.char.translate(x, str.maketrans("abcdef", "zyxwvu"))
    assert ci_test(y, renamed, z[:, ::-1]).pvalue == pytest.approx(
        ci_test(x, y, z).pvalue, rel=0.01
    )
