"""`pc-refined`: choose each column's parents along a few causal orders, and keep the sparsest.

PC drops a true edge if any one of many sets happens to hide it. Along an order there is only one
set that counts, the other parents, so such edges come back.
"""

from collections.abc import Generator
from dataclasses import dataclass, field
from functools import reduce

import networkx as nx
import numpy as np

from akci.graphs.cpdag import apply_meek_rules, causal_order
from akci.graphs.orientation import Orientation, arc
from akci.oracle import Oracle
from akci.search.colliders import orient_knowledge
from akci.search.inquiry import Finding, Inquiry, Question, dependence, pair_of, question
from akci.search.knowledge import Constraints
from akci.search.order_score import MAX_TERMS, AdditiveScore, improve_order
from akci.stats.answer import CIResult
from akci.tables.table import Table

CFG = dict(add=25, drop=5, kinds=("value",), starts=1, tie=0, near=True)
_MIN_ROWS = 30
_MAX_ROWS = 20_000


@dataclass
class Family:
    """A node's parents along one order, and the last answer on each node that was considered."""

    parents: set[int]
    findings: dict[int, Finding] = field(default_factory=dict)


def refine(inquiry: Inquiry, pc: Orientation, known: Constraints, table: Table) -> Orientation:
    joined = pc.marks != 0
    precedes = known.later.T | known.required
    order = _respecting(precedes, causal_order(pc.marks, known.tier_order())[0])
    orders = [order]
    # Pairs with a common neighbour are always tested, so that every collider is.
    candidates = joined | (joined.astype(np.float32) @ joined.astype(np.float32) > 0)
    if table.n_rows >= _MIN_ROWS and len(order) > 1 and np.nanstd(table.values) > 0:
        oracle = inquiry.tester.oracle or Oracle(table)
        at = [oracle.table.position(name) for name in inquiry.names]
        rows = slice(None, None, -(-table.n_rows // _MAX_ROWS))
        design = oracle.additive_design()
        terms = [design[i][:MAX_TERMS, rows] for i in at]
        for kind in CFG["kinds"]:
            targets = [
                block
                if oracle.table.categorical[i]
                else np.nan_to_num(oracle.scaled(i)[None, rows])
                if kind == "value"
                else block[:kind]
                for i, block in zip(at, terms, strict=True)
            ]
            score = AdditiveScore(terms, targets, ~known.forbidden)
            starts = [
                order,
                _respecting(precedes, order[::-1]),
                _respecting(precedes, list(range(len(order)))),
            ][: CFG["starts"]]
            orders.append(max((improve_order(score, o, precedes) for o in starts), key=score.total))
            for node, others in enumerate(score.candidates):
                candidates[list(others), node] = True
    candidates &= ~known.forbidden
    choices = [_choose_along(inquiry, o, joined, candidates, known) for o in orders]
    CFG["choices"] = choices
    CFG["orders"] = orders
    families = reduce(lambda a, b: _sparser(a, b, precedes), choices)
    _record(inquiry, families, joined)
    return _class_of(inquiry, families, known)


def _respecting(precedes: np.ndarray, order: list[int]) -> list[int]:
    rank = {node: i for i, node in enumerate(order)}
    graph = nx.from_numpy_array(precedes, create_using=nx.DiGraph)
    return list(nx.lexicographical_topological_sort(graph, key=rank.get))


def _choose_along(
    inquiry: Inquiry,
    order: list[int],
    joined: np.ndarray,
    candidates: np.ndarray,
    known: Constraints,
) -> list[Family]:
    """Every node's family. The nodes ask in rounds, which workers can share."""
    families, turns = {}, []
    for rank, node in enumerate(order):
        earlier = {u for u in order[:rank] if candidates[u, node]}
        families[node] = Family({u for u in earlier if joined[u, node]})
        required = set(np.flatnonzero(known.required[:, node]).tolist())
        turns.append(_choose_parents(inquiry, node, families[node], earlier, required))
    asking = {turn: next(turn, None) for turn in turns}
    while asking := {turn: asked for turn, asked in asking.items() if asked is not None}:
        inquiry.ask("parents", [q for asked in asking.values() for q in asked])
        asking = {turn: next(turn, None) for turn in asking}
    return [families[node] for node in sorted(families)]


def _choose_parents(
    inquiry: Inquiry, node: int, family: Family, earlier: set[int], required: set[int]
) -> Generator[list[Question], None, None]:
    """Drop the weakest parent while one is weak, and else add the strongest if it is strong."""
    parents, visited = family.parents, set()

    def weigh(others: set[int]) -> Generator[list[Question], None, dict[int, CIResult]]:
        questions = {u: question(u, node, parents - {u}) for u in sorted(others)}
        questions = {u: q for u, q in questions.items() if inquiry.within_depth(len(q[1]))}
        yield list(questions.values())
        results = inquiry.ask("parents", list(questions.values()))
        answered = {u: r for u, r in zip(questions, results, strict=True) if r is not None}
        family.findings.update({u: Finding(questions[u][1], r) for u, r in answered.items()})
        return answered

    while frozenset(parents) not in visited:
        visited.add(frozenset(parents))
        inside = yield from weigh(parents - required)
        if weak := [u for u in inside if inside[u].pvalue > inquiry.alpha / CFG["drop"]]:
            parents.remove(min(weak, key=lambda u: dependence(inside[u])))
            continue
        outside = yield from weigh(earlier - parents)
        if strong := [u for u in outside if outside[u].pvalue < inquiry.alpha / CFG["add"]]:
            parents.add(max(strong, key=lambda u: dependence(outside[u])))


def _sparser(first: list[Family], second: list[Family], precedes: np.ndarray) -> list[Family]:
    """The sparser of two DAGs, chosen apart in each region where their directions disagree."""
    union = nx.from_numpy_array(precedes, create_using=nx.DiGraph)
    for families in (first, second):
        union.add_edges_from((u, v) for v, family in enumerate(families) for u in family.parents)
    best = list(first)
    for region in nx.strongly_connected_components(union):
        if sum(len(second[v].parents) - len(first[v].parents) for v in region) < CFG["tie"]:
            for v in region:
                best[v] = second[v]
    return best


def _record(inquiry: Inquiry, families: list[Family], joined: np.ndarray) -> None:
    """Where an edge was restored or dropped, the test that did so becomes the pair's evidence."""
    for node, family in enumerate(families):
        for other, finding in family.findings.items():
            pair, adjacent = pair_of(other, node), other in family.parents
            if adjacent == joined[pair] or node in families[other].parents:
                continue
            name = inquiry.names[node]
            if adjacent:
                inquiry.remarks[pair] = (
                    f"Plain PC drops this edge. It was restored, because the two are dependent "
                    f"given the other parents of {name}."
                )
            else:
                inquiry.remarks[pair] = (
                    f"Plain PC keeps this edge, but given the parents of {name} the evidence for "
                    f"it is too weak."
                )
            inquiry.weakest[pair] = finding


def _class_of(inquiry: Inquiry, families: list[Family], known: Constraints) -> Orientation:
    dag = np.zeros_like(known.required)
    for node, family in enumerate(families):
        dag[list(family.parents), node] = True
    graph = orient_knowledge(inquiry, dag | dag.T, known, arc)
    for a, middle, b in graph.unshielded_triples():
        if dag[a, middle] and dag[b, middle]:
            x, z, y = (graph.names[i] for i in (a, middle, b))
            reason = f"{z} is a collider between {x} and {y} in the sparsest causal order found"
            graph.apply(reason, arc(a, middle), arc(b, middle))
    apply_meek_rules(graph)
    return graph
