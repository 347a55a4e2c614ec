"""The `akci` command. Results go to standard output, and all else to standard error."""

from collections.abc import Sequence

from akci.cli.console import say_error
from akci.cli.options import build_parser
from akci.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 0, or 2 for bad input, or 130 after Ctrl-C."""
    try:
        options = build_parser().parse_args(argv)
        from akci.cli import commands  # only now, so that --help does not wait for numpy

        getattr(commands, f"run_{options.command}")(options)
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        return _fail("out of memory; use fewer rows or columns, or another --test", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def _fail(message: str, status: int) -> int:
    say_error(message)
    return status
