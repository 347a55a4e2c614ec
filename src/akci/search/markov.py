"""Whether a table agrees with the independences that a graph implies."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from akci.errors import TooFewRowsError
from akci.names import name_order
from akci.search.inquiry import check_settings, open_inquiry, question
from akci.search.tester import Tester

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class MarkovCheck:
    """The outcome of `Discovery.markov_check`. Its truth value is `passed`.

    Attributes:
        passed: Whether the table contradicts none of the implied independences.
        pvalue: For the graph as a whole: the smallest of the adjusted p-values.
        violations: The contradicted pairs, worst first: x, y, given, pvalue, adjusted_pvalue
            (by Holm's method) and strength.
        advice: What to try next. Empty if the graph passed.
        n_tests: The independences tested.
        n_untestable: Those left out for want of complete rows.
    """

    passed: bool
    pvalue: float
    violations: "pd.DataFrame"
    advice: str
    alpha: float
    n_tests: int
    n_untestable: int

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        worst = self.violations.head(_SHOWN)
        lines = [
            f"The graph {'passes' if self.passed else 'fails'} the Markov check: the table "
            f"contradicts {len(self.violations) or 'none'} of the {self.n_tests:,} independences "
            f"tested (p = {self.pvalue:.3g}, alpha {self.alpha}).",
            *(
                f"  {x} and {y} given {{{', '.join(map(str, given))}}}: adjusted p = {pvalue:.3g}"
                for x, y, given, _, pvalue, _ in worst.itertuples(index=False)
            ),
        ]
        if len(self.violations) > _SHOWN:
            lines.append(f"  and {len(self.violations) - _SHOWN:,} more, in .violations")
        if self.n_untestable:
            lines.append(f"{self.n_untestable:,} more had too few complete rows to be tested.")
        return "\n".join(filter(None, [*lines, self.advice]))

    __repr__ = __str__


def check_markov(
    dag: nx.DiGraph,
    order: Sequence[Hashable],
    tester: Tester,
    alpha: float,
    n_jobs: int | None,
    settings: Mapping[str, Any],
) -> MarkovCheck:
    """Test each column against each earlier one that is not its parent, given its parents."""
    import pandas as pd

    check_settings(alpha, None, n_jobs)
    node = {name: i for i, name in enumerate(tester.names)}
    implied = [
        (x, y, parents)
        for rank, y in enumerate(order)
        for parents in [tuple(sorted(filter(node.__contains__, dag.pred[y]), key=name_order))]
        for x in order[:rank]
        if x not in parents
    ]
    questions = [question(node[x], node[y], map(node.__getitem__, z)) for x, y, z in implied]
    with open_inquiry(tester, alpha, None, n_jobs, None) as inquiry:
        results = inquiry.ask("Markov check", questions)
    tested = sorted(
        ((*claim, r.pvalue, r.strength) for claim, r in zip(implied, results, strict=True) if r),
        key=lambda row: (row[3], -row[4]),
    )
    if implied and not tested:
        raise TooFewRowsError("too few complete rows to test any independence of the graph")
    frame = pd.DataFrame(tested, columns=["x", "y", "given", "pvalue", "strength"])
    holm = np.maximum.accumulate(frame["pvalue"].to_numpy(float) * np.arange(len(frame), 0, -1))
    frame.insert(4, "adjusted_pvalue", np.minimum(holm, 1))
    violations = frame[holm <= alpha]
    return MarkovCheck(
        passed=violations.empty,
        pvalue=float(holm.min(initial=1)),
        violations=violations,
        advice="" if violations.empty else _advice(settings),
        alpha=alpha,
        n_tests=len(tested),
        n_untestable=len(implied) - len(tested),
    )


def _advice(settings: Mapping[str, Any]) -> str:
    steps = ['algorithm="fci", in case a hidden variable causes two columns']
    if settings["algorithm"] == "pc":
        steps.insert(0, 'algorithm="pc-refined", which wins back edges that PC drops')
    steps.append("a larger alpha, which keeps weaker edges")
    if settings.get("knowledge"):
        steps.append("a search without the knowledge, in case the table contradicts it")
    return f"An edge is missing or points the wrong way. Try {'; or '.join(steps)}."
