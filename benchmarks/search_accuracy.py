"""Wrong edges and structural Hamming distance of pc and pc-refined, on any table."""

import argparse

import networkx as nx
import numpy as np
import pandas as pd

from akci.graphs.cpdag import cpdag_of
from akci.graphs.marks import as_graph
from akci.graphs.reading import read_graph
from akci.graphs.scores import score
from akci.search.discovery import discover
from akci.simulation import FAMILIES, simulate
from akci.tables.reading import read_table


def causal_learn_pc(table):
    from causallearn.search.ConstraintBased.PC import pc

    np.random.seed(0)  # noqa: NPY002
    numbers = table.apply(lambda c: c if c.dtype.kind in "fiu" else pd.factorize(c)[0])
    data = numbers.to_numpy(float)
    return as_graph(pc(data, 0.05, "rcit", show_progress=False, node_names=list(table.columns)))


def measure(table, dag, with_peer):
    plain = discover(table)
    refined = discover(table, test=plain.oracle, algorithm="pc-refined")
    graphs = {"pc": plain.graph, "pc-refined": refined.graph}
    if with_peer:
        graphs["causal-learn, rcit"] = causal_learn_pc(table)
    truth = cpdag_of(dag) if nx.is_directed_acyclic_graph(dag) else dag
    for name, graph in graphs.items():
        scores = score(graph, truth)
        yield {
            "search": name,
            "wrong edges": len({*map(frozenset, graph.edges)} ^ {*map(frozenset, dag.edges)}),
            "skeleton F1": scores["adjacency_f1"],
            "shd": scores["shd"],
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", nargs=2, metavar=("TABLE", "TRUTH"))
    parser.add_argument("--rows", type=int, default=1000, help="of a real table, the first ones")
    parser.add_argument("--columns", type=int, default=12)
    parser.add_argument("--degree", type=float, default=2.4)
    parser.add_argument("--repeats", type=int, default=10, help="graphs a family")
    parser.add_argument("--peer", action="store_true", help="add causal-learn's pc with rcit")
    args = parser.parse_args()
    if args.real:
        table, dag = read_table(args.real[0]).head(args.rows), read_graph(args.real[1])
        varying = [name for name in table if name in dag and table[name].nunique() > 1]
        rows = measure(table[varying], dag.subgraph(varying), args.peer)
        print(pd.DataFrame(rows).round(3).to_string(index=False))
    else:
        found = pd.DataFrame(
            {"family": family, **row}
            for family in FAMILIES
            for seed in range(args.repeats)
            for row in measure(
                *simulate(args.columns, args.rows, family=family, degree=args.degree, rng=seed),
                args.peer,
            )
        )
        print(
            found.pivot_table(index="family", columns="search", margins=True).round(2).to_string()
        )
