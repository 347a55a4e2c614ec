from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, optimize, stats
from scipy.spatial.distance import pdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge

from akci.errors import InputError, TooFewRowsError
from akci.stats.paper import (
    PaperSettings,
    embedding_distance,
    oracle_statistic,
    paper_test,
    regression,
)


def fork(n, seed, *, link=0.0, z_columns=2):
    """X and Y follow the first column of Z, and their noises have the correlation `link`."""
    rng = np.random.default_rng(seed)
    z, (a, b) = rng.normal(size=(n, z_columns)), rng.normal(size=(2, n, 1))
    return z[:, :1] + a, z[:, :1] + link * a + np.sqrt(1 - link**2) * b, z


def fork_mean(location, bandwidths, z):
    variance = 1 + bandwidths[0] ** 2
    return bandwidths[0] / np.sqrt(variance) * np.exp(-((z[:, 0] - location) ** 2) / variance / 2)


def run(x, y, z, seed=0, **settings):
    return paper_test(x, y, z, PaperSettings(**settings), np.random.default_rng(seed))


def assert_level(pvalues, alpha=0.1):
    rejected = np.sum(np.array(pvalues) < alpha)
    assert stats.binomtest(rejected, len(pvalues), alpha).pvalue > 0.001


def test_the_likelihood_and_its_gradient_match_scikit_learn():
    x, _, z = fork(40, 0, z_columns=3)
    target, log_settings = x[:, 0], np.array([0.3, -0.2, 1.0, -1.0])
    value, gradient = regression.negative_log_likelihood(log_settings, target, z)
    kernel = ConstantKernel() * (RBF(np.ones(3)) + WhiteKernel())
    peer = GaussianProcessRegressor(kernel, optimizer=None).fit(z, target)
    best = optimize.minimize_scalar(lambda s: -peer.log_marginal_likelihood(np.r_[s, log_settings]))
    peer_gradient = peer.log_marginal_likelihood(np.r_[best.x, log_settings], True)[1]
    assert value + np.log(2 * np.pi * np.e) / 2 == pytest.approx(best.fun / 40)
    assert gradient == pytest.approx(-peer_gradient[1:] / 40, abs=1e-6)


@pytest.mark.parametrize("rank", [20, 60])
def test_residuals_match_scikit_learns_kernel_ridge(rank, monkeypatch):
    scales = np.array([0.7, 2.0])
    monkeypatch.setattr(regression, "_tune", lambda *_: (scales, 0.1))
    monkeypatch.setattr(regression, "_BLOCK_ENTRIES", 300)
    x, _, z = fork(60, 1)
    found = regression.ridge_residuals(x, z, rank, np.random.default_rng(0))
    rows = np.random.default_rng(0).permutation(60)[:rank]
    x, z = x - x.mean(), stats.zscore(z) / scales
    peer = KernelRidge(0.1, kernel="rbf", gamma=0.5).fit(z[rows], x[rows, 0])
    np.testing.assert_allclose(found[:, 0], x[:, 0] - peer.predict(z), atol=1e-9)


def test_tuning_finds_the_one_column_that_matters():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(400, 6)), 0.1 * rng.normal(size=400)
    target = np.sin(2 * z[:, 3]) + noise
    residuals = regression.ridge_residuals(target[:, None], z, 400, rng)
    assert np.std(residuals[:, 0] - noise) < 0.03


def test_an_effect_too_weak_for_the_tuning_rows_is_still_regressed_out():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(800, 10))
    effect = z.mean(axis=1, keepdims=True) / 2
    residuals = regression.ridge_residuals(effect + rng.normal(size=(800, 8)), z, 800, rng)
    assert np.mean(residuals * effect) < 0.65 * np.mean(effect**2)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_oracle_statistic_follows_the_papers_formulas(p):
    x, y, z = fork(80, 2, link=0.4, z_columns=1)
    result = oracle_statistic(x, y, z, fork_mean, fork_mean, n_locations=3, p=p)
    u = np.empty((80, 3))
    wx, wy, wz = (np.median(pdist(v)) for v in (x, y, z))
    for j, (tx, ty, tz) in enumerate(result.locations):
        joint = np.exp(-(((x - tx) / wx) ** 2 + ((z - tz) / wz) ** 2) / 2)[:, 0]
        joint_mean = np.exp(-(((z[:, 0] - tz) / wz) ** 2) / 2) * fork_mean(tx, [wx], z)
        single = np.exp(-(((y[:, 0] - ty) / wy) ** 2) / 2)
        u[:, j] = (joint - joint_mean) * (single - fork_mean(ty, [wy], z))
    whitened = np.linalg.solve(linalg.sqrtm(u.T @ u / 80 + 1e-10 * np.eye(3)), u.mean(axis=0))
    assert result.witness == pytest.approx(u.mean(axis=0))
    assert result.unnormalised == pytest.approx(np.sum(np.abs(u.mean(axis=0)) ** p))
    assert result.statistic == pytest.approx(80 ** (p / 2) * np.sum(np.abs(whitened) ** p))


@pytest.mark.parametrize("p", [1, 2, 4])
def test_the_oracle_statistic_holds_its_level(p):
    results = [
        oracle_statistic(*fork(150, seed), fork_mean, fork_mean, p=p, rng=seed + 1000)
        for seed in range(250)
    ]
    assert_level([result.pvalue for result in results])


