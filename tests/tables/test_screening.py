import numpy as np
import pandas as pd
import pytest

from akci.tables.screening import screen
from akci.tables.table import as_table

N = 300
rng = np.random.default_rng(0)
X = rng.normal(15, 8, N)
NOISE = rng.normal(size=N)
LEVEL = rng.integers(4, size=N)
SHUFFLE = rng.permutation(N)
START = pd.Timestamp("2024-01-01")


def screened(**columns):
    table = as_table(pd.DataFrame(columns))
    screening = screen(table)
    reasons = {table.names[p]: reason for p, reason in screening.set_aside.items()}
    return reasons, screening.twins, screening.notes


@pytest.mark.parametrize(
    ("name", "column", "word"),
    [
        ("c", np.where(LEVEL == 0, np.nan, 3.0), "constant"),
        ("c", ["same"] * N, "constant"),
        ("c", [None] * N, "empty"),
        ("c", np.arange(N), "counter"),
        ("c", np.arange(N)[::-1] + 1000, "counter"),
        ("c", np.sort(rng.choice(400, N, replace=False)), "counter"),
        ("patientID", SHUFFLE * 7, "identifier"),
        ("c", [f"P{k}" for k in SHUFFLE], "identifier"),
        ("c", START + pd.to_timedelta(np.sort(X), unit="D"), "timestamp"),
        ("c", 1.7e9 + np.cumsum(0.5 + NOISE / 50), "timestamp"),
        ("time (s)", np.arange(N) / 10, "timestamp"),
    ],
)
def test_useless_columns_are_set_aside(name, column, word):
    reasons, _, notes = screened(x=X, **{name: column})
    assert list(reasons) == [name]
    assert word in reasons[name] and repr(name) in reasons[name]
    assert reasons[name] in notes


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("sorted", np.sort(NOISE)),
        ("time", np.sort(rng.exponential(size=N))),
        ("pressure", np.sort(rng.uniform(1000, 1001, N))),
        ("income", np.sort(rng.choice(10**6, N, replace=False))),
        ("age", np.sort(rng.integers(18, 90, N))),
        ("dose", np.linspace(0, 1, N)),
        ("rank", SHUFFLE),
        ("site_id", LEVEL),
        ("born", START + pd.to_timedelta(SHUFFLE, unit="D")),
        ("noisy_twin", X + NOISE / 20),
        ("square", X**2),
        ("band", X // 5),
        ("noisy_growth", np.exp(X / 8 + NOISE / 100)),
    ],
)
def test_real_variables_stay(name, column):
    assert screened(x=X, **{name: column})[0] == {}


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (X, X),
        (X, 1e9 - 3 * X),
        (X, X * 1e-200),
        (X, X.astype(np.float32)),
        (X, np.exp(X / 4)),
        (np.exp(X / 4), (-X / 4).round(2)),
        (X, np.where(LEVEL == 0, np.nan, 1 / (X + 20))),
        (X.round(1), (X.round(1) * 1.8 + 32).round(1)),
        (X, np.where(LEVEL == 0, np.nan, 2 * X)),
        (np.array(list("abcd"))[LEVEL], np.array(list("zxwy"))[LEVEL]),
        (np.array(list("abcd"))[LEVEL], LEVEL),
        (LEVEL, np.array([7, 1, 30, 2])[LEVEL]),
        (LEVEL == 0, np.where(LEVEL == 0, 1, 2)),
    ],
)
def test_the_twin_kept_does_not_depend_on_column_order(original, copy):
    assert screened(a=original, noise=NOISE, b=copy)[1] == {"b": "a"}
    assert screened(b=copy, noise=NOISE, a=original)[1] == {"b": "a"}


def test_a_kept_counter_stays_in_every_table_made_from_it_but_a_constant_does_not():
    frame = pd.DataFrame({"dose": np.arange(N), "level": LEVEL, "same": 1})
    frame.attrs["keep"] = ["dose", "same", "since dropped"]
    table = as_table(frame)
    for each in (table, table.take(np.arange(50)), as_table(table, ["level"])):
        assert list(screen(each).set_aside) == [2]


def test_every_copy_points_at_the_column_that_stays():
    assert screened(x_2=2 * X, x_3=-X, x=X)[1] == {"x_2": "x", "x_3": "x"}


def test_two_running_totals_are_no_copies():
    assert screened(a=np.cumsum(X**2), b=np.cumsum(NOISE**2))[0] == {}
    assert screened(km=np.cumsum(X**2), fuel=np.cumsum(X**2 * np.exp(NOISE / 8)))[0] == {}


@pytest.mark.parametrize("image", [np.log, np.sqrt, np.reciprocal, lambda v: np.log(v).round(6)])
def test_a_transformed_copy_is_found_in_a_table_that_is_sorted_by_it(image):
    price = np.sort(np.exp(NOISE))
    age = np.sort(SHUFFLE % 60 + 18.0)
    for column in (price, age):
        assert screened(a=column, b=image(column))[1] == {"b": "a"}


def test_a_shared_outlier_is_not_a_copy():
    a, b = X.copy(), NOISE.copy()
    a[0] = b[0] = 1e9
    assert screened(a=a, b=b)[0] == {}


def test_columns_that_part_after_the_first_rows_are_not_copies():
    a = np.tile(LEVEL, 10)
    assert screened(a=a, b=np.append(a[:-1], a[-1] + 1))[0] == {}


def test_near_copies_and_missing_values_are_remarked_on():
    _, _, notes = screened(a=X, b=X + NOISE / 20, c=np.where(LEVEL == 0, np.nan, NOISE))
    assert "'b' is nearly a copy of 'a'" in notes[0]
    assert f"'c' ({np.sum(LEVEL == 0)} of 300 rows)" in notes[1]
