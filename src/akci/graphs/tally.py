"""Several graphs on the same nodes, pair by pair."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import networkx as nx

from akci.graphs.marks import edge_list
from akci.names import name_order

# The asymmetric kinds of edge, read from their other end.
MIRRORED = {"-->": "<--", "o->": "<-o", "--o": "o--"}


def tally(graphs: Sequence[nx.DiGraph]) -> dict[tuple[Hashable, Hashable], list[str]]:
    """For each pair that some graph joins, in order of name, its edge in every graph or ""."""
    kinds: dict[tuple[Hashable, Hashable], list[str]] = defaultdict(lambda: [""] * len(graphs))
    for number, graph in enumerate(graphs):
        for a, b, kind in edge_list(graph):
            if name_order(a) > name_order(b):
                a, b, kind = b, a, MIRRORED[kind]
            kinds[a, b][number] = kind
    return {pair: kinds[pair] for pair in sorted(kinds, key=lambda p: [*map(name_order, p)])}
