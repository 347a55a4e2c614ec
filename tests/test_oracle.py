import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from akci import InputError, Oracle, TooFewRowsError, ci_test


def same(value):
    return pytest.approx(value, rel=2e-3, abs=1e-12)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    age, weight, a, b = rng.normal(size=(4, 400))
    site = rng.integers(4, size=400)
    return pd.DataFrame(
        {
            "dose": 2 * (age > 0) + site % 2 + 0.5 * a,
            "outcome": 2 * (age > 0) + weight + 0.5 * (b + 0.1 * a),
            "age": age,
            "weight": np.exp(weight),
            "site": np.array(list("wxyz"))[site],
            "smoker": weight + rng.normal(size=400) > 0,
        }
    )


def questions(names):
    return [
        (x, y, given)
        for x, y in combinations(names, 2)
        for size in (0, 2)
        for given in list(combinations([z for z in names if z not in (x, y)], size))[:2]
    ]


@pytest.fixture(scope="module")
def expected(frame):
    uncached = Oracle(frame, cache_bytes=0)
    return {question: uncached(*question) for question in questions(list(frame))}


@pytest.mark.parametrize("cache_bytes", [10**5, 10**9])
def test_cache_order_and_sides_change_nothing(frame, expected, cache_bytes):
    oracle = Oracle(frame, cache_bytes=cache_bytes)
    for (x, y, given), pvalue in reversed(expected.items()):
        assert oracle(y, x, given[::-1]) == same(pvalue)
        assert oracle.cache_info().bytes <= cache_bytes


def test_position_name_unit_offset_and_labels_change_nothing(frame, expected):
    changed = frame.assign(
        dose=frame.dose * 1e6 - 3,
        outcome=frame.outcome / 977 + 1e3,
        age=40 - 12 * frame.age,
        site=frame.site.map({"w": 9, "x": -1, "y": 4, "z": 2}),
        smoker=1 - frame.smoker,
    )
    oracle = Oracle(changed.iloc[:, ::-1].rename(columns=str.upper), categorical=["SITE"])
    for (x, y, given), pvalue in expected.items():
        assert oracle(x.upper(), y.upper(), [z.upper() for z in given]) == same(pvalue)


def test_one_question_and_a_batch_agree_with_the_oracle(frame, expected):
    for (x, y, given), pvalue in expected.items():
        assert ci_test(frame[x], frame[y], frame[list(given)]).pvalue == same(pvalue)
    pairs = list(combinations([0, 1, 4, 5], 2))
    for (x, y), answer in zip(pairs, Oracle(frame).test_pairs(pairs, [3, 2]), strict=True):
        assert answer.pvalue == same(Oracle(frame)(*frame.columns[[x, y]], ["age", "weight"]))


@pytest.mark.parametrize("rows", [150, None])
@pytest.mark.parametrize("gaps", [0, 0.08])
def test_many_sets_at_once_agree_with_one_question_at_a_time(frame, rows, gaps):
    rng = np.random.default_rng(0)
    table = frame.iloc[:rows]
    table = table.mask(rng.random(table.shape) < gaps)
    orders = [rng.permutation(table.shape[1]).tolist() for _ in range(60)]
    questions = [((x, y), rest[: rng.integers(4)]) for x, y, *rest in orders]
    for (pair, given), answer in zip(questions, Oracle(table).test_many(questions), strict=True):
        (alone,) = Oracle(table).test_pairs([pair], given)
        assert answer.n == alone.n
        assert (answer.pvalue, answer.strength) == same((alone.pvalue, alone.strength))


def test_threads_can_share_an_oracle(frame, expected):
    oracle = Oracle(frame, cache_bytes=10**6)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda q: oracle(*q), expected)) == same(list(expected.values()))


def test_the_paper_variant_has_the_same_invariances(frame):
    options = {"variant": "paper", "n_locations": 3, "p": 1.5, "rank": 60}
    part = frame.head(80)
    first = Oracle(part, **options).test("dose", "outcome", ["age", "site"])
    moved = part.assign(age=3 * part.age + 1, site=part.site.map(str.upper)).iloc[:, ::-1]
    assert Oracle(moved, **options)("outcome", "dose", ["site", "age"]) == same(first.pvalue)
    assert first.unnormalised == pytest.approx(np.sum(abs(first.witness) ** 1.5))


def test_rng_alone_moves_the_pvalue(frame):
    x, y, z = frame.dose, frame.weight, frame.age
    assert ci_test(x, y, z) == ci_test(x, y, z, rng=0) != ci_test(x, y, z, rng=1)
    first, second = (ci_test(x, y, z, rng=np.random.default_rng(5)) for _ in range(2))
    assert first == second


def test_work_is_done_once(frame):
    oracle = Oracle(frame)
    oracle("dose", "weight", ["age"])
    first = oracle.cache_info()
    oracle("weight", "dose", ["age"])
    assert oracle.cache_info() == (first.hits + 1, first.misses, first.bytes)
    oracle("dose", "smoker", ["age"])
    assert oracle.cache_info().misses - first.misses < first.misses


