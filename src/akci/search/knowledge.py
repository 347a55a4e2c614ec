"""What the user knows before the search: an order in time, and edges that must or cannot exist."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import networkx as nx
import numpy as np

from akci.errors import InputError
from akci.names import find_name
from akci.search.knowledge_file import read_knowledge_fields


@dataclass(frozen=True)
class Constraints:
    """Knowledge as boolean matrices over columns, indexed [cause, effect]."""

    required: np.ndarray
    forbidden: np.ndarray  # holds all that the tiers and the required edges rule out, too
    later: np.ndarray  # the cause is in a later tier, so it is not even an indirect cause

    def among(self, columns: Sequence[int]) -> "Constraints":
        block = np.ix_(columns, columns)
        return Constraints(self.required[block], self.forbidden[block], self.later[block])

    def tier_order(self) -> list[int]:
        """The columns from the earliest tier to the latest, and then those in no tier."""
        in_tier = self.later.any(axis=0) | self.later.any(axis=1)
        return np.lexsort((self.later.sum(axis=1), ~in_tier)).tolist()


@dataclass(frozen=True)
class Knowledge:
    """Background knowledge, which a search enforces whatever the data say.

    Attributes:
        tiers: Groups of columns, earliest first. No column causes one in an earlier tier,
            directly or through others. A column in no tier is free.
        required: (cause, effect) edges that the graph must have.
        forbidden: (cause, effect) edges that it must not have. Forbid both directions to keep
            two columns apart.
    """

    tiers: Sequence[Sequence[Hashable]] = ()
    required: Sequence[tuple[Hashable, Hashable]] = ()
    forbidden: Sequence[tuple[Hashable, Hashable]] = ()

    def __post_init__(self) -> None:
        for field in ("tiers", "required", "forbidden"):
            object.__setattr__(self, field, _groups(field, getattr(self, field)))
        self._check_consistent()

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Knowledge":
        """Read a .toml or .json file with this class's three fields, or Tetrad's text format."""
        try:
            return cls(**read_knowledge_fields(path))
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: {error}") from None

    @property
    def names(self) -> list[Hashable]:
        """Every name that is mentioned, once."""
        groups = (*self.tiers, *self.required, *self.forbidden)
        return list(dict.fromkeys(name for group in groups for name in group))

    def resolve(self, columns: tuple[Hashable, ...]) -> "Knowledge":
        """The same knowledge in the table's own spelling, or an error for each unknown name."""
        found, faults = {}, []
        for name in self.names:
            try:
                found[name] = _columns_meant(name, columns)
            except InputError as error:
                faults.append(f"\n  {error}")
        if faults:
            raise InputError(
                "the knowledge does not match the table. Correct or remove these names:"
                + "".join(faults)
            )

        def edges(pairs: Sequence[tuple[Hashable, Hashable]]) -> list[tuple[Hashable, Hashable]]:
            return [(u, w) for a, b in pairs for u, w in product(found[a], found[b]) if u != w]

        tiers = [[column for name in tier for column in found[name]] for tier in self.tiers]
        return Knowledge(tiers, edges(self.required), edges(self.forbidden))

    def merging(self, twins: Mapping[Hashable, Hashable]) -> "Knowledge":
        """With the edges that are forbidden to a copy also forbidden to the column that stays."""
        moved = {(twins.get(a, a), twins.get(b, b)) for a, b in self.forbidden}
        moved -= {*self.forbidden, *self.required}
        return replace(self, forbidden=[*self.forbidden, *((a, b) for a, b in moved if a != b)])

    def constraints(self, columns: Sequence[Hashable]) -> Constraints:
        """The matrices of resolved knowledge."""
        position = {name: i for i, name in enumerate(columns)}
        required, forbidden = np.zeros((2, len(columns), len(columns)), bool)
        for matrix, pairs in ((required, self.required), (forbidden, self.forbidden)):
            for cause, effect in pairs:
                matrix[position[cause], position[effect]] = True
        level = np.full(len(columns), np.nan)
        for number, tier in enumerate(self.tiers):
            level[[position[name] for name in tier]] = number
        later = level[:, None] > level
        return Constraints(required, forbidden | later | required.T, later)

    def _check_consistent(self) -> None:
        level: dict[Hashable, int] = {}
        for number, tier in enumerate(self.tiers):
            for name in tier:
                if level.setdefault(name, number) != number:
                    raise InputError(f"{name!r} is in two tiers; keep it in one")
        if not self.required:
            return
        forbidden = set(self.forbidden)
        for a, b in self.required:
            if (a, b) in forbidden:
                raise InputError(f"{a!r} --> {b!r} is both required and forbidden; remove one")
        graph = nx.DiGraph(list(self.required))
        if not nx.is_directed_acyclic_graph(graph):
            cycle = [a for a, _ in nx.find_cycle(graph)]
            raise InputError(
                f"the required edges form a cycle, {' --> '.join(map(repr, [*cycle, cycle[0]]))}; "
                "remove one of them"
            )
        for a in filter(level.__contains__, graph):
            for b in nx.dfs_preorder_nodes(graph, a):
                if level.get(b, level[a]) < level[a]:
                    raise InputError(
                        f"required edges lead from {a!r} to {b!r}, which is in an earlier tier; "
                        "change the tiers or remove the edge"
                    )


def resolved(knowledge: Any, columns: tuple[Hashable, ...]) -> Knowledge:
    """What a user gave as `knowledge`, in the spelling of the `columns`."""
    if not isinstance(knowledge, Knowledge | None):
        raise InputError("knowledge must be an akci.Knowledge; Knowledge.read(path) reads a file")
    return (knowledge or Knowledge()).resolve(columns)


def _groups(field: str, value: Any) -> tuple[tuple[Hashable, ...], ...]:
    """A list of lists of names as tuples, refusing look-alikes such as a list of strings."""
    is_tiers = field == "tiers"

    def misshapen(part: Any) -> InputError:
        shape = '[["age", "sex"], ["dose"]]' if is_tiers else '[("cause", "effect"), ...]'
        return InputError(f"{field} must look like {shape}, but it has {part!r}")

    def items(part: Any, ordered: bool) -> tuple[Any, ...]:
        unordered = ordered and isinstance(part, set | frozenset)
        if unordered or isinstance(part, str | bytes | dict) or not isinstance(part, Iterable):
            raise misshapen(part)
        return tuple(part)

    groups = tuple(
        items(group, not is_tiers) for group in items(() if value is None else value, is_tiers)
    )
    for group in groups:
        if not all(isinstance(name, Hashable) and name is not None for name in group):
            raise misshapen(group)
        if not is_tiers and (len(group) != 2 or group[0] == group[1]):
            raise misshapen(group)
    return groups


def _columns_meant(name: Hashable, columns: tuple[Hashable, ...]) -> list[Hashable]:
    """The column of that name, else the only one spelled alike, else those that `*` matches."""
    if name not in columns:
        text = str(name)
        # Tetrad writes a period for a space.
        for spell in (str, lambda known: str(known).casefold().replace(" ", ".")):
            alike = [known for known in columns if spell(known) == spell(text)]
            if len(alike) == 1:
                return alike
        if text.count("*") == 1:
            pattern = re.compile(".*".join(map(re.escape, text.split("*"))))
            if matched := [known for known in columns if pattern.fullmatch(str(known))]:
                return matched
    return [columns[find_name(name, columns)]]
