import datetime
import decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from akci.errors import InputError
from akci.tables.table import MAX_COLUMNS, as_table

NAN = np.nan
DAY = 86_400
DATES = ["1970-01-02", None, "1970-01-01", "1970-01-14"]
SECONDS = [DAY, NAN, 0, 13 * DAY]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([3, None, 1, 3], dtype="Int64"), [3, NAN, 1, 3]),
        (pd.array([0.5, None, 1, 3], dtype="Float32"), [0.5, NAN, 1, 3]),
        (pd.array([3, None, 1, 3], dtype="int32[pyarrow]"), [3, NAN, 1, 3]),
        (pd.arrays.SparseArray([0.0, 0.0, 1.0, NAN]), [0, 0, 1, NAN]),
        (pd.Series([1, None, 2.5, pd.NA], dtype=object), [1, NAN, 2.5, NAN]),
        (pd.Series([1, None, 2, pd.NA], dtype=object), [1, NAN, 2, NAN]),
        ([decimal.Decimal("1.5"), None, decimal.Decimal(2), None], [1.5, NAN, 2, NAN]),
        ([2**60 + 1, 2**60, 2**60 + 2, 2**60], [1, 0, 2, 0]),
        (
            pd.Categorical(["high", None, "low", "mid"], ["low", "mid", "high"], True),
            [2, NAN, 0, 1],
        ),
        ([" 1.5", "*", "-2e3", "n/a"], [1.5, NAN, -2000, NAN]),
        (["1,5", "2", "1.000,25", ""], [1.5, 2, 1000.25, NAN]),
        (["$1,200", "$5", "($3.50)", "-"], [1200, 5, -3.5, NAN]),
        (["$1,200", "$5", "$(3.50)", "---"], [1200, 5, -3.5, NAN]),
        (["CHF 1'200", "CHF 5", "-CHF 3.50", ""], [1200, 5, -3.5, NAN]),
        (["12%", "0", "30%", "45%"], [12, 0, 30, 45]),
        ([1.125, 2.375, 2, "1,5"], [1.125, 2.375, 2, 1.5]),
        (["12:01 AM", "1:00:30 am", None, "12:00 PM"], [60, 3630, NAN, DAY / 2]),
        (["1970-01-02 12:00 AM", "", "1970-01-01 12:00 AM", "1970-01-14 12:00 AM"], SECONDS),
        ([day and f"{day.replace('-', '/')} 1:00:00 AM GMT+1" for day in DATES], SECONDS),
        (["31.12.99", "", "01.01.00", "14.01.00"], np.add([-DAY, NAN, 0, 13 * DAY], 10_957 * DAY)),
        (["12 kg", "−3 kg", "４ kg", "?"], [12, -3, 4, NAN]),
        (pd.to_datetime(DATES), SECONDS),
        (pd.to_datetime(DATES, utc=True).tz_convert("Asia/Tokyo"), SECONDS),
        (pd.to_datetime(DATES).to_period("D"), SECONDS),
        ([day and datetime.date.fromisoformat(day) for day in DATES], SECONDS),
        (DATES, SECONDS),
        (["02/01/1970", "", "01/01/1970", "14/01/1970"], SECONDS),
        (["1/2/1970", "", "1/1/1970", "1/14/1970"], SECONDS),
        (["2.1.1970", "", "01.01.1970 00:00", "14.01.1970"], SECONDS),
        (["2 Jan 1970", "", "1 Jan 1970", "14 Jan 1970"], SECONDS),
        (pd.to_timedelta([1, None, 0, 13], unit="D"), SECONDS),
        (["0:01", "1:00:30", None, "1 days 00:00:00"], [60, 3630, NAN, DAY]),
        ([None] * 4, [NAN] * 4),
    ],
)
def test_ordered_columns_keep_their_values(column, expected):
    table = as_table(pd.DataFrame({"x": column}))
    assert_array_equal(table.values[0], expected)
    assert table.categorical == (False,)


