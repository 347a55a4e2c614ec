"""Seeded tables drawn from a known causal graph, for trying out and scoring a search.

A random DAG is drawn first. Each variable is then made from its parents and fresh noise by its
family's mechanism, and is standardised, so that its variance says nothing about its depth.
"""

from collections.abc import Callable
from numbers import Integral

import networkx as nx
import numpy as np
import pandas as pd

from akci.errors import InputError

Curve = Callable[[np.ndarray], np.ndarray]
Mechanism = Callable[[list[np.ndarray], np.random.Generator], np.ndarray]

# None grows faster than a line, so that a long chain breeds no outliers.
_CURVES: tuple[Curve, ...] = (
    lambda v: v,
    lambda v: np.arctan(2 * v),
    lambda v: np.sqrt(0.5 + v * v),
    lambda v: np.sin(1.3 * v + 0.5),
    lambda v: np.logaddexp(0, 2 * v),
)
_DISTORTIONS: tuple[Curve, ...] = (np.tanh, lambda v: v + 0.2 * v * v * v, lambda v: np.exp(v / 2))


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def _weighted_sum(terms: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Weights stay away from zero, so that no edge is too weak to be found."""
    weights = rng.uniform(0.5, 1.0, len(terms)) * rng.choice([-1.0, 1.0], len(terms))
    return weights @ np.array([_standardised(term) for term in terms])


def _curved_sum(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return _weighted_sum([_CURVES[rng.integers(len(_CURVES))](v) for v in parents], rng)


def _with_noise(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return signal + rng.uniform(0.7, 1.1) * rng.standard_normal(len(signal))


def _linear(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return _with_noise(_weighted_sum(parents, rng), rng)


def _additive(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return _with_noise(_curved_sum(parents, rng), rng)


def _interacting(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    products = [np.tanh(a) * np.tanh(b) for a, b in zip(parents, parents[1:], strict=False)]
    if not products:
        return _additive(parents, rng)
    return _with_noise(0.7 * _curved_sum(parents, rng) + _weighted_sum(products, rng), rng)


def _heteroskedastic(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    spread = 0.8 * np.exp(np.tanh(_weighted_sum(parents, rng)))
    return _curved_sum(parents, rng) + spread * rng.standard_normal(len(spread))


def _post_nonlinear(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    distort = _DISTORTIONS[rng.integers(len(_DISTORTIONS))]
    return distort(_standardised(_additive(parents, rng)))


def _thresholds(parents: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    steps = [1.0 * (v > np.quantile(v, rng.uniform(0.25, 0.75))) for v in parents]
    return _with_noise(_weighted_sum(steps, rng), rng)


_MECHANISMS: dict[str, Mechanism] = {
    "linear": _linear,
    "additive": _additive,
    "interacting": _interacting,
    "heteroskedastic": _heteroskedastic,
    "post-nonlinear": _post_nonlinear,
    "thresholds": _thresholds,
    "mixed": _additive,
}
FAMILIES = tuple(_MECHANISMS)
_COLUMN_TYPES = ("continuous", "binary", "count", "category", "continuous", "ordinal")


def _observe(
    latent: np.ndarray, column_type: str, rng: np.random.Generator
) -> tuple[np.ndarray | pd.Categorical, np.ndarray]:
    """A column of this type, and the numbers through which it acts on its children.

    Those numbers are a function of the column. Were the latent values to act instead,
    conditioning on the column would not separate its parents from its children.
    """
    column: np.ndarray
    match column_type:
        case "binary":
            column = latent > rng.uniform(-0.5, 0.5)
            return column, _standardised(1.0 * column)
        case "count":
            column = rng.poisson(np.exp(1.2 + 1.5 * np.tanh(latent / 1.5)))
            return column, _standardised(np.sqrt(column))
        case "ordinal":
            column = 1 + np.digitize(latent, [-1.2, -0.4, 0.4, 1.2])
            return column, _standardised(column)
        case "category":
            codes = rng.permutation(4)[np.digitize(latent, [-0.7, 0.0, 0.7])]
            labels = pd.Categorical.from_codes(codes, ["a", "b", "c", "d"])
            return labels, _standardised(rng.permutation(4)[codes])
    return latent, latent


def _random_parents(n_columns: int, degree: float, rng: np.random.Generator) -> list[list[int]]:
    """The parents of each variable, with the variables numbered in causal order."""
    causes, effects = np.triu_indices(n_columns, k=1)
    n_edges = min(round(degree * n_columns / 2), len(causes))
    parents: list[list[int]] = [[] for _ in range(n_columns)]
    for edge in rng.choice(len(causes), n_edges, replace=False):
        parents[effects[edge]].append(causes[edge])
    return parents


def simulate(
    n_columns: int,
    n_rows: int,
    *,
    family: str = "additive",
    degree: float = 2.4,
    rng: int | np.random.Generator = 0,
) -> tuple[pd.DataFrame, nx.DiGraph]:
    """Draw a random DAG and a table from it.

    Args:
        n_columns: The columns are named x0, x1, ... Their order is unrelated to the causal order.
        n_rows: Rows are independent. For one seed, every number of rows has the same DAG and
            the same mechanisms.
        family: How a variable depends on its parents; one of `FAMILIES`.
            "linear": a weighted sum, plus Gaussian noise.
            "additive": a sum of smooth curves, not all monotone, plus noise.
            "interacting": as "additive", with products of parents.
            "heteroskedastic": as "additive", and the parents also set the noise's spread.
            "post-nonlinear": as "additive", then distorted by a monotone map.
            "thresholds": a sum of jumps, plus noise.
            "mixed": as "additive", with bool, count, ordinal and category columns as well.
        degree: The mean number of neighbours of a variable, as far as `n_columns` allows.
        rng: A seed or a generator.

    Returns:
        The table and its true graph, in which every arc has the kind "-->".
    """
    if family not in _MECHANISMS:
        raise InputError(f"there is no family {family!r}; choose from {', '.join(FAMILIES)}")
    for name, count in (("n_columns", n_columns), ("n_rows", n_rows)):
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"{name} must be a whole number of at least 1, not {count!r}")
    if not 0 <= degree < np.inf:
        raise InputError(f"degree must be a finite number of at least 0, not {degree!r}")

    generator = np.random.default_rng(rng)
    parents = _random_parents(n_columns, degree, generator)
    positions = generator.permutation(n_columns)
    types = _COLUMN_TYPES if family == "mixed" else ("continuous",)
    names = [f"x{position}" for position in range(n_columns)]
    graph = nx.DiGraph()
    graph.add_nodes_from(names)
    columns = {}
    acting: list[np.ndarray] = []
    for variable, position in enumerate(positions):
        # Own streams keep what is drawn later independent of how many rows were drawn before.
        mechanism_rng, observation_rng = generator.spawn(2)
        causes = [acting[parent] for parent in parents[variable]]
        if causes:
            latent = _MECHANISMS[family](causes, mechanism_rng)
        else:
            latent = mechanism_rng.standard_normal(n_rows)
        column_type = types[position % len(types)]
        columns[names[position]], values = _observe(
            _standardised(latent), column_type, observation_rng
        )
        acting.append(values)
        for parent in parents[variable]:
            graph.add_edge(names[positions[parent]], names[position], kind="-->")
    return pd.DataFrame({name: columns[name] for name in names}), graph
