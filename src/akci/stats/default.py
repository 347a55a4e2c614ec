"""The default test, from blocks of residuals to answers.

Most of a search's questions have an overwhelming answer, so the test looks at the data several
times, cheaply first. An early look may only reject, and pays for the chance out of the level.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from akci.stats.answer import CIResult
from akci.stats.column import Column
from akci.stats.fit.basis import Basis
from akci.stats.fit.gates import on_open_rows
from akci.stats.fit.residuals import Block, derived_block
from akci.stats.misfit.mixture import beyond_strongest, misfit_in_mixture
from akci.stats.misfit.signs import bias_in_spread, possible_bias
from akci.stats.retest import CONVINCING, WORTH_CHECKING, Verdict, retest, within_subjects
from akci.stats.witnesses.fast_links import FastLink, fast_links
from akci.stats.witnesses.grid import Pair, single_pvalues, witness_grid
from akci.stats.witnesses.groups import cauchy_combination, witness_groups

# An early look multiplies its p-value by the penalty, and settles a question if that is still
# overwhelming. Ten looks thus use a tenth of the level below that point, and nothing above it.
OVERWHELMING = 1e-7
_LOOK_PENALTY = 100
# No smaller z-score can be overwhelming.
_PROMISING = 6.0
_MAX_MIXTURES = 8
# Of the verdict within subjects, and of the one across them.
_SUBJECT_WEIGHTS = np.array([0.7, 0.3])
_NORMAL = NormalDist()


def answer_pairs(
    pairs: Sequence[Pair], bases: Sequence[Basis], seed: int, *, last_look: bool
) -> list[Verdict]:
    """Test each pair of blocks on its basis. All `bases` have equally many columns.

    Before the last look, only an overwhelming answer holds.
    """
    pairs = [_in_order(*pair) for pair in pairs]
    verdicts, hanging = _on_given_bases(pairs, bases, seed, last_look)
    if not last_look:
        return verdicts
    narrowed = {
        i: found
        for i, (pair, basis) in enumerate(zip(pairs, bases, strict=True))
        if (found := on_open_rows(*pair, basis, seed))
    }
    anew = {*hanging, *narrowed}
    to_beat = np.array([0 if i in anew else pvalue for i, (pvalue, _) in enumerate(verdicts)])
    for link in fast_links(pairs, to_beat):
        verdicts[link.pair] = _with_link(verdicts[link.pair], link, bases[link.pair], seed)
    for i, (pair, basis) in enumerate(zip(pairs, bases, strict=True)):
        if i in narrowed:
            open_pair, open_basis = narrowed[i]
            (verdicts[i],) = answer_pairs([open_pair], [open_basis], seed, last_look=True)
            continue
        if i in hanging:
            verdicts[i] = _without_misfit(pair, basis, seed)
        if basis.layout.groupings:
            verdicts[i] = _with_subjects(verdicts[i], pair, basis, seed)
    return [(pvalue + min(pvalue, OVERWHELMING) / 9, strength) for pvalue, strength in verdicts]


def _in_order(x: Block, y: Block) -> Pair:
    return (x, y) if x.column.sort_key <= y.column.sort_key else (y, x)


def _on_given_bases(
    pairs: Sequence[Pair], bases: Sequence[Basis], seed: int, last_look: bool
) -> tuple[list[Verdict], list[int]]:
    """Each pair's verdict, and the places of those that could hang on a misfit."""
    grid = witness_grid(pairs)
    features, scores = grid.strongest()
    promising = scores > _PROMISING
    bias = possible_bias(pairs, grid, features, bases, promising)
    pvalues = _LOOK_PENALTY * single_pvalues(scores - bias, features)
    unsettled, hanging = pvalues >= OVERWHELMING, []

    if last_look and unsettled.any():
        rest = np.flatnonzero(unsettled).tolist()
        own_pairs, own_bases = [pairs[i] for i in rest], [bases[i] for i in rest]
        pvalues[rest] = witness_groups(own_pairs, grid.take(rest), own_bases, seed).pvalues()
        doubtful = unsettled & (pvalues < WORTH_CHECKING)
        bias += possible_bias(pairs, grid, features, bases, doubtful & ~promising)
        faint = doubtful & (scores < CONVINCING)
        bias += bias_in_spread(pairs, grid, bases, faint & (bias == 0))
        faint &= beyond_strongest(pvalues, scores, features)
        for i in np.flatnonzero(faint & (bias == 0)).tolist():
            if mixed := misfit_in_mixture(pairs[i], grid.totals[i], bases[i]):
                bias[i] = mixed.bias
        for i in np.flatnonzero(doubtful & (bias > 0)).tolist():
            if scores[i] - bias[i] > CONVINCING:
                pvalues[i] = max(pvalues[i], single_pvalues(scores - bias, features)[i])
            else:
                hanging.append(i)
    return list(zip(pvalues.tolist(), grid.strengths().tolist(), strict=True)), hanging


def _with_subjects(verdict: Verdict, pair: Pair, basis: Basis, seed: int) -> Verdict:
    """Merged with the verdict within groups, which alone would miss a curve across their levels."""
    if verdict[0] < OVERWHELMING or not (within := within_subjects(pair, basis, seed)):
        return verdict
    pvalues, strengths = np.transpose([within, verdict])
    return float(cauchy_combination(pvalues, _SUBJECT_WEIGHTS)), float(strengths.max())


def _without_misfit(pair: Pair, basis: Basis, seed: int) -> Verdict:
    """A misfit would pass for a wave, so links are sought only once it is taken out."""
    verdict, pair, grown, unfitted = retest(pair, basis, seed)
    # What growth could not fit has been written off, and a wave would bring it back.
    if unfitted:
        return verdict
    for link in fast_links([pair], np.array([verdict[0]])):
        verdict = _with_link(verdict, link, grown, seed)
    return verdict


def _with_link(verdict: Verdict, link: FastLink, basis: Basis, seed: int) -> Verdict:
    """The verdict on the wave, if that is the clearer one once it has paid for being picked."""
    pair = _in_order(derived_block(link.wave, basis, seed), link.other)
    (found,), hanging = _on_given_bases([pair], [basis], seed, last_look=True)
    pvalue, strength = retest(pair, basis, seed).verdict if hanging else found
    pvalue *= link.penalty
    return (pvalue, max(strength, verdict[1])) if pvalue < verdict[0] else verdict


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