@pytest.mark.parametrize(
    "column",
    [
        ["z", None, "a", "z"],
        ["z", "", "a", "z"],
        ["none", None, "1", "none"],
        [True, None, False, True],
        pd.array([True, None, False, True], dtype="boolean"),
        pd.array(["z", None, "a", "z"], dtype="string"),
        pd.Categorical([9, None, 1, 9], categories=[1, 5, 9]),
        ["1A", None, "1", "1A"],
        ["4 or more", None, "2", "4 or more"],
    ],
)
def test_categories_are_coded_by_first_appearance(column):
    table = as_table(pd.DataFrame({"x": column}))
    assert_array_equal(table.values[0], [0, NAN, 1, 0])
    assert table.categorical == (True,)


@pytest.mark.parametrize(
    "data",
    [
        [[1, 7], [None, 5], [3, 7]],
        [["1", "7"], [None, "5"], ["3", "7"]],
        np.array([["1", "7"], ["NA", "5"], ["3", "7"]]),
        np.array([[1, 7], [NAN, 5], [3, 7]], dtype=np.float32),
        np.ma.masked_equal([[1, 7], [-99, 5], [3, 7]], -99),
        {0: [1, None, 3], 1: [7, 5, 7]},
        as_table([[1, 7], [None, 5], [3, 7]]),
    ],
)
def test_containers_and_marks(data):
    table = as_table(data, categorical=[1])
    assert (table.names, table.categorical) == ((0, 1), (False, True))
    assert_array_equal(table.values, [[1, NAN, 3], [0, 1, 0]])


def test_the_callers_array_is_neither_shared_nor_changed():
    data = np.asfortranarray([[5.0, 7.0], [3.0, 2.0]])
    table = as_table(data, categorical=[0])
    assert not np.shares_memory(table.values, data)
    assert data.tolist() == [[5, 7], [3, 2]]


def test_taking_rows_recodes_categories():
    table = as_table(pd.DataFrame({"x": [1, 2, 3], "c": list("abc")})).take(np.array([2, 1]))
    assert_array_equal(table.values, [[3, 2], [0, 1]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros(5), r"shape \(5,\)"),
        (np.zeros((2, 2, 2)), "2-D array"),
        (None, "2-D array"),
        ("data.csv", "read_table"),
        ([[1, 2], [3]], "different lengths"),
        ({"a": [1, 2], "b": [3]}, "do not form a table"),
        (np.zeros((0, 3)), "empty"),
        (np.zeros((2, MAX_COLUMNS + 1)), "transpose"),
        (np.broadcast_to(0.0, (10**9, 2)), "sample of the rows"),
        (np.array([[1, 2], [3, np.inf]]), "column 1 is infinite in row 1"),
        ({"a": ["1", "2", "-inf"]}, "column 'a' is infinite in row 2"),
        ({"a": [1j, 2]}, "'a' holds complex"),
        ({"a": [[1], [2]]}, "'a' holds lists"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns are named 'a'"),
        ({"a": [*range(900), "oops"]}, "'a' holds numbers, but row 900 has 'oops'"),
        ({"a": [0, 1, 0, "oops", 1]}, "row 3 has 'oops'"),
        ({"a": ["2024-01-05", "2024-01-06", "soon"]}, "holds dates, but row 2 has 'soon'"),
        ({"a": ["01/02/2024", "03/04/2024"]}, "day or the month"),
        ({"a": ["14.01.65", "20.03.85"]}, "'a'.*'14.01.65'.*two centuries"),
        ({"a": ["59:30", "1:00:30"]}, "'a'.*'59:30'.*hours or with minutes"),
        ({"a": ["950", *(f"{i}.2k" for i in range(20))]}, "'a'.*'950' lacks the 'k'"),
    ],
)
def test_bad_tables_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)


def test_an_unknown_mark_suggests_the_nearest_name():
    with pytest.raises(InputError, match="nearest name is 'Origin'"):
        as_table({"Origin": [1, 2], "mpg": [3, 4]}, categorical="origin")
