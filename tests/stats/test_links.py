import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

from akci import ci_test
from akci.stats.basis import smooth_basis
from akci.stats.chances import chances_of
from akci.stats.column import Column
from questions import NEARLY_CERTAIN, holds_its_level, pvalues


def basis_of(z):
    return smooth_basis([Column(column, False, 0) for column in z.T], len(z))


@pytest.mark.parametrize("name", NEARLY_CERTAIN)
def test_holds_its_level_and_finds_dependence_where_z_nearly_fixes_the_values(name):
    assert holds_its_level(NEARLY_CERTAIN[name], 1200, 80)
    assert (pvalues(NEARLY_CERTAIN[name], 1200, 5, effect=1.0) < 0.05).all()


def test_the_law_on_all_levels_allows_for_most_pairs_of_them_never_meeting():
    assert holds_its_level(NEARLY_CERTAIN["classes of one column"], 600, 130)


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
