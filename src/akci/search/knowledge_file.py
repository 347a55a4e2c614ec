"""Knowledge files: TOML, JSON, and the text format of Tetrad."""

import json
import os
import re
import tomllib
from itertools import permutations, product
from pathlib import Path
from typing import Any

from akci.errors import InputError

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")


def read_knowledge_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keyword arguments of `Knowledge` that a file holds. Its suffix gives its format."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text; save it as UTF-8") from None
    suffix = Path(path).suffix.lower()
    if suffix not in (".json", ".toml"):
        return _parse_tetrad(text)
    try:
        fields = json.loads(text) if suffix == ".json" else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the file is not valid {suffix[1:].upper()}: {error}") from None
    if not isinstance(fields, dict):
        raise InputError("expected an object with the keys tiers, required and forbidden")
    if unknown := sorted(fields.keys() - {"tiers", "required", "forbidden"}):
        raise InputError(f"unknown key {unknown[0]!r}; the keys are tiers, required and forbidden")
    return fields


def _parse_tetrad(text: str) -> dict[str, Any]:
    tiers: dict[int, list[str]] = {}
    flags: dict[int, str] = {}
    required: list[tuple[str, ...]] = []
    forbidden: list[tuple[str, ...]] = []
    section, commas = None, False
    lines = (
        (number, line)
        for number, line in enumerate(map(str.strip, text.split("\n")), 1)
        if line and not line.startswith(("//", "#"))
    )

    def names(part: str) -> list[str]:
        bare = r"[^,\s][^,]*" if commas else r"\S+"
        return [a or b.strip() for a, b in re.findall(f'"([^"]+)"|({bare})', part)]

    for number, line in lines:
        edges = required if section in ("requiredirect", "requiredgroup") else forbidden
        if line.lower().startswith("/knowledge"):
            commas = "comma" in line.lower()
        elif line.lower() in _SECTIONS:
            section = line.lower()
        elif section is None:
            raise InputError(
                f"line {number}: expected one of Tetrad's sections ({', '.join(_SECTIONS)}), but "
                f"found {line[:60]!r}. A TOML or JSON file needs the suffix .toml or .json"
            )
        elif section == "addtemporal":
            tier = re.fullmatch(r"(\d{1,9})([*-]*)(\s.*)?", line)
            if not tier:
                raise InputError(
                    f"line {number}: expected a tier's number and then its names, as in "
                    f"'1 age sex', but found {line[:60]!r}"
                )
            tiers.setdefault(int(tier[1]), []).extend(names(tier[3] or ""))
            flags[int(tier[1])] = flags.get(int(tier[1]), "") + tier[2]
        elif section.endswith("group"):
            _, effects = next(lines, (0, ""))
            if not effects or effects.lower() in _SECTIONS:
                raise InputError(f"line {number}: add a line of effects below these causes")
            edges += [(a, b) for a, b in product(names(line), names(effects)) if a != b]
        elif len(pair := names(line)) == 2:
            edges.append(tuple(pair))
        else:
            raise InputError(
                f"line {number}: expected a cause and an effect, but found {line[:60]!r}. "
                "Put double quotes around a name that has spaces"
            )
    if section is None:
        raise InputError(f"the file has none of Tetrad's sections ({', '.join(_SECTIONS)})")
    for level, members in tiers.items():
        if "*" in flags[level]:
            forbidden += permutations(dict.fromkeys(members), 2)
        if "-" in flags[level]:
            distant = [name for other in tiers if other > level + 1 for name in tiers[other]]
            forbidden += product(members, distant)
    return {
        "tiers": [tiers[k] for k in sorted(tiers)],
        "required": required,
        "forbidden": forbidden,
    }
