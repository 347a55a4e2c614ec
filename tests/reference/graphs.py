"""Separation, CPDAGs and PAGs by their definitions. Nothing here uses an orientation rule.

A mixed graph is a dict {(a, b): the mark at b}, with the marks "-", ">" and "o".
"""

from itertools import combinations

import networkx as nx


def random_dag(rng, n_nodes, n_edges):
    order = rng.permutation(n_nodes).tolist()
    pairs = list(combinations(order, 2))
    dag = nx.empty_graph(n_nodes, nx.DiGraph)
    dag.add_edges_from(pairs[i] for i in rng.permutation(len(pairs))[:n_edges])
    return dag


def marks_of(dag):
    return dict.fromkeys(dag.edges, ">") | {(b, a): "-" for a, b in dag.edges}


def kinds_of(marks):
    """{(source, target): kind}, as the arcs of a result's networkx graph should be."""
    spelled = {(a, b): marks[b, a].replace(">", "<") + "-" + marks[a, b] for a, b in marks}
    return {arc: kind for arc, kind in spelled.items() if kind not in ("<--", "<-o", "o--")}


class MixedGraph:
    def __init__(self, marks):
        self.marks = marks
        self.around = {}
        for a, b in marks:
            self.around.setdefault(a, []).append(b)

    def ancestors(self, nodes):
        found, stack = set(nodes), list(nodes)
        while stack:
            b = stack.pop()
            for a in self.around.get(b, ()):
                if a not in found and self.marks[a, b] == ">" and self.marks[b, a] == "-":
                    found.add(a)
                    stack.append(a)
        return found

    def separated(self, x, y, given):
        """No walk from x to y has all its colliders, and none of its other nodes, in `given`."""
        stack = [(b, self.marks[x, b]) for b in self.around.get(x, ())]
        seen = set(stack)
        while stack:
            b, mark = stack.pop()
            if b == y:
                return False
            for c in self.around[b]:
                step = c, self.marks[b, c]
                if (mark == self.marks[c, b] == ">") == (b in given) and step not in seen:
                    seen.add(step)
                    stack.append(step)
        return True

    def is_ancestral(self):
        """No arrowhead is at an ancestor of its edge's other end, or meets a `---` edge."""
        ancestors = {a: self.ancestors([a]) for a in self.around}
        heads = {b for (_, b), mark in self.marks.items() if mark == ">"}
        return not any(
            b in ancestors[a] if mark == ">" else self.marks[b, a] == "-" and b in heads
            for (a, b), mark in self.marks.items()
        )


def perfect_test(dag, selected=()):
    graph = MixedGraph(marks_of(dag))
    return lambda x, y, given: float(graph.separated(x, y, {*given, *selected}))


def true_separators(dag, observed, selected=()):
    """If any observed set separates a pair, then their observed ancestors do."""
    graph = MixedGraph(marks_of(dag))
    candidates = {
        (x, y): graph.ancestors([x, y, *selected]).intersection(observed) - {x, y}
        for x, y in combinations(observed, 2)
    }
    return {p: z for p, z in candidates.items() if graph.separated(*p, {*z, *selected})}


def equivalent_graphs(separators, options):
    """Every ancestral graph in which the separators separate, from {edge: its possible marks}.

    The edge with the fewest options goes next, which keeps the enumeration short.
    """

    def fits(marks, a, b, at_a, at_b):
        """The middle of an unshielded triple must block the path between its ends."""
        for x, z, at_z in ((a, b, at_b), (b, a, at_a)):
            for (y, end), mark in marks.items():
                given = separators.get((min(x, y), max(x, y))) if end == z else None
                if given is not None and (at_z == mark == ">") == (z in given):
                    return False
        return True

    def extend(marks, left):
        graph = MixedGraph(marks)
        if not graph.is_ancestral():
            return
        if not left:
            if all(graph.separated(*pair, given) for pair, given in separators.items()):
                yield marks
            return
        a, b = min(left, key=lambda edge: len(left[edge]))
        for at_a, at_b in left[a, b]:
            new = {(b, a): at_a, (a, b): at_b}
            rest = {
                edge: [o for o in ends if fits(new, *edge, *o)] if a in edge or b in edge else ends
                for edge, ends in left.items()
                if edge != (a, b)
            }
            if all(rest.values()):
                yield from extend(marks | new, rest)

    return extend({}, options)


def true_cpdag(dag, required=(), forbidden=()):
    """An edge is directed if every equivalent DAG that obeys the knowledge directs it so."""
    banned = {*forbidden, *((b, a) for a, b in required)}
    options = {
        (a, b): [ends for arc, ends in (((a, b), "->"), ((b, a), ">-")) if arc not in banned]
        for a, b in dag.edges
    }
    members = list(equivalent_graphs(true_separators(dag, sorted(dag)), options))
    return kinds_of({e: ">" if all(m[e] == ">" for m in members) else "-" for e in members[0]})


def true_pag(dag, observed, selected=()):
    """A mark is a circle unless every equivalent maximal ancestral graph has the same one."""
    separators = true_separators(dag, sorted(observed), selected)
    edge_types = ["->", ">-", ">>"] + ["--"] * bool(selected)
    options = {e: edge_types for e in combinations(sorted(observed), 2) if e not in separators}
    marks = dict(next(equivalent_graphs(separators, options)))
    for a, b in options:
        for side, end in enumerate([(b, a), (a, b)]):
            if marks[end] == "o":
                continue
            others = [ends for ends in options[a, b] if ends[side] != marks[end]]
            if member := next(equivalent_graphs(separators, options | {(a, b): others}), None):
                marks.update({e: "o" for e in member if member[e] != marks[e]})
            else:
                options[a, b] = [ends for ends in options[a, b] if ends not in others]
    return kinds_of(marks)
