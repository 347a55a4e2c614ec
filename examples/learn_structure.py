"""Learn a causal graph from the diabetes table: with akci's search, then with causal-learn's."""

from pathlib import Path

from causallearn.search.ConstraintBased.PC import pc

import akci
from akci_adapters.causal_learn import to_networkx

path = Path(__file__).with_name("diabetes.csv")
table = akci.read_table(path, drop=["cholesterol_hdl_ratio"])  # computed from two other columns

# Nothing causes age or sex, and the progression was measured a year after the rest.
baseline = table.columns.drop(["age", "sex", "progression"])
knowledge = akci.Knowledge(tiers=[["age", "sex"], baseline, ["progression"]])
result = akci.discover(table, knowledge=knowledge)
print(result)
print(result.explain("glucose", "progression"))

# Importing the adapter gave causal-learn the test "akci". This search has no knowledge.
names = list(table.columns)
found = pc(table.to_numpy(), indep_test="akci", node_names=names, show_progress=False)
print("\ncausal-learn's pc with the same test:")
for source, target, kind in to_networkx(found).edges(data="kind"):
    if kind == "-->" or source < target:  # an undirected edge is two arcs
        print(f"  {source} {kind} {target}")
