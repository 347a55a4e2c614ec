"""Structural Hamming distance of PC under several collider rules, on one skeleton and one test."""

import argparse
from itertools import combinations
from unittest.mock import patch

import pandas as pd

from akci.graphs.cpdag import apply_meek_rules, cpdag_of
from akci.graphs.orientation import arc
from akci.graphs.scores import score
from akci.oracle import Oracle
from akci.search import colliders, pc
from akci.search.discovery import discover
from akci.search.inquiry import question
from akci.simulation import FAMILIES, simulate


def rule(strength):
    """Orient the triples to which `strength` gives a positive number, largest first."""

    def orient(inquiry, graph):
        rated = [(strength(inquiry, graph, *t), t) for t in graph.unshielded_triples()]
        for value, (a, middle, b) in sorted(rated, reverse=True):
            if value > 0:
                graph.apply("", arc(a, middle), arc(b, middle))
        apply_meek_rules(graph)

    return orient


def each_alone(inquiry, graph):
    found = colliders.find_colliders(inquiry, graph.unshielded_triples())
    colliders.draw_colliders(graph, found, arc)
    apply_meek_rules(graph)


def pvalues(inquiry, a, b, sets):
    return [result.pvalue for result in inquiry.ask("", [question(a, b, z) for z in sets])]


def recorded_set(inquiry, graph, a, middle, b):
    given, result = inquiry.separated[a, b]
    return result.pvalue * (middle not in given)


def must_open(inquiry, graph, a, middle, b):
    given = inquiry.separated[a, b].given
    return 0 if middle in given else inquiry.alpha - pvalues(inquiry, a, b, [(*given, middle)])[0]


def largest_pvalue(inquiry, graph, a, middle, b):
    sets = [z for end in (a, b) for k in range(4) for z in combinations(graph.neighbours[end], k)]
    found = list(zip(pvalues(inquiry, a, b, sets), sets, strict=True))
    with_it, without = (max(p for p, z in found if (middle in z) == has) for has in (True, False))
    return (without > with_it) * (1 - with_it)


RULES = {
    "akci's": pc.orient,
    "each triple alone": each_alone,
    "recorded set alone": rule(recorded_set),
    "dependent at alpha with the middle": rule(must_open),
    "largest p-value of all sets": rule(largest_pvalue),
}


def measure(problems):
    rows = []
    for table, dag in problems:
        oracle = Oracle(table)
        for name, orient in RULES.items():
            with patch.object(pc, "orient", orient):
                result = discover(table, test=oracle, n_jobs=1)
            rows.append((name, score(result.graph, cpdag_of(dag))["shd"], result.n_questions))
    return pd.DataFrame(rows, columns=["rule", "shd", "questions"]).groupby("rule").mean().round(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=12)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--degree", type=float, default=2.4)
    parser.add_argument("--repeats", type=int, default=10, help="graphs a family")
    args = parser.parse_args()
    print(
        measure(
            simulate(args.columns, args.rows, family=family, degree=args.degree, rng=seed)
            for family in FAMILIES
            for seed in range(args.repeats)
        )
    )
