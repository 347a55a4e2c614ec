"""The templates, and the parts that the report and the notebook view have in common."""

import math
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import jinja2

from akci.drawing.figures import figure_of, render
from akci.errors import InputError


def picture(result_or_graph: Any, draw: Callable[[Any], Any] = figure_of) -> dict[str, Any]:
    """An `svg` element with its `width` in points, or else the `excuse` for having none."""
    try:
        figure = draw(result_or_graph)
    except InputError as error:
        return {"excuse": f"Not drawn: {error}."}
    document = render(figure, "svg").decode()
    return {"svg": document[document.index("<svg") :], "width": round(72 * figure.get_figwidth())}


def fill(template: str, **values: Any) -> str:
    """Every value is escaped, except where the template says that it is ours."""
    return _ENVIRONMENT.get_template(template).render(values)


def _number(value: float, spec: str = ".3g") -> str:
    return "–" if math.isnan(value) else format(value, spec)


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("akci.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(number=_number, base64=lambda text: b64encode(text.encode()).decode())
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
