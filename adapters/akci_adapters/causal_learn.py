"""akci as a test for causal-learn. Importing this module registers the name "akci".

>>> graph = to_networkx(pc(array, indep_test="akci", node_names=names))
"""

import traceback
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import networkx as nx
import numpy as np
from causallearn.utils.cit import CIT_Base, register_ci_test

from akci.errors import InputError, TooFewRowsError
from akci.graphs.marks import as_graph
from akci.oracle import Oracle
from akci.sufficiency import MIN_ROWS
from akci.tables.copies import find_copies
from akci.tables.table import as_table, first_appearance_codes
from akci_adapters._lookahead import Lookahead

__all__ = ["AKCI", "to_networkx"]

# A copy, even a transformed one, has at least this strength of dependence on its original.
_LIKE_A_COPY = 0.8


class AKCI(CIT_Base):
    """The test that causal-learn builds for the name "akci".

    Args:
        data: The array that was given to the search. NaN marks a missing value.
        oracle: An `Oracle` on the same data, whose cache is then shared.
        **options: The keywords of `Oracle`.
    """

    method = "akci"

    def __init__(
        self, data: Any, *, oracle: Oracle | None = None, cache_path: None = None, **options: Any
    ) -> None:
        if cache_path is not None:
            raise InputError(
                "cache_path is not supported: causal-learn's file cache can return the p-values "
                "of another table. Pass oracle=akci.Oracle(data) to share work between runs"
            )
        # The host tells a test nothing about mvpc, so only the caller's name can show it.
        if any(frame.f_code.co_name == "mvpc_alg" for frame, _ in traceback.walk_stack(None)):
            raise InputError(
                "mvpc=True is not supported: it would finish with Fisher-z in place of akci. "
                "Leave it out; akci tests each question on the rows that are complete for it"
            )
        if oracle is None:
            oracle = Oracle(data, **options)
        elif options:
            raise TypeError(f"{', '.join(options)} cannot be given together with oracle")
        else:
            _check_same_data(oracle, data)
        # CIT_Base.__init__ is left out. It only sets up the file cache, and prints the array.
        self.data, self.oracle = data, oracle
        self.sample_size, self.num_features = oracle.table.n_rows, len(oracle.table.names)
        self._compared: set[tuple[int, int]] = set()
        batched = oracle.settings["variant"] == "default"
        self._lookahead = Lookahead(self.num_features, oracle.sets_at_once) if batched else None

    def __call__(self, X: Any, Y: Any, condition_set: Iterable[int] | None = None) -> float:
        given = () if condition_set is None else tuple(sorted({int(z) for z in condition_set}))
        if isinstance(X, Iterable) or isinstance(Y, Iterable):
            return self._ask(np.atleast_1d(X), np.atleast_1d(Y), given)
        pair = int(X), int(Y)
        answer = self.oracle.recall(pair, given)
        if answer is None and self._lookahead and (more := self._lookahead.after(pair, given)):
            # A column that cannot be tested is reported when the caller asks about it.
            with suppress(InputError):
                self.oracle.test_many(more)
        pvalue = answer.pvalue if answer else self._ask(pair[:1], pair[1:], given)
        if self._lookahead:
            self._lookahead.record(pair, given, pvalue)
        if len(given) == 1:
            self._warn_of_copies(pair, given[0])
        return pvalue

    def _warn_of_copies(self, pair: tuple[int, int], given: int) -> None:
        """Say so once, if a column is asked about given its own copy."""
        for twins in {(min(i, given), max(i, given)) for i in pair} - self._compared:
            self._compared.add(twins)
            alone = self.oracle.recall(twins, ())
            if alone and alone.strength > _LIKE_A_COPY:
                for match in find_copies(self.oracle.table, list(twins)):
                    if match.redundant:
                        warnings.warn(
                            f"column {match.copy} is {match.relation} of column {match.original}, "
                            "so each removes the other's edges; drop one, as akci.discover does",
                            stacklevel=3,
                        )

    def _ask(self, *variables: Iterable[int]) -> float:
        names = self.oracle.table.names
        if outside := [i for side in variables for i in side if not 0 <= i < len(names)]:
            raise InputError(f"there is no column {outside[0]}; the data has {len(names)} columns")
        try:
            return self.oracle(*([names[i] for i in side] for side in variables))
        except TooFewRowsError as error:
            if self.sample_size < MIN_ROWS:
                raise
            warnings.warn(f"{error}. The pair is kept as dependent", stacklevel=3)
            return 0.0

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # pc copies its test several times, which would throw the cache away.
        return self


def _check_same_data(oracle: Oracle, data: Any) -> None:
    held = oracle.table
    if np.shape(data) != held.values.T.shape:
        raise InputError(
            f"the oracle was built on a table of shape {held.values.T.shape}, but the search was "
            f"given the shape {np.shape(data)}; build the oracle from the same data"
        )
    table = as_table(np.asarray(data), np.flatnonzero(held.categorical).tolist())
    for name, ours, theirs in zip(held.names, held.values, table.values, strict=True):
        # An array has lost the order of an ordered category's labels.
        if not any(
            np.array_equal(v, theirs, equal_nan=True) for v in (ours, first_appearance_codes(ours))
        ):
            raise InputError(
                f"the oracle holds other values for column {name!r} than the search was given; "
                "build the oracle from the same data"
            )


def to_networkx(result: Any, names: Iterable[Any] | None = None) -> nx.DiGraph:
    """The graph from `pc`, `fci` or `cdnod`, with its node names and a `kind` on every arc.

    `names`, one a column, replaces the names that causal-learn gave the nodes.
    """
    graph = as_graph(result)
    if names is None:
        return graph
    names = list(names)
    if not len(set(names)) == len(names) == len(graph):
        raise InputError(f"names must be {len(graph)} different names, one a node")
    return nx.relabel_nodes(graph, dict(zip(graph, names, strict=True)))


register_ci_test("akci", AKCI)
