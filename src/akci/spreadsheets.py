"""Names in CSV cells. A leading apostrophe keeps a spreadsheet from running one as a formula."""

import re

_FORMULA = r"(?=\s*[=+@-]|[\t\r])"


def as_cell(name: str) -> str:
    return re.sub(f"^{_FORMULA}", "'", name)


def from_cell(cell: str) -> str:
    return re.sub(f"^'{_FORMULA}", "", cell)
