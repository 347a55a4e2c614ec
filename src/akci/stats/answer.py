"""What a conditional-independence test says about one question."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CIResult:
    """The answer to "is X independent of Y given Z?".

    Attributes:
        statistic: Larger means more evidence of dependence.
        pvalue: A number in [0, 1].
        n: The rows that are complete for the question's own variables.
        strength: An effect size in [0, 1], on the scale of an absolute partial correlation.
            It does not grow with the rows, so it can be compared between questions.
    """

    statistic: float
    pvalue: float
    n: int
    strength: float

    def __reduce__(self) -> tuple[type, tuple[float, ...]]:
        # Workers send thousands of these, and the default way takes several times as long.
        return CIResult, (self.statistic, self.pvalue, self.n, self.strength)
