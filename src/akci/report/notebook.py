"""How a result shows itself in a notebook: with no script, and with none of the data."""

from akci.report.markup import fill, picture
from akci.search.result import Discovery


def notebook_html(result: Discovery) -> str:
    """The graph, the notes and a folded table of edges."""
    return fill("notebook.html", result=result, picture=picture(result))
