import numpy as np
import pandas as pd
import pytest

from akci.oracle import ci_test

pytest.importorskip("tigramite")

from tigramite.data_processing import DataFrame  # noqa: E402
from tigramite.pcmci import PCMCI  # noqa: E402

from akci_adapters.tigramite import AKCI  # noqa: E402


def links(graph):
    return {(int(i), int(j), int(lag)) for i, j, lag in np.argwhere(graph == "-->")}


def test_pcmci_finds_lagged_nonlinear_links():
    series = np.random.default_rng(0).normal(size=(800, 3))
    for t in range(2, len(series)):
        series[t, 0] += 0.6 * series[t - 1, 0]
        series[t, 1] += 0.4 * series[t - 1, 1] + np.abs(series[t - 1, 0])
        series[t, 2] += 1.5 * np.cos(series[t - 2, 1])
    found = PCMCI(DataFrame(series), AKCI()).run_pcmci(tau_max=2, alpha_level=0.001)
    assert links(found["graph"]) == {(0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 2, 2)}


def test_pc_finds_a_collider_in_independent_rows():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 600))
    table = np.column_stack([a, b, np.abs(a) + np.abs(b) + 0.5 * noise])
    found = PCMCI(DataFrame(table), AKCI()).run_pcalg_non_timeseries_data(pc_alpha=0.01)
    assert links(found["graph"]) == {(0, 2, 0), (1, 2, 0)}


@pytest.mark.parametrize("options", [{}, {"rng": 3, "variant": "paper", "n_locations": 2}])
def test_an_answer_is_ci_tests_answer(options):
    x, y, z = np.random.default_rng(1).normal(size=(3, 100, 2))
    expected = ci_test(x, y + 0.2 * x, z, **options)
    found = AKCI(**options).run_test_raw(x, y + 0.2 * x, z)
    assert found == pytest.approx((expected.strength, expected.pvalue))


def test_discrete_variables_are_categories_and_missing_rows_are_left_out():
    rng = np.random.default_rng(2)
    table = np.column_stack([rng.normal(size=(300, 2)), rng.integers(6, size=300)])
    table[:10, 0] = 999
    discrete = np.tile([0, 0, 1], (300, 1))
    test = AKCI()
    test.set_dataframe(DataFrame(table, data_type=discrete, missing_flag=999))
    x, y, z = table[10:].T
    expected = ci_test(x, y, pd.Series(z, dtype="category")).pvalue
    assert test.run_test([(0, 0)], [(1, 0)], [(2, 0)])[1] == pytest.approx(expected)
    assert expected != pytest.approx(ci_test(x, y, z).pvalue)


@pytest.mark.parametrize("keyword", ["rgn", "significance"])
def test_an_unknown_keyword_is_refused(keyword):
    with pytest.raises(TypeError, match=keyword):
        AKCI(**{keyword: 1})


def test_choosing_pc_alpha_is_refused_with_advice():
    series = DataFrame(np.random.default_rng(0).normal(size=(100, 2)))
    with pytest.raises(ValueError, match="pass one number"):
        PCMCI(series, AKCI()).run_pcmci(tau_max=1, pc_alpha=None)
