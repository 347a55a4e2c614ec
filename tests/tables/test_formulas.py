import numpy as np
import pandas as pd
import pytest

import akci
from akci.simulation import FAMILIES
from akci.tables.formulas import find_formulas
from akci.tables.table import as_table


def people(rng, n=500):
    return pd.DataFrame(
        {
            "height": rng.normal(172, 9, n).round(),
            "weight": rng.lognormal(4.3, 0.2, n).round(1),
            "price": rng.lognormal(2, 1, n).round(2),
            "units": rng.poisson(3, n),
            "balance": rng.normal(size=n),
            "site": rng.choice(list("abcd"), n),
            **{f"item {i}": rng.integers(1, 6, n) for i in range(4)},
        }
    )


def groups_in(frame):
    table = as_table(frame)
    found = find_formulas(table, list(range(frame.shape[1])))
    return sorted(sorted(table.names[p] for p in group) for group in found)


DERIVED = [
    ("weight / height**2 * 1e4", ["height", "weight"]),
    ("units * price", ["price", "units"]),
    ("balance * weight", ["balance", "weight"]),
    ("height - weight", ["height", "weight"]),
    ("`item 0` + `item 1` + `item 2` - `item 3`", [f"item {i}" for i in range(4)]),
]


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(("formula", "parts"), DERIVED)
def test_a_rounded_formula_is_found_with_its_columns(formula, parts, gaps):
    rng = np.random.default_rng(0)
    frame = people(rng)
    frame.insert(2, "derived", frame.eval(formula).round(2))
    assert groups_in(frame.mask(rng.random(frame.shape) < gaps)) == [sorted(["derived", *parts])]


def test_several_formulas_are_told_apart():
    frame = pd.get_dummies(people(np.random.default_rng(0)))
    frame = frame.assign(net=frame.balance - frame.units, density=frame.weight / frame.height)
    assert groups_in(frame) == [
        ["balance", "net", "units"],
        ["density", "height", "weight"],
        [f"site_{level}" for level in "abcd"],
    ]


@pytest.mark.parametrize("rows", [25, 60, 4000])
@pytest.mark.parametrize("family", FAMILIES)
def test_noisy_mechanisms_are_no_formula(family, rows):
    assert groups_in(akci.simulate(30, rows, family=family, degree=4)[0]) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_few_extreme_rows_are_no_formula(seed):
    rng = np.random.default_rng(seed)
    assert not groups_in(np.where(rng.random((500, 1)) < 0.03, 999, rng.integers(1, 6, (500, 6))))
    amounts = rng.lognormal(0, 0.5, (500, 4))
    amounts[0] *= 1000
    assert not groups_in(amounts)


@pytest.mark.parametrize("code", [-999, 0])
def test_a_code_that_fills_many_rows_is_no_formula(code):
    rng = np.random.default_rng(0)
    assert not groups_in(np.where(rng.random((500, 1)) < 0.4, code, rng.normal(100, 1, (500, 4))))


def test_a_formula_is_found_where_most_rows_are_equal():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.1, (500, 2))
    dummies = np.eye(3)[rng.choice(3, 500, p=[0.85, 0.1, 0.05])]
    assert groups_in(np.c_[counts, counts.sum(axis=1), dummies]) == [[0, 1, 2], [3, 4, 5]]


def test_a_total_that_only_every_other_row_has_is_found_on_a_long_table():
    parts = np.random.default_rng(0).normal(size=(104_000, 2))
    total = np.where(np.arange(len(parts)) % 2, parts.sum(axis=1), np.nan)
    assert groups_in(np.c_[parts, total]) == [[0, 1, 2]]


def test_a_search_names_the_columns_and_keeps_them():
    frame = people(np.random.default_rng(0), 200)[["price", "units", "balance"]]
    result = akci.discover(frame.assign(revenue=frame.price * frame.units))
    assert "columns 'price', 'revenue', 'units', so" in result.notes[0]
    assert not result.set_aside
