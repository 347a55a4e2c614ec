"""Tests that are not ours, causal-learn's and the user's own, made to answer like an Oracle."""

import math
import threading
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from statistics import NormalDist
from typing import Any

import numpy as np

from akci.errors import InputError
from akci.stats.answer import CIResult
from akci.tables.table import Table

Pair = tuple[int, int]
Given = tuple[int, ...]

# Our names, with their variants.
OUR_TESTS = {"akci": "default", "paper": "paper"}
# causal-learn's built-in names that need nothing but the data.
PEERS = ("fisherz", "mv_fisherz", "chisq", "gsq", "kci", "fastkci", "rcit")

# Most tests compute 1 - cdf, which cannot tell smaller p-values from 0.
_SMALLEST_PVALUE = 1e-15

# numpy's global generator belongs to the process: one question uses it at a time, the first
# borrower saves its state, and the last one puts that back.
_generator_lock = threading.RLock()
_states_lock = threading.Lock()
_saved_states: list[Any] = []


def check_test_name(name: str) -> None:
    if name in OUR_TESTS or name in PEERS:
        return
    from causallearn.utils.cit import _custom_ci_tests

    if name not in _custom_ci_tests:
        choices = ", ".join(dict.fromkeys([*OUR_TESTS, *PEERS, *_custom_ci_tests]))
        raise InputError(f"there is no test {name!r}; choose from {choices}")


class ForeignTest:
    """Batches, a cache and repeatable answers for `pvalue(x, y, given)` on positions in `names`."""

    def __init__(
        self,
        pvalue: Callable[[int, int, Given], float],
        names: Sequence[Hashable],
        present: np.ndarray,
        seed: int,
    ) -> None:
        self._pvalue = pvalue
        self._names = names
        self._n_rows = present.shape[1]
        self._gaps = {i: ~row for i, row in enumerate(present) if not row.all()}
        self._seed = seed
        self._answers: dict[tuple[Pair, Given], CIResult] = {}

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_answers": {}}

    def test_many(self, questions: Sequence[tuple[Pair, Given]]) -> list[CIResult]:
        with _generator_lock, borrowed_global_generator():
            for question in questions:
                if question not in self._answers:
                    self._answers[question] = self._test(*question)
        return [self._answers[question] for question in questions]

    def recall(self, pair: Pair, given: Given) -> CIResult | None:
        return self._answers.get((pair, given))

    def remember(self, pairs: Sequence[Pair], given: Given, results: Sequence[CIResult]) -> None:
        self._answers.update(((p, given), r) for p, r in zip(pairs, results, strict=True))

    def _test(self, pair: Pair, given: Given) -> CIResult:
        np.random.seed(zlib.crc32(repr((pair, given)).encode(), self._seed))  # noqa: NPY002
        answer = self._pvalue(*pair, given)
        try:
            # True may mean "independent" or "rejected", so it is not read as 1.
            pvalue = math.nan if isinstance(answer, bool | np.bool_ | str) else float(answer)
        except (TypeError, ValueError):
            pvalue = math.nan
        if not 0 <= pvalue <= 1:
            x, y, *rest = (self._names[i] for i in (*pair, *given))
            raise InputError(
                f"the test returned {answer!r} for {x!r} and {y!r} given {rest}, and a p-value is "
                "a number from 0 to 1; check those columns, or use another test"
            )
        gaps = [self._gaps[i] for i in (*pair, *given) if i in self._gaps]
        n = self._n_rows - int(np.any(gaps, axis=0).sum()) if gaps else self._n_rows
        # The strength is the partial correlation at which Fisher's z would give this p-value.
        z = abs(NormalDist().inv_cdf(max(pvalue, _SMALLEST_PVALUE) / 2))
        strength = math.tanh(z / math.sqrt(max(n - len(given) - 3, 1)))
        if pvalue < _SMALLEST_PVALUE and isinstance(self._pvalue, Peer):
            strength = max(strength, self._pvalue.partial_correlation(pair, given))
        return CIResult(z, pvalue, n, strength)


@contextmanager
def borrowed_global_generator() -> Iterator[None]:
    with _states_lock:
        _saved_states.append(None if _saved_states else np.random.get_state())  # noqa: NPY002
    try:
        yield
    finally:
        with _states_lock:
            if state := _saved_states.pop():
                np.random.set_state(state)  # noqa: NPY002


class NamedFunction:
    """The user's `f(x, y, given)`, which takes column names."""

    def __init__(self, function: Callable[..., float], names: Sequence[Hashable]) -> None:
        self._function = function
        self._names = names

    def __call__(self, x: int, y: int, given: Given) -> float:
        return self._function(self._names[x], self._names[y], [self._names[z] for z in given])


class Peer:
    """One of causal-learn's tests, built in or registered, on some columns of a table."""

    def __init__(self, name: str, table: Table, columns: list[int]) -> None:
        from causallearn.utils import cit

        check_test_name(name)
        self._name = name
        self._names = [table.names[i] for i in columns]
        data = table.values[columns].T
        gappy = np.isnan(data).any(axis=0)
        if name in PEERS and name != "mv_fisherz" and gappy.any():
            raise InputError(
                f"the test {name!r} cannot handle missing values, and column "
                f"{self._names[gappy.argmax()]!r} has some; use 'akci' or 'mv_fisherz'"
            )
        self._test = cit.CIT(data, name)
        centred = np.nan_to_num((data - np.nanmean(data, axis=0)) / np.nanstd(data, axis=0))
        self._scatter = centred.T @ centred + 1e-9 * len(data) * np.eye(len(columns))

    def partial_correlation(self, pair: Pair, given: Given) -> float:
        nodes = [*pair, *given]
        precision = np.linalg.inv(self._scatter[nodes][:, nodes])
        return min(abs(precision[0, 1]) / math.sqrt(precision[0, 0] * precision[1, 1]), 1.0)

    def __call__(self, x: int, y: int, given: Given) -> float:
        try:
            if self._name != "fastkci":
                return self._test(x, y, given)
            from joblib import parallel_config

            # It would draw its random numbers in processes of its own, out of the seed's reach.
            with parallel_config(backend="sequential"):
                return self._test(x, y, given)
        except (ValueError, AssertionError, ZeroDivisionError) as error:
            a, b, *rest = (self._names[i] for i in (x, y, *given))
            raise InputError(
                f"the test {self._name!r} failed on {a!r} and {b!r} given {rest} ({error}); "
                "check those columns, or use another test"
            ) from error
