"""Rows that are copies of others count once, and rows that are equal by chance all count."""

import numpy as np
import pandas as pd
import pytest

import akci
from akci.tables.table import as_table
from questions import QUESTIONS, most_rejections

COPIED = {
    "bootstrap": lambda rng, n: rng.integers(n, size=n),
    "appended twice": lambda _, n: np.tile(np.arange(n), 2),
    "a fifth again": lambda _, n: np.r_[:n, : n // 5],
}


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("how", COPIED)
def test_copies_are_those_that_pandas_finds(how, decimals):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 10)).round(decimals)).mask(lambda f: f > 2)
    frame = frame.assign(site=rng.choice(list("abc"), 500)).iloc[COPIED[how](rng, 500)]
    assert as_table(frame).repeats.tolist() == np.flatnonzero(frame.duplicated()).tolist()


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda rng: rng.integers(2, size=(2000, 11)), id="binary"),
        pytest.param(lambda rng: rng.poisson(20, size=(2000, 3)), id="counts"),
        pytest.param(lambda rng: rng.normal(size=(2000, 2)).round(1), id="rounded"),
        pytest.param(
            lambda rng: np.c_[rng.normal(size=2000).round(3), rng.random(2000) < 0.01], id="rare"
        ),
        pytest.param(
            lambda rng: (rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 12))).round(),
            id="alike ratings",
        ),
        pytest.param(
            lambda rng: rng.normal(size=(2000, 4)) * (rng.random((2000, 1)) < 0.7), id="all zero"
        ),
        pytest.param(
            lambda rng: rng.normal(size=(200, 3))[rng.integers(200, size=2000)], id="fixed by group"
        ),
    ],
)
def test_rows_that_are_equal_by_nature_all_count(draw):
    values = draw(np.random.default_rng(1))
    assert pd.DataFrame(values).duplicated().mean() > 0.05
    assert akci.Oracle(values).test(0, 1).n == 2000


@pytest.mark.parametrize("how", COPIED)
def test_copies_cost_neither_level_nor_power(how):
    def rejections(draws, effect):
        found = 0
        for seed in range(draws):
            rng = np.random.default_rng([5, seed])
            rows = COPIED[how](rng, 500)
            question = QUESTIONS["linear"](rng, 500, effect)
            found += akci.ci_test(*(part[rows] for part in question)).pvalue < 0.05
        return found

    assert rejections(100, 0) <= most_rejections(100)
    assert rejections(10, 0.5) == 10


def test_a_table_appended_to_itself_gives_the_same_search_and_a_note():
    table, _ = akci.simulate(6, 400, rng=0)
    once, twice = (akci.discover(t) for t in (table, pd.concat([table, table])))
    assert list(twice.graph.edges(data=True)) == list(once.graph.edges(data=True))
    assert any("400 of the 800 rows are copies" in note for note in twice.notes)


def test_copies_that_another_column_tells_apart_hide_no_dependence():
    rng = np.random.default_rng(2)
    values = np.column_stack(QUESTIONS["linear"](rng, 2000, 0.5))[
        COPIED["a fifth again"](rng, 2000)
    ]
    answer = akci.Oracle(np.c_[values, rng.normal(size=2400)]).test(0, 1, [2, 3])
    assert answer.n == 2400
    assert answer.pvalue < 1e-6
