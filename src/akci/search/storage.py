"""The JSON form of a result. Columns are listed once, and referred to by position after that."""

import json
import math
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from akci.errors import InputError
from akci.graphs.marks import edge_list, from_networkx, to_networkx
from akci.search.evidence import Evidence

FORMAT = "akci-discovery"
VERSION = 1

_NUMBER = int | float
_SETTINGS = {"algorithm": str, "test": str, "alpha": _NUMBER, "n_rows": int, "categorical": list}


def to_json(fields: dict[str, Any]) -> str:
    position = {name: i for i, name in enumerate(fields["graph"])}
    content = {
        "format": FORMAT,
        "version": VERSION,
        "columns": list(position),
        "edges": [[position[a], position[b], kind] for a, b, kind in edge_list(fields["graph"])],
        "order": [position[name] for name in fields["order"]],
        "set_aside": [[position[name], why] for name, why in fields["set_aside"].items()],
        **{
            key: fields[key]
            for key in ("notes", "conflicts", "settings", "versions", "n_questions", "seconds")
        },
        "pairs": [
            [
                *pair,
                [position[name] for name in found.given],
                *(None if math.isnan(x) else x for x in (found.pvalue, found.strength)),
                found.n,
                found.remarks,
            ]
            for pair, found in sorted(fields["pairs"].items())
        ],
    }
    entries = (
        f' "{key}": {json.dumps(value, ensure_ascii=False, default=_plain)}'
        for key, value in content.items()
    )
    return "{\n" + ",\n".join(entries) + "\n}\n"


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def from_json(data: bytes) -> dict[str, Any]:
    """The fields of a Discovery."""
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not JSON ({error}); load what Discovery.save wrote") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("this is not a saved akci result; load what Discovery.save wrote")
    if content.get("version") != VERSION:
        raise InputError(
            f"the file has format version {content.get('version')!r}, and this release reads "
            f"version {VERSION}; upgrade akci"
        )
    try:
        return _fields(content)
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"the saved result is damaged ({fault}); save it again") from None


def _fields(content: dict[str, Any]) -> dict[str, Any]:
    names = dict(enumerate(map(_name, _checked(content["columns"], list))))
    if len(set(names.values())) < len(names):
        raise ValueError("two columns have one name")
    arcs = nx.DiGraph()
    arcs.add_nodes_from(names.values())
    arcs.add_edges_from((names[a], names[b], {"kind": kind}) for a, b, kind in content["edges"])
    graph = to_networkx(*from_networkx(arcs))
    pairs = {
        (min(a, b), max(a, b)): Evidence(
            graph.has_edge(names[a], names[b]) or graph.has_edge(names[b], names[a]),
            tuple(names[z] for z in given),
            _number(pvalue),
            _number(strength),
            _checked(n, int),
            tuple(_texts(remarks)),
        )
        for a, b, given, pvalue, strength, n, remarks in content["pairs"]
    }
    settings = _checked(content["settings"], dict)
    for key, kind in _SETTINGS.items():
        _checked(settings[key], kind)
    order = tuple(names[i] for i in content["order"])
    set_aside = {names[i]: _checked(why, str) for i, why in content["set_aside"]}
    if settings["algorithm"] != "fci" and {*order, *set_aside} != set(graph):
        raise ValueError("the causal order leaves out a column")
    return {
        "graph": graph,
        "pairs": pairs,
        "order": order,
        "set_aside": set_aside,
        "notes": _texts(content["notes"]),
        "conflicts": _texts(content["conflicts"]),
        "settings": settings,
        "versions": _checked(content["versions"], dict),
        "n_questions": _checked(content["n_questions"], int),
        "seconds": _number(content["seconds"]),
    }


def _name(value: Any) -> Hashable:
    """JSON turns the tuples of a MultiIndex into lists."""
    return tuple(map(_name, value)) if isinstance(value, list) else _checked(value, str | _NUMBER)


def _number(value: Any) -> float:
    return math.nan if value is None else float(_checked(value, _NUMBER))


def _texts(values: Any) -> list[str]:
    return [_checked(value, str) for value in _checked(values, list)]


def _checked(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r:.40} has the wrong type")
    return value