def test_a_pickle_has_the_settings_but_not_the_cache(frame):
    oracle = Oracle(frame, rng=3)
    pvalue = oracle("dose", "weight")
    copy = pickle.loads(pickle.dumps(oracle))
    assert copy.cache_info().bytes == 0
    assert copy("dose", "weight") == pvalue


def test_a_question_uses_the_rows_complete_for_its_own_columns(frame):
    gappy = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    own = gappy[["dose", "site", "age"]].dropna()
    result = Oracle(gappy).test("dose", "site", ["age"])
    assert result.n == len(own) > len(gappy.dropna())
    assert result.pvalue == same(ci_test(own.dose, own.site, own.age).pvalue)


def test_too_few_complete_rows_never_pass_as_independence(frame):
    oracle = Oracle(frame.assign(dose=frame.dose[:205], age=frame.age[200:]))
    with pytest.raises(TooFewRowsError, match="5 are complete for 'dose', 'age'"):
        oracle("dose", "age")
    assert oracle.test_pairs([(0, 2)], []) == [None]


def test_rare_events_that_go_missing_by_chance_are_still_tested():
    rng = np.random.default_rng(0)
    table = 1.0 * (rng.random((300, 400)) < rng.choice([0.005, 0.02, 0.1], 400))
    table[rng.random(table.shape) < 0.5] = np.nan
    assert None not in Oracle(table).test_pairs([(i, i + 1) for i in range(0, 400, 2)], [])


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_a_constant_is_independent_of_everything(frame, variant):
    assert ci_test(np.full(60, 0.1), frame.age[:60], frame.dose[:60], variant=variant).pvalue == 1


def test_conditioning_on_a_constant_changes_nothing(frame):
    x, y = frame.dose, frame.weight
    assert ci_test(x, y, np.ones(400)).pvalue == same(ci_test(x, y).pvalue)


def test_the_caller_keeps_its_array_and_its_settings():
    table = np.random.default_rng(0).normal(size=(100, 3))
    before, buffer = table.copy(), np.getbufsize()
    with threadpool_limits(2):
        threads = [pool["num_threads"] for pool in threadpool_info()]
        oracle = Oracle(table)
        pvalue = oracle(0, 1, [2])
        assert [pool["num_threads"] for pool in threadpool_info()] == threads
    assert np.getbufsize() == buffer
    np.testing.assert_array_equal(table, before)
    table[:] = 0
    assert oracle(0, 2) == Oracle(before)(0, 2) != pvalue


A, B, C = np.random.default_rng(0).normal(size=(3, 50))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((A, B[:-1]), {}, "x has 50, y has 49"),
        ((A.reshape(5, 5, 2), B), {}, r"x must have the shape"),
        ((A, None), {}, "at least one column"),
        ((A, np.r_[B[:-1], np.inf]), {}, "'y' is infinite in row 49"),
        ((A[:5], B[:5]), {}, "too few rows"),
        ((A, B, np.c_[C, A]), {}, r"x is also in z, as z\[1\]"),
        ((pd.Series(A), pd.Series(B)[::-1]), {}, "different orders"),
        ((pd.Series(A).drop(3), pd.Series(B).drop(40)), {}, "partly different rows"),
        ((A, B, [C, C]), {}, "side by side"),
        ((A, B), {"categorical": ["w"]}, "categorical names 'w'"),
        ((A, B), {"variant": "papr"}, "variant must be"),
        ((A, B), {"n_locations": 3}, "only for variant='paper'"),
        ((A, B), {"rng": -1}, "rng must be"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        ci_test(*arguments, **options)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (("doze", "age"), "nearest name is 'dose'"),
        (("dose", "dose"), "'dose' is in both x and y"),
        (("dose", "age", ["age"]), "'age' is in both y and z"),
        (("dose", "id"), "'id' has 400 categories"),
    ],
)
def test_bad_questions_name_the_column(frame, question, message):
    with pytest.raises(InputError, match=message):
        Oracle(frame.assign(id=[f"p{i}x" for i in range(400)]))(*question)


def test_a_rare_flag_that_happens_to_equal_one_in_z_is_independent():
    flag = np.arange(50) < 4
    assert ci_test(flag, A, np.c_[flag, C]).pvalue == 1


@pytest.mark.parametrize(
    ("pair", "given", "message"),
    [
        ((0, -1), (), "-1 is no column's position"),
        ((0, 1), (3,), "3 is no column's position"),
        (("a", "b"), (), "'a' is no column's position"),
        ((0, 0), (), "in both x and y"),
        ((0, 1), (1,), "in both y and z"),
    ],
)
def test_a_batch_refuses_positions_that_make_no_question(pair, given, message):
    with pytest.raises(InputError, match=message):
        Oracle(np.random.default_rng(0).normal(size=(50, 3))).test_pairs([pair], given)
