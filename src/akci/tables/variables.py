"""The separate arguments of one question, joined into a table."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from akci.errors import InputError
from akci.names import listed_names
from akci.tables.table import Table, as_table

_FEW_EVENTS = 20


def join_variables(variables: Mapping[str, Any], categorical: Any) -> tuple[Table, list[list[str]]]:
    """One table of all the variables' columns, and the names in it of each variable's columns."""
    _check_indexes(variables)
    parts = {label: _columns(label, values) for label, values in variables.items()}
    lengths = {label: len(columns[0][1]) for label, columns in parts.items() if columns}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{label} has {length:,}" for label, length in lengths.items())
        advice = "; put several columns side by side, as np.column_stack does"
        advice *= any(len(columns) in lengths.values() for columns in parts.values())
        raise InputError(f"the arguments must have the same number of rows, but {listed}{advice}")

    marks = listed_names(categorical, range(sum(map(len, parts.values()))))
    unused = set(marks)
    tables: dict[str, Table] = {}
    groups: list[list[str]] = []
    for label, columns in parts.items():
        groups.append([])
        for place, (own_name, values) in enumerate(columns):
            name = label if len(columns) == 1 else f"{label}[{place}]"
            name += "" if own_name is None else f" ({own_name})"
            aliases = {label, own_name, len(tables)}.intersection(marks)
            unused -= aliases
            tables[name] = _one_column(name, values, bool(aliases))
            groups[-1].append(name)
    if unused:
        raise InputError(f"categorical names {unused.pop()!r}, which is none of these columns")
    if not all(groups[:2]):
        raise InputError("x and y must each have at least one column")

    values = np.concatenate([table.values for table in tables.values()])
    for name, row in zip(groups[0] + groups[1], values, strict=False):
        for given, other in zip(groups[2], values[len(values) - len(groups[2]) :], strict=True):
            if np.array_equal(row, other, equal_nan=True) and not _may_coincide(row):
                raise InputError(f"{name} is also in z, as {given}; take it out of z")
    kinds = tuple(table.categorical[0] for table in tables.values())
    return Table(tuple(tables), values, kinds), groups


def _may_coincide(values: np.ndarray) -> bool:
    """Whether another column could be equal by chance, as one flag of rare events is to another."""
    counts = np.unique_counts(values[~np.isnan(values)]).counts
    return bool(counts.sum() - counts.max(initial=0) < _FEW_EVENTS)


def _check_indexes(variables: Mapping[str, Any]) -> None:
    """Rows are matched by position, which is wrong where pandas' labels match them otherwise."""
    indexed = [(label, v.index) for label, v in variables.items() if hasattr(v, "iloc")]
    for (first, a), (second, b) in combinations(indexed, 2):
        if len(a) != len(b) or a.equals(b):
            continue
        shared = a.isin(b)
        # A plain count from 0, as a wrapped array gets, labels nothing.
        labelled = not any(np.array_equal(index, range(len(index))) for index in (a, b))
        if shared.all() or (labelled and shared.any()):
            how = "the same index in different orders" if shared.all() else "partly different rows"
            raise InputError(
                f"{first} and {second} have {how}; align them, leaving any missing values in, or "
                "pass .to_numpy() to match their rows by position"
            )


def _columns(label: str, values: Any) -> list[tuple[Hashable, Any]]:
    """Each column of an argument, with its own name if it has one."""
    if values is None:
        return []
    if hasattr(values, "iloc"):
        return list(values.items()) if values.ndim == 2 else [(values.name, values)]
    if hasattr(values, "dtype") and getattr(values, "ndim", None) == 1:
        return [(None, values)] if len(values) else []
    array = values if isinstance(values, np.ndarray) else np.asarray(values, dtype=object)
    if array.ndim not in (1, 2):
        raise InputError(
            f"{label} must have the shape (rows,) or (rows, columns), not {array.shape}"
        )
    if array.size == 0:
        return []
    return [(None, column) for column in array.reshape(len(array), -1).T]


def _one_column(name: str, values: Any, categorical: bool) -> Table:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and not np.isinf(values).any():
        return as_table(values[:, None], [0] * categorical)
    return as_table({name: values}, [name] * categorical)
