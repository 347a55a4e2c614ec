"""`pc-refined`: choose each column's parents along a few causal orders, and keep the sparsest.

PC drops a true edge if any one of many sets happens to hide it. Along an order only one set
counts, the other parents, so such edges come back. Regressions propose, and the test decides.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from akci.graphs.cpdag import apply_meek_rules, causal_order
from akci.graphs.orientation import Orientation, arc
from akci.oracle import Oracle
from akci.search.colliders import orient_knowledge
from akci.search.inquiry import Finding, Inquiry, Question, dependence, pair_of, question
from akci.search.knowledge import Constraints
from akci.search.order_score import AdditiveScore, Design, improve_order
from akci.stats.answer import CIResult
from akci.tables.table import Table

# As shares of alpha. One test now decides an edge, where in PC it had to pass many.
_ADD_BELOW = 1 / 25
_DROP_ABOVE = 1 / 5

_MIN_ROWS = 30
_MAX_ROWS = 20_000
_MAX_TERMS = 8

# An order, and the DAG that goes with it as a boolean matrix indexed [parent, child].
Proposal = tuple[list[int], np.ndarray]


def refine(inquiry: Inquiry, pc: Orientation, known: Constraints, table: Table) -> Orientation:
    joined = pc.marks != 0
    precedes = known.later.T | known.required
    order = _sorted_along(precedes, causal_order(pc.marks, known.tier_order())[0])
    proposals = _propose(inquiry, table, order, known, precedes)

    # Two nodes with a neighbour in common are always tested, and so therefore is every collider.
    paths = joined.astype(np.float32)
    candidates = joined | (paths @ paths > 0)
    for _, guess in proposals:
        candidates |= guess | guess.T
    choice = _ParentChoice(inquiry, known, joined, candidates & ~known.forbidden)

    dag, costs = choice.along(order, joined)
    for order, guess in proposals:
        rival, rival_costs = choice.along(order, guess | joined)
        # Where the two disagree on a direction they form a cycle. Each such region can take
        # either side, and the whole stays acyclic.
        for region in map(list, nx.strongly_connected_components(_digraph(dag | rival | precedes))):
            if rival_costs[region].sum() <= costs[region].sum():
                dag[:, region], costs[region] = rival[:, region], rival_costs[region]
    dag, _ = choice.along(_sorted_along(dag | precedes, order), dag)
    _record(inquiry, choice.findings, dag, joined)
    return _class_of(inquiry, dag, known)


def _propose(
    inquiry: Inquiry, table: Table, order: list[int], known: Constraints, precedes: np.ndarray
) -> list[Proposal]:
    """The best orders of two scores, or none if the table is only a placeholder.

    Predicting a column's value finds the direction of additive effects, but is misled by other
    noise. Predicting all its terms favours no direction, and so only seeks a sparse graph.
    """
    if table.n_rows < _MIN_ROWS or len(order) < 2:
        return []
    table = inquiry.tester.oracle.table if inquiry.tester.oracle else table
    columns = list(map(table.position, inquiry.names))
    categorical = tuple(table.categorical[i] for i in columns)
    rows = np.delete(np.arange(table.n_rows), table.repeats)
    values = table.values.take(rows[:: -(-len(rows) // _MAX_ROWS)], axis=1)[columns]
    blocks = Oracle(Table(inquiry.names, values, categorical)).additive_design()
    if not all(map(len, blocks)):
        return []
    design = Design([block[:_MAX_TERMS] for block in blocks])
    related = np.zeros_like(precedes)
    for node in order:
        related[design.related(node), node] = True
    allowed = (related | related.T) & ~known.forbidden
    candidates = [frozenset(np.flatnonzero(column).tolist()) for column in allowed.T]
    lines = [t if kind else t[:1] for t, kind in zip(design.terms, categorical, strict=True)]
    by_value, by_terms = (AdditiveScore(design, t, candidates) for t in (lines, design.terms))
    # PC's order can be a trap, so the nodes' own numbering is a second start.
    starts = [order, _sorted_along(precedes, sorted(order))]
    first = max((improve_order(by_value, start, precedes) for start in starts), key=by_value.total)
    second = improve_order(by_terms, max(order, first, key=by_terms.total), precedes)
    return [(second, by_terms.dag(second)), (first, by_value.dag(first))]


def _digraph(matrix: np.ndarray) -> nx.DiGraph:
    return nx.from_numpy_array(matrix, create_using=nx.DiGraph)


def _sorted_along(precedes: np.ndarray, order: Sequence[int]) -> list[int]:
    """`order`, changed as little as it takes to put u before v wherever `precedes[u, v]`."""
    rank = {node: i for i, node in enumerate(order)}
    return list(nx.lexicographical_topological_sort(_digraph(precedes), key=rank.get))


@dataclass
class _ParentChoice:
    """Chooses parents by the test. `findings` has the last answer on each (candidate, child)."""

    inquiry: Inquiry
    known: Constraints
    joined: np.ndarray
    candidates: np.ndarray
    findings: dict[tuple[int, int], Finding] = field(default_factory=dict)

    def along(self, order: list[int], start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The DAG that grows from the edges `start`, and each node's cost in it.

        A parent costs 1. An outsider that is dependent at `alpha`, but not enough to be added,
        costs a half: otherwise a wrong order could look sparse by spreading an edge thinly.
        """
        rank = np.argsort(order)
        possible = self.candidates & (rank[:, None] < rank)
        dag = possible & start
        self.findings = {}
        turns = [self._choose(node, possible[:, node], dag[:, node]) for node in sorted(order)]
        # The nodes ask in rounds, which workers can share.
        while asking := {t: asked for t in turns if (asked := next(t, None)) is not None}:
            self.inquiry.ask("parents", [q for asked in asking.values() for q in asked])
            turns = list(asking)
        costs = dag.sum(axis=0, dtype=float)
        for (other, node), (_, result) in self.findings.items():
            costs[node] += (not dag[other, node] and result.pvalue < self.inquiry.alpha) / 2
        return dag, costs

    def _choose(
        self, node: int, possible: np.ndarray, parents: np.ndarray
    ) -> Generator[list[Question], None, None]:
        """Drop the weakest of `parents` while one is weak, and else add the strongest outsider."""
        alpha, visited = self.inquiry.alpha, set()
        while parents.tobytes() not in visited:
            visited.add(parents.tobytes())
            inside = yield from self._weigh(node, parents & ~self.known.required[:, node], parents)
            # An edge that cannot be tested stays only if PC has it.
            if weak := [
                u
                for u, result in inside.items()
                if (result.pvalue > alpha * _DROP_ABOVE if result else not self.joined[u, node])
            ]:
                parents[min(weak, key=lambda u: dependence(inside[u]))] = False
                continue
            outside = yield from self._weigh(node, possible & ~parents, parents)
            if strong := [u for u, r in outside.items() if r and r.pvalue < alpha * _ADD_BELOW]:
                parents[max(strong, key=lambda u: dependence(outside[u]))] = True

    def _weigh(
        self, node: int, others: np.ndarray, parents: np.ndarray
    ) -> Generator[list[Question], None, dict[int, CIResult | None]]:
        """Test each of `others` against the node, given the rest of its parents."""
        given = set(np.flatnonzero(parents).tolist())
        results: dict[int, CIResult | None] = dict.fromkeys(np.flatnonzero(others).tolist())
        questions = {
            u: question(u, node, given - {u})
            for u in results
            if self.inquiry.within_depth(len(given - {u}))
        }
        yield list(questions.values())
        for u, asked in questions.items():
            if result := self.inquiry.answers[asked]:
                results[u] = result
                self.findings[u, node] = Finding(asked[1], result)
        return results


