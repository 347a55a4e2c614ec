import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from akci.errors import InputError
from akci.graphs.cpdag import cpdag_of
from akci.search.discovery import discover
from akci.search.knowledge import Knowledge
from akci.simulation import simulate

pytest.importorskip("dowhy")

from akci_adapters import dowhy as adapter  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::akci_adapters.dowhy.UnorientedEdgeWarning")


def estimate(result, table, treatment, outcome, **options):
    return adapter.estimate_effect(
        result, table, treatment, outcome, method_name="backdoor.linear_regression", **options
    )


@pytest.fixture
def chain():
    """0 --> 1 --> 2 with slopes of 1, as an array. Data cannot orient a chain."""
    return np.random.default_rng(0).normal(size=(2_000, 3)).cumsum(axis=1)


def test_an_unoriented_edge_is_reported_whichever_way_it_was_picked(chain):
    result = discover(chain, alpha=0.01)
    for treatment, outcome, first_step in [(0, 2, {0, 1}), (2, 0, {2, 1})]:
        with pytest.warns(adapter.UnorientedEdgeWarning, match="did not orient"):
            (edge,) = estimate(result, chain, treatment, outcome).unoriented
        assert set(edge) == first_step
        assert result.to_dag().has_edge(*edge)


def test_knowledge_settles_the_direction(chain):
    result = discover(chain, alpha=0.01, knowledge=Knowledge(required=[(0, 1)]))
    assert estimate(result, chain, 0, 2, treatment_value=2).value == pytest.approx(2, abs=0.2)
    assert estimate(result, chain, 2, 0).value == 0


def test_a_coded_confounder_is_adjusted_for_as_a_category():
    rng = np.random.default_rng(0)
    site, noise = rng.integers(3, size=2_000), rng.normal(size=(2, 2_000))
    treated = (site == 1) + noise[0] > 0.5
    table = pd.DataFrame(
        {"site": site, "treated": treated, "y": treated + 3 * (site == 1) + noise[1]}
    )
    order = Knowledge(tiers=[["site"], ["treated"], ["y"]])
    result = discover(table, categorical=["site"], knowledge=order)
    assert estimate(result, table, "treated", "y").value == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("seed", range(6))
def test_adjustments_and_reported_edges_agree_with_every_equivalent_dag(seed):
    _, truth = simulate(5, 1, degree=2.4, rng=seed)
    cpdag, names = cpdag_of(truth), list(truth)
    weights = nx.to_numpy_array(truth) * np.random.default_rng(seed).uniform(0.5, 1, (5, 5))
    mixing = np.linalg.inv(np.eye(5) - weights)
    covariance = pd.DataFrame(mixing.T @ mixing, names, names)

    def colliders(dag):
        triples = ((a, b, c) for c in dag for a, b in itertools.permutations(dag.pred[c], 2))
        return {(a, b, c) for a, b, c in triples if b not in nx.all_neighbors(dag, a)}

    def effect(dag, treatment, outcome):
        if outcome in dag.pred[treatment]:
            return 0
        inputs = [treatment, *dag.pred[treatment]]
        return np.linalg.solve(covariance.loc[inputs, inputs], covariance.loc[inputs, outcome])[0]

    turned = itertools.product(*([(a, b), (b, a)] for a, b in truth.edges))
    dags = [nx.compose(nx.create_empty_copy(truth), nx.DiGraph(list(arcs))) for arcs in turned]
    dags = [d for d in dags if nx.is_directed_acyclic_graph(d) and colliders(d) == colliders(truth)]
    for pair in itertools.permutations(names, 2):
        adjusted = adapter._adjustment_graph(truth, *pair)
        slope = effect(adjusted, *pair) if adjusted.has_edge(*pair) else 0
        assert slope == pytest.approx(effect(truth, *pair))
        disagree = np.ptp([effect(dag, *pair) for dag in dags]) > 1e-9
        assert bool(adapter._undecided_neighbours(cpdag, *pair)) == disagree


def test_bad_input_is_named(chain):
    table = pd.DataFrame(chain, columns=["dose", "level", "pain"])
    result = discover(table, knowledge=Knowledge(tiers=[["dose"], ["level"], ["pain"]]))
    with pytest.raises(InputError, match="nearest name is 'dose'"):
        estimate(result, table, "dos", "pain")
    with pytest.raises(InputError, match="both the treatment and the outcome"):
        estimate(result, table, "dose", "dose")
    with pytest.raises(InputError, match="no column 'pain'"):
        estimate(result, table[["dose", "level"]], "dose", "pain")
    with pytest.raises(InputError, match="'dose' is a category"):
        estimate(result, table.assign(dose="high"), "dose", "pain")
    with pytest.raises(InputError, match="backdoor"):
        adapter.estimate_effect(result, table, "dose", "pain", method_name="iv.any")
    with pytest.raises(InputError, match=r"missing values in \['pain'\]"):
        estimate(result, table.assign(pain=np.nan), "dose", "pain")
    with pytest.raises(InputError, match="PAG"):
        estimate(discover(table, algorithm="fci"), table, "dose", "pain")


def test_a_column_that_was_set_aside_has_no_effect_of_zero(chain):
    table = np.c_[chain, 1000 * chain[:, 2]]
    result = discover(table)
    (copy,) = result.set_aside
    with pytest.raises(InputError, match="set aside.*copy"):
        estimate(result, table, 1, copy)


def test_a_date_is_adjusted_for():
    rng = np.random.default_rng(0)
    day, noise = rng.integers(300, size=1_000), rng.normal(size=(2, 1_000))
    dose = day / 100 + noise[0]
    table = pd.DataFrame({"dose": dose, "outcome": 2 * dose + day / 50 + noise[1]})
    table["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    result = discover(table, knowledge=Knowledge(tiers=[["date"], ["dose"], ["outcome"]]))
    assert estimate(result, table, "dose", "outcome").value == pytest.approx(2, abs=0.12)


def test_numbers_in_text_are_numbers_as_they_were_to_the_search(chain):
    table = pd.DataFrame(chain.round(3), columns=["price", "dose", "outcome"])
    result = discover(
        table, knowledge=Knowledge(required=[("price", "outcome")], tiers=[[n] for n in table])
    )
    text = table.assign(price=table["price"].astype(str), dose=table["dose"].map("{} mg".format))
    clean, spelled = (estimate(result, each, "dose", "outcome").value for each in (table, text))
    assert spelled == pytest.approx(clean)
