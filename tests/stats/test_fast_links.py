import numpy as np
import pandas as pd
import pytest

from akci import ci_test, discover
from akci.stats import default
from questions import holds_its_level, pvalues


def following(shape):
    def draw(rng, n, effect):
        x, z, noise = rng.normal(size=(3, n))
        return x + z, shape(x + z) + z + 0.5 * noise, z

    return draw


@pytest.mark.parametrize(
    "shape", [lambda x: np.sin(6 * x), lambda x: np.cos(40 * x), lambda x: 3 * (2 * x % 1)]
)
def test_a_variable_that_follows_a_fast_wave_of_another_depends_on_it(shape):
    assert (pvalues(following(shape), 500, 5) < 1e-6).all()


def test_the_answer_does_not_depend_on_sides_or_units():
    x, y, z = following(lambda x: 0.5 * np.sin(9 * x))(np.random.default_rng(0), 500, 0)
    first, second = ci_test(x, y, z), ci_test(-y, 7 - 100 * x, z)
    assert first.pvalue < 1e-6
    assert np.log(second.pvalue) == pytest.approx(np.log(first.pvalue), rel=0.01)
    assert first.strength > 0.4


def through_z(rng, n, effect):
    x, a, b = rng.normal(size=(3, n))
    z = np.sin(8 * x) + 0.3 * a
    return x, 2 * (z > 0.2) + 0.5 * b, z


def nearly_z(rng, n, effect):
    z, a, b = rng.normal(size=(3, n))
    return z + 0.002 * a, np.sin(200 * z) + 0.5 * b, z


@pytest.mark.parametrize("question", [through_z, nearly_z])
def test_a_wave_that_z_explains_is_no_dependence(question):
    assert holds_its_level(question, 300, 60)


@pytest.mark.parametrize("rows_a_day", [1, 3])
def test_a_search_finds_that_the_date_drives_what_follows_the_week(rows_a_day):
    day = np.arange(1500).repeat(rows_a_day)
    visits, calls = 2 * (day % 7 > 4) + np.random.default_rng(0).normal(size=(2, len(day)))
    table = pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "visits": visits, "calls": calls})
    table.attrs["keep"] = ["date"]
    graph = discover(table, alpha=0.01).graph.to_undirected()
    assert {*map(frozenset, graph.edges)} == {frozenset(["date", y]) for y in ("visits", "calls")}


@pytest.mark.parametrize(
    ("signal", "width"),
    [
        (lambda z: 0.7 * np.sin(8 * z).sum(axis=1), 4),
        (lambda z: 2.8 * np.sin(5 * z).prod(axis=1), 3),
    ],
)
def test_a_misfit_that_was_fitted_or_written_off_does_not_return_as_a_wave(
    signal, width, monkeypatch
):
    def coarse(rng, n, effect):
        z = rng.normal(size=(n, width))
        x, y = signal(z) + 0.25 * rng.normal(size=(2, n))
        return x > 0, np.round(y), z

    with_links = pvalues(coarse, 2000, 5)
    monkeypatch.setattr(default, "fast_links", lambda *_: ())
    assert (with_links > pvalues(coarse, 2000, 5) / 10).all()


def test_a_wave_is_found_beside_a_jump_that_the_basis_has_to_grow_for():
    def question(rng, n, effect):
        x, noise, *z = rng.normal(size=(4, n))
        jump = 2 * (z[0] > 0.3)
        return x + jump, np.sin(9 * (x + jump)) + jump + 0.5 * noise, np.transpose(z)

    assert (pvalues(question, 1000, 5) < 1e-6).all()
