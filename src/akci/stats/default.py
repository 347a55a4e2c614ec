"""The default test, from blocks of residuals to answers."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from akci.stats.answer import CIResult
from akci.stats.basis import Basis
from akci.stats.column import Column
from akci.stats.groups import Evidence, cauchy_combination, weigh
from akci.stats.growth import grown_basis
from akci.stats.misfit import may_be_misfit, unexplained_bias
from akci.stats.residuals import Block, residual_blocks

# One column's blocks. Only a category with many levels has more than one.
Blocks = Sequence[Block]

# Above this p-value nobody rejects, so a better regression is not worth its cost.
_WORTH_CHECKING = 0.2
_MAX_MIXTURES = 8


def answer_pairs(
    pairs: Sequence[tuple[Blocks, Blocks]], basis: Basis, seed: int, cutoff: float | None = None
) -> list[CIResult]:
    """Test pairs of columns from their blocks on `basis`.

    A p-value below `cutoff` is checked for misfit, and computed again on a grown basis if need be.
    """
    cutoff = cutoff or _WORTH_CHECKING
    pairs = [(x, y) if x[0].column.sort_key <= y[0].column.sort_key else (y, x) for x, y in pairs]
    parts: list[tuple[Block, Block]] = []
    spans = []
    for x, y in pairs:
        spans.append(slice(len(parts), len(parts) + len(x) * len(y)))
        parts += product(x, y)
    evidence = weigh(parts, basis, seed)
    pvalues = evidence.pvalues()
    answers = [_answer(evidence, pvalues, span, basis.n) for span in spans]

    rejected = [i for i, answer in enumerate(answers) if answer.pvalue < cutoff]
    if rejected and basis.columns:
        decisive = [spans[i].start + int(pvalues[spans[i]].argmin()) for i in rejected]
        suspects = [parts[k] for k in decisive]
        for k in np.flatnonzero(may_be_misfit(suspects, evidence.strongest[decisive], basis)):
            answers[rejected[k]] = _answer_on_grown_basis(suspects[k], basis, seed)
    return answers


def _answer_on_grown_basis(suspects: tuple[Block, Block], basis: Basis, seed: int) -> CIResult:
    columns = [block.column for block in suspects]
    rows = np.array([block.target for block in suspects])
    allowance = 0.0
    # The first round fits the means. The spread or the shape of the noise may also change sharply
    # with Z, so if such a witness then rejects, a second round fits its two features.
    for _ in range(2):
        basis, bias_beyond = grown_basis(basis, rows)
        allowance = max(allowance, bias_beyond)
        parts = list(product(*residual_blocks(columns, basis)))
        evidence = weigh(parts, basis, seed)
        pvalues = evidence.pvalues()
        decisive = int(pvalues.argmin())
        (x, y), (i, j) = parts[decisive], evidence.strongest[decisive]
        rows = np.array([x.features[i], y.features[j]])
        if i == j == 0 or pvalues[decisive] > _WORTH_CHECKING:
            break
    allowance = max(allowance, unexplained_bias(rows, basis))
    return _answer(evidence, evidence.pvalues(allowance), slice(0, len(parts)), basis.n)


def _answer(evidence: Evidence, pvalues: np.ndarray, span: slice, n: int) -> CIResult:
    pvalue = pvalues[span.start]
    if span.stop - span.start > 1:
        pvalue = cauchy_combination(pvalues[span], evidence.weights[span].sum(axis=1))
    statistic = evidence.statistics[span].max()
    return CIResult(float(statistic), float(pvalue), n, float(evidence.strength[span].max()))


def mixtures(columns: Sequence[Column], seed: int) -> list[Column]:
    """Random projections of a variable with several columns.

    They show dependence that no single column has, such as that of an exclusive or.
    """
    ordered = sorted(columns, key=lambda column: column.sort_key)
    scaled = np.array([column.scaled for column in ordered], float)
    count = min(2 * len(columns), _MAX_MIXTURES)
    directions = np.random.default_rng(seed).standard_normal((count, len(columns), 1))
    # Not a matrix product, which may round equal rows differently and so break their ties.
    return [Column((scaled * weights).sum(axis=0), False, seed) for weights in directions]


def merge_answers(answers: Sequence[CIResult]) -> CIResult:
    """One answer for variables with several columns, from those for their pairs of columns."""
    if len(answers) == 1:
        return answers[0]
    pvalues = np.array([answer.pvalue for answer in answers])
    return CIResult(
        max(answer.statistic for answer in answers),
        float(cauchy_combination(pvalues, 1.0 * (pvalues < 1))),
        answers[0].n,
        max(answer.strength for answer in answers),
    )
