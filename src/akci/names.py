"""Column names, which may be of any hashable type: finding them, and putting them in order."""

import difflib
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from akci.errors import InputError

_NAMES_LISTED = 12


def name_order(name: Hashable) -> tuple[bool, Any]:
    """A sort key for column names of mixed types: numbers first, then text."""
    return (False, name) if isinstance(name, Real) else (True, str(name))


def some_names(names: Sequence[Hashable]) -> str:
    """The first few for a message, and how many more there are."""
    more = f" and {len(names) - _NAMES_LISTED:,} more" * (len(names) > _NAMES_LISTED)
    return ", ".join(map(repr, names[:_NAMES_LISTED])) + more


def find_name(name: Hashable, names: tuple[Hashable, ...]) -> int:
    """The position of `name`, or an error that suggests the nearest one."""
    if isinstance(name, Hashable) and name in names:
        return names.index(name)
    spelled = {str(known).casefold(): known for known in names}
    text = str(name).casefold()
    if "," in text and spelled.keys() >= set(text.replace(",", " ").split()):
        advice = "give each name on its own, with no comma"
    elif nearest := difflib.get_close_matches(text, spelled, n=1, cutoff=0.5):
        advice = f"the nearest name is {spelled[nearest[0]]!r}"
    else:
        advice = f"the columns are {some_names(names)}"
    raise InputError(f"there is no column {name!r}; {advice}")


def find_names(wanted: Iterable[Hashable] | None, names: tuple[Hashable, ...]) -> list[int]:
    """The positions of the `listed_names`."""
    return [find_name(name, names) for name in listed_names(wanted, names)]


def listed_names(wanted: Any, names: Sequence[Hashable]) -> list[Hashable]:
    """The names that a list, a single name, or a mask with a bool for each of `names` means."""
    if wanted is None:
        return []
    listed = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else [*wanted]
    # As names, False and True would find the columns 0 and 1.
    if not listed or not all(map(_is_bool, listed)) or any(map(_is_bool, names)):
        return listed
    if len(listed) != len(names):
        raise InputError(f"a mask needs a bool for each of {len(names)} columns, not {len(listed)}")
    return list(compress(names, listed))


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)
