"""The default test, from blocks of residuals to answers.

Most of a search's questions have an overwhelming answer, so the test looks at the data several
times, cheaply first. An early look may only reject, and pays for the chance out of the level.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import ndtr

from akci.stats.answer import CIResult
from akci.stats.basis import Basis
from akci.stats.centring import centred_pair
from akci.stats.column import Column
from akci.stats.features import LINE, ODD
from akci.stats.grid import Pair, feature, witness_grid
from akci.stats.groups import cauchy_combination, witness_groups
from akci.stats.growth import growing_bases
from akci.stats.misfit import possible_bias, unexplained_bias
from akci.stats.residuals import residual_blocks
from akci.stats.weights import WITNESS_WEIGHTS

# An early look multiplies its p-value by the penalty, and settles a question if that is still
# overwhelming. Ten looks thus use a tenth of the level below that point, and nothing above it.
OVERWHELMING = 1e-7
_LOOK_PENALTY = 100
# No smaller z-score can be overwhelming.
_PROMISING = 6.0
# The basis grows when the answer hangs on a misfit: a p-value that some user would reject, from a
# witness whose z-score is no longer convincing once the possible bias is written off.
_WORTH_CHECKING = 0.2
_CONVINCING = 4.2
_CONVINCING_WHILE_GROWING = 5.0
# So many standard errors are written off rather than fitted.
_SLIGHT_BIAS = 0.3
_MAX_MIXTURES = 8
_NORMAL = NormalDist()

# A p-value and a strength.
Verdict = tuple[float, float]


def answer_pairs(
    pairs: Sequence[Pair], basis: Basis, seed: int, *, last_look: bool
) -> list[Verdict]:
    """Test pairs of blocks on `basis`. Before the last look, only an overwhelming answer holds."""
    pairs = [(x, y) if x.column.sort_key <= y.column.sort_key else (y, x) for x, y in pairs]
    grid = witness_grid(pairs)
    features, scores = grid.strongest()
    strengths = grid.strengths(basis.n)
    promising = scores > _PROMISING
    bias = possible_bias(pairs, grid, features, basis, promising)
    pvalues = _LOOK_PENALTY * _single_pvalues(scores - bias, features)
    unsettled = pvalues >= OVERWHELMING

    if last_look and unsettled.any():
        rest = np.flatnonzero(unsettled).tolist()
        groups = witness_groups([pairs[i] for i in rest], grid.take(rest), basis, seed)
        pvalues[rest] = groups.pvalues()
        doubtful = unsettled & (pvalues < _WORTH_CHECKING)
        bias += possible_bias(pairs, grid, features, basis, doubtful & ~promising)
        for i in np.flatnonzero(doubtful & (bias > 0)).tolist():
            if scores[i] - bias[i] > _CONVINCING:
                pvalues[i] = max(pvalues[i], _single_pvalues(scores - bias, features)[i])
            else:
                verdict = _test_in_cells(pairs[i], grid.totals[i], basis, seed)
                pvalues[i], strengths[i] = verdict or _test_on_grown_basis(pairs[i], basis, seed)
        pvalues[rest] += np.minimum(pvalues[rest], OVERWHELMING) / 9
    return list(zip(pvalues.tolist(), strengths.tolist(), strict=True))


def _test_in_cells(pair: Pair, totals: np.ndarray, basis: Basis, seed: int) -> Verdict | None:
    """The verdict within a fine grid of Z, or None if it could still hang on a misfit.

    `totals` are the sums of the pair's witnesses so far.
    """
    if not (centred := centred_pair(pair, basis)):
        return None
    pairs = [centred.pair]
    grid = witness_grid(pairs)
    groups = witness_groups(pairs, grid, basis, seed)
    bias = 0.0
    if groups.pvalues() < _WORTH_CHECKING:
        features, _ = grid.strongest()
        i, j = features[0]
        lost = abs(totals[i, j] - grid.totals[0, i, j]) / np.sqrt(grid.squares[0, i, j] + 1e-30)
        bias = centred.share_left * (lost + 1e-30)
        if bias > _SLIGHT_BIAS or possible_bias(pairs, grid, features, basis, np.ones(1, bool)):
            return None
    return groups.pvalues(bias)[0], grid.strengths(basis.n)[0]


def _test_on_grown_basis(pair: Pair, basis: Basis, seed: int) -> Verdict:
    """The p-value and strength of a pair, after regressions that are grown to fit it."""
    columns = [block.column for block in pair]
    has_ties = any(column.has_ties for column in columns)
    rows = np.array([block.target for block in pair])
    bias = of_means = 0.0
    # The first round fits the means. The spread or the shape of the noise may also change sharply
    # with Z, so if a misfit still shows, a second round fits the features in which it does.
    for _ in range(2):
        for basis, beyond, full in growing_bases(basis, rows, has_ties=has_ties):  # noqa: B020
            x_blocks, y_blocks = residual_blocks(columns, basis, quick=False)
            pair = x_blocks[pair[0].part], y_blocks[pair[1].part]
            grid = witness_grid([pair])
            features, scores = grid.strongest()
            shown = possible_bias([pair], grid, features, basis, np.ones(1, bool))[0]
            bias, of_means = max(bias, shown * full), max(of_means, beyond or 0)
            score = scores[0] - max(shown, bias, of_means)
            # Terms that were just fitted hide the coarse part of a misfit, so the bar is higher.
            if beyond is None and score > _CONVINCING_WHILE_GROWING:
                return _single_pvalues(np.array([score]), features)[0], grid.strengths(basis.n)[0]
        groups = witness_groups([pair], grid, basis, seed)
        rows = np.array([feature(*pair, features[0, 0]), feature(*pair[::-1], features[0, 1])])
        if full or not shown or score > _CONVINCING or groups.pvalues() > _WORTH_CHECKING:
            break
    bias = max(bias, unexplained_bias(rows, basis))
    # A misfit of the means moves the linear witnesses, and a group only as far as it follows them.
    linear = max(grid.totals[0, i, i] ** 2 / (grid.squares[0, i, i] + 1e-30) for i in (LINE, ODD))
    follows = np.sqrt(np.minimum(linear / (groups.statistics + 1e-30), 1))
    return groups.pvalues(np.maximum(bias, of_means * follows))[0], grid.strengths(basis.n)[0]


def _single_pvalues(scores: np.ndarray, features: np.ndarray) -> np.ndarray:
    """P-values from the strongest witnesses alone, corrected for having picked them."""
    return 2 * ndtr(-np.maximum(scores, 0.0, dtype=float)) / WITNESS_WEIGHTS[*features.T]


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


def merge_answers(verdicts: Sequence[Verdict], n: int, *, last_look: bool) -> CIResult:
    """One answer on `n` rows for variables of several blocks, from those for their pairs."""
    pvalue = min(verdicts)[0] * len(verdicts)
    if last_look and len(verdicts) > 1:
        pvalues = np.minimum(verdicts, 1)[:, 0]
        # A p-value of exactly 1 comes from a constant, which must not dilute the others.
        pvalue = float(cauchy_combination(pvalues, 1.0 * (pvalues < 1)))
    pvalue = min(pvalue, 1.0)
    # The statistic is the χ² with one degree of freedom that has the same p-value.
    statistic = _NORMAL.inv_cdf(max(pvalue, 1e-300) / 2) ** 2
    return CIResult(statistic, pvalue, n, min(max(strength for _, strength in verdicts), 1.0))
