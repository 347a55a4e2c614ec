"""What a search found out about one pair of columns."""

from collections.abc import Hashable
from typing import NamedTuple


class Evidence(NamedTuple):
    """The test that decided a pair.

    Attributes:
        adjacent: Whether the graph joins the pair.
        given: The set that separated the pair or, for an edge, the set with the largest p-value.
            It is empty, and the numbers are NaN, if the pair was never tested.
        pvalue: The p-value given that set.
        strength: The dependence left given that set, on the scale of a partial correlation.
        n: The complete rows behind that test.
        remarks: Sentences on the knowledge, the orientation and whatever else bore on the pair.
    """

    adjacent: bool
    given: tuple[Hashable, ...] = ()
    pvalue: float = float("nan")
    strength: float = float("nan")
    n: int = 0
    remarks: tuple[str, ...] = ()
