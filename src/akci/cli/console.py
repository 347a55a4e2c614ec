"""Results on standard output, and remarks on standard error."""

import os
import re
import sys

_OPTIONS = {
    "alpha": "--alpha",
    "degree": "--degree",
    "max_depth": "--max-depth",
    "n_columns": "--nodes",
    "n_jobs": "--jobs",
    "n_rows": "--rows",
}
_ADVICE = {
    r'algorithm="([\w-]+)"': r"--algorithm \1",
    r"more, in \.violations": "more, in the report",
}


def show(line: str) -> None:
    """Print a result. A narrow code page or a closed pipe must not cost the user the files."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(line: str) -> None:
    """Print a remark, with the library's advice spelled as it is typed here."""
    for in_python, here in _ADVICE.items():
        line = re.sub(in_python, here, line)
    print(line, file=sys.stderr, flush=True)


def say_error(message: str) -> None:
    """Print an error. One that starts with a keyword of the library names its option instead."""
    keyword, must, rest = message.partition(" must be ")
    say(f"akci: {_OPTIONS.get(keyword, keyword)}{must}{rest}")
