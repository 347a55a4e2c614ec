"""`python -m akci` is the `akci` command."""

import sys

from akci.cli import main

if __name__ == "__main__":
    sys.exit(main())