def test_regressions_come_close_to_the_oracle():
    x, y, z = fork(500, 3, link=0.6)
    known, estimated = oracle_statistic(x, y, z, fork_mean, fork_mean), run(x, y, z)
    np.testing.assert_array_equal(estimated.locations, known.locations)
    assert np.linalg.norm(estimated.witness - known.witness) < 0.15 * np.linalg.norm(known.witness)
    assert estimated.pvalue < 1e-8


def test_the_test_holds_its_level():
    assert_level([run(*fork(80, seed), seed + 1000, n_locations=2).pvalue for seed in range(120)])


def test_without_z_it_tests_plain_independence():
    nothing = np.empty((200, 0))
    samples = np.random.default_rng(0).normal(size=(200, 2, 200, 1))
    assert_level([run(x, y, nothing, seed).pvalue for seed, (x, y) in enumerate(samples)])
    x, noise = samples[0]
    assert run(x, x**2 + noise, nothing).pvalue < 1e-4


def test_units_and_offsets_move_only_the_locations():
    x, y, z = fork(100, 4, link=0.2)
    scale, offset = np.array([1e200, 1e-200, 3, 1e-3]), np.array([0, 0, 1e4, -5])
    plain = run(x, y, z)
    moved = run(*np.hsplit(np.hstack([x, y, z]) * scale + offset, [1, 2]))
    assert moved.pvalue == pytest.approx(plain.pvalue, rel=1e-5)
    np.testing.assert_allclose((moved.locations - offset) / scale, plain.locations, atol=1e-8)


def test_a_seed_fixes_the_answer_and_a_large_rank_means_every_row():
    sample = fork(60, 5)
    assert run(*sample) == run(*sample, rank=10**6)
    assert run(*sample) != run(*sample, seed=1)
    assert run(*sample) != run(*sample, rank=30)


def test_awkward_columns_give_a_number():
    x, y, z = fork(60, 6)
    spike, one_hot = 1.0 * (np.arange(60) == 0)[:, None], np.eye(3)[np.arange(60) % 3]
    assert run(np.full_like(x, 0.1), y, z[:, :0]).pvalue == pytest.approx(1)
    for sample in [(spike, y, one_hot), (x + 1e9 * spike, one_hot, z), (z, y, z), (x, y, 0 * z)]:
        assert 0 <= run(*sample).pvalue <= 1


def test_a_long_table_is_refused_unless_rank_is_set():
    x, y, z = fork(30_000, 7, link=0.1)
    with pytest.raises(InputError, match="set rank"):
        run(x, y, z)
    assert run(x, y, z, rank=100, n_locations=2).n == 30_000
    assert run(x, y, z[:, :0]).pvalue < 1e-8


def test_more_locations_than_rows_are_refused():
    with pytest.raises(TooFewRowsError, match="n_locations"):
        run(*fork(20, 0), n_locations=20)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n_locations", [0, 2.5, True, 10**6]),
        ("p", [0.5, np.nan, np.inf, "2"]),
        ("rank", [0, -5, 0.5]),
        ("delta", [0, -1, np.nan, None]),
    ],
)
def test_a_bad_setting_is_named(name, values):
    for value in values:
        with pytest.raises(InputError, match=f"^{name} must"):
            replace(PaperSettings(), **{name: value})


def test_bad_input_to_the_oracle_statistic_is_named():
    x, y, z = fork(30, 0)
    with pytest.raises(InputError, match="equally long"):
        oracle_statistic(x[1:], y, z, fork_mean, fork_mean)
    with pytest.raises(InputError, match="y_mean must return one number a row"):
        oracle_statistic(x, y, z, fork_mean, lambda location, bandwidths, z: z)


@pytest.mark.parametrize("p", [1, 2, 100])
def test_the_distance_between_gaussians_matches_its_closed_form(p):
    first, second = np.random.default_rng(0).normal([[0], [1]], size=(2, 50_000))
    locations = np.array([-1.0, 0.2, 2.0])
    gaps = [np.diff(fork_mean(t, [0.8], np.array([[0], [1]]))) for t in locations]
    found = embedding_distance(first, second, p=p, locations=locations, bandwidth=0.8)
    assert found == pytest.approx(np.mean(np.abs(gaps) ** p) ** (1 / p), abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_the_distance_is_a_metric_that_ignores_units(seed):
    rng = np.random.default_rng(seed)
    a, b, c = (rng.normal(size=(n, 2)) + rng.normal() for n in (400, 300, 20))
    assert embedding_distance(a, a) == 0
    assert embedding_distance(a, b) == embedding_distance(b, a) > 0
    scaled = embedding_distance(a * [9, 0.1] + 4, b * [9, 0.1] + 4)
    assert scaled == pytest.approx(embedding_distance(a, b))
    fixed = {"locations": rng.normal(size=(4, 2)), "bandwidth": [1, 2], "p": 1.5}
    sides = sorted(embedding_distance(*pair, **fixed) for pair in [(a, b), (b, c), (a, c)])
    assert sides[2] <= sides[0] + sides[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"second": np.ones((5, 3))}, "second has 3 columns"),
        ({"second": [[1, np.nan]]}, "second has missing"),
        ({"first": []}, "first must have the shape"),
        ({"first": ["a"]}, "first must be an array of numbers"),
        ({"locations": [1, 2]}, "locations has 1 column"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"bandwidth": [1, 2, 3]}, "bandwidth"),
    ],
)
def test_bad_input_to_the_distance_is_named(change, message):
    with pytest.raises(InputError, match=message):
        embedding_distance(**{"first": np.eye(2), "second": np.eye(2)} | change)