def _record(
    inquiry: Inquiry, findings: dict[tuple[int, int], Finding], dag: np.ndarray, joined: np.ndarray
) -> None:
    """Where an edge was restored or dropped, the test that did so becomes the pair's evidence."""
    for (other, node), finding in findings.items():
        pair, name = pair_of(other, node), inquiry.names[node]
        before = inquiry.weakest.get(pair, finding)
        if dag[other, node] and not joined[pair]:
            given = ", ".join(str(inquiry.names[z]) for z in before.given)
            inquiry.remarks[pair] = (
                f"Plain PC drops this edge (p = {before.result.pvalue:.3g} given {{{given}}}). It "
                f"was restored, as the two are dependent given the other parents of {name}."
            )
        elif joined[pair] and not dag[other, node]:
            inquiry.remarks[pair] = (
                f"Plain PC keeps this edge, but given the parents of {name} it is too weak for "
                "the stricter level of pc-refined."
            )
        elif not joined[pair] or finding.result.pvalue < before.result.pvalue:
            continue
        inquiry.weakest[pair] = finding


def _class_of(inquiry: Inquiry, dag: np.ndarray, known: Constraints) -> Orientation:
    graph = orient_knowledge(inquiry, dag | dag.T, known, arc)
    for a, middle, b in graph.unshielded_triples():
        if dag[a, middle] and dag[b, middle]:
            x, z, y = (graph.names[i] for i in (a, middle, b))
            reason = f"{z} is a collider between {x} and {y} in the sparsest causal order found"
            graph.apply(reason, arc(a, middle), arc(b, middle))
    apply_meek_rules(graph)
    return graph
