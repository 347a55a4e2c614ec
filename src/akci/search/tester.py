"""Every kind of `test=` behind one batch interface, with the columns in an order of their own.

A search numbers its nodes by the content of their columns, not by where the table has them. So
every tie that it breaks by number is broken the same way however the table is arranged.
"""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from akci.errors import InputError
from akci.names import name_order
from akci.oracle import Oracle, seed_of
from akci.search.foreign import (
    OUR_TESTS,
    ForeignTest,
    Given,
    NamedFunction,
    Pair,
    Peer,
    borrowed_global_generator,
)
from akci.stats.answer import CIResult
from akci.tables.table import Table, as_table


@dataclass(frozen=True, eq=False)
class Tester:
    """Answers questions about nodes. Node i is `names[i]`, and `positions[i]` to the `test`."""

    label: str
    test: Any  # an Oracle or a ForeignTest
    names: tuple[Hashable, ...]
    positions: Sequence[int]
    wraps_function: bool = False

    @property
    def oracle(self) -> Oracle | None:
        return self.test if isinstance(self.test, Oracle) else None

    @property
    def _options(self) -> dict[str, bool]:
        # Most of a search's answers are overwhelming, and it has no use for their last digits.
        return {"screen": True} if self.oracle else {}

    @property
    def sets_at_once(self) -> int:
        return self.oracle.sets_at_once if self.oracle else 1

    def test_sets(
        self, sets: Sequence[tuple[Given, list[Pair]]]
    ) -> dict[tuple[Pair, Given], CIResult | None]:
        """The answer for each set and each of its pairs."""
        translated = (self._translate(pairs, given) for given, pairs in sets)
        questions = [(pair, given) for pairs, given in translated for pair in pairs]
        results = self.test.test_many(questions, **self._options) if questions else []
        return dict(zip([(p, given) for given, pairs in sets for p in pairs], results, strict=True))

    def recall(self, pairs: Sequence[Pair], given: Given) -> list[CIResult | None]:
        pairs, given = self._translate(pairs, given)
        return [self.test.recall(pair, given, **self._options) for pair in pairs]

    def remember(
        self, pairs: Sequence[Pair], given: Given, results: Sequence[CIResult | None]
    ) -> None:
        self.test.remember(*self._translate(pairs, given), results, **self._options)

    def in_use(self) -> AbstractContextManager[None]:
        """Set up once for a whole search what each batch would otherwise set up for itself."""
        return self.oracle.one_thread() if self.oracle else borrowed_global_generator()

    def _translate(self, pairs: Sequence[Pair], given: Given) -> tuple[list[Pair], Given]:
        at = self.positions
        return [(at[a], at[b]) for a, b in pairs], tuple([at[z] for z in given])


def is_function(test: Any) -> bool:
    if isinstance(test, Tester):
        return test.wraps_function
    return callable(test) and not isinstance(test, Oracle)


def label_of(test: Any) -> str:
    if isinstance(test, Oracle):
        return next(n for n, variant in OUR_TESTS.items() if variant == test.settings["variant"])
    return test if isinstance(test, str) else getattr(test, "__name__", type(test).__name__)


def typed_for(test: Any, table: Table) -> Table:
    """The table with the categories that an Oracle was told of."""
    if not isinstance(test, Oracle):
        return table
    coded = compress(test.table.names, test.table.categorical)
    return as_table(table, [name for name in coded if name in table.names])


def resolve_test(test: Any, table: Table, columns: list[int], rng: Any) -> Tester:
    """A Tester on `columns` of the table.

    The Tester of an earlier search of this table is used as it is, with the answers that it holds.
    """
    if isinstance(test, Tester):
        return test
    columns = sorted(columns, key=lambda i: name_order(table.names[i]))
    if isinstance(test, str) and test in OUR_TESTS:
        test = Oracle(table, rng=rng, variant=OUR_TESTS[test])
    if isinstance(test, Oracle):
        at = _positions_in(test.table, table, columns)
        if not table.named:
            # A column and a monotone image of it have one fingerprint.
            at.sort(key=test.table.content_key)
        at.sort(key=test.fingerprint)
        return Tester(label_of(test), test, tuple(test.table.names[i] for i in at), at)
    if not isinstance(test, str) and not callable(test):
        raise InputError(
            "test must be a name such as 'akci' or 'fisherz', an Oracle, or a function "
            f"f(x, y, given) that returns a p-value, not {test!r}"
        )
    # A function may never look at the table, so to it the names are the content.
    if isinstance(test, str) or not table.named:
        columns.sort(key=table.content_key)
    names = tuple(table.names[i] for i in columns)
    foreign = ForeignTest(
        Peer(test, table, columns) if isinstance(test, str) else NamedFunction(test, names),
        names,
        present=~np.isnan(table.values)[columns],
        seed=seed_of(rng) % 2**32,
    )
    return Tester(label_of(test), foreign, names, range(len(names)), is_function(test))


def _positions_in(held: Table, table: Table, columns: list[int]) -> list[int]:
    """Where an Oracle's own table has these columns, which must hold the same values."""
    if held is table:
        return list(columns)
    positions = []
    for i in columns:
        name = table.names[i]
        j = held.names.index(name) if name in held.names else None
        if (
            j is None
            or held.categorical[j] != table.categorical[i]
            or not np.array_equal(held.values[j], table.values[i], equal_nan=True)
        ):
            raise InputError(
                f"the Oracle was built on other data: it lacks column {name!r}, or holds other "
                "values or another type for it; build the Oracle from this table"
            )
        positions.append(j)
    return positions
