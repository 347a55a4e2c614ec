"""Tables and tests on which a search can be run without any statistics."""

import hashlib
import struct
from functools import cache

import networkx as nx
import pandas as pd

from akci.search.discovery import discover

# With 7 and 8 hidden, no set of the neighbours of 0 or of 6 separates them.
DISTANT = [(3, 1), (1, 5), (5, 2), (2, 0), (3, 4), (4, 6), (7, 5), (7, 6), (8, 0), (8, 4)]


def arcs(graph):
    return {(a, b): kind for a, b, kind in graph.edges(data="kind")}


@cache
def _no_rows(names):
    return pd.DataFrame(columns=list(names))


def search(names, test, **options):
    """`discover` with a test that needs no data."""
    return discover(_no_rows(tuple(names)), test=test, **options)


def with_errors(test, rate, seed=0):
    """`test` with graded p-values, and a fixed share of its answers turned around."""

    def noisy(x, y, given):
        key = repr((sorted([x, y], key=repr), sorted(given, key=repr), seed)).encode()
        flip, size = (n / 2**32 for n in struct.unpack_from("<2I", hashlib.sha256(key).digest()))
        independent = (test(x, y, given) > 0.5) != (flip < rate)
        return 0.06 + 0.9 * size if independent else 0.04 * size**8

    return noisy


class Recorder:
    def __init__(self, test):
        self.test = test
        self.asked = []

    def __call__(self, x, y, given):
        self.asked.append((frozenset([x, y]), frozenset(given)))
        return self.test(x, y, given)


def linear_data(dag, n_rows, rng):
    columns = {}
    for node in nx.topological_sort(dag):
        column = rng.normal(size=n_rows)
        for parent in dag.pred[node]:
            column += rng.choice([-1, 1]) * rng.uniform(0.5, 1) * columns[parent]
        columns[node] = column / column.std()
    return pd.DataFrame({node: columns[node] for node in dag})
