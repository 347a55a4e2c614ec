"""The looks at a question: quick ones that may settle it, on subsamples first, and the last one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, product
from operator import itemgetter

from akci.pairing import Asked, Question, batches, paired, paired_with_gaps, pairs_at_once
from akci.samples import Sample
from akci.stats.answer import CIResult
from akci.stats.default import OVERWHELMING, answer_pairs, merge_answers
from akci.stats.grain import may_be_shared
from akci.stats.nearness.layout import RUN

# The first subsample of a long table, and how much longer each next one is.
_FIRST_STAGE = 1_500
_STAGE_GROWTH = 6
# After a look at this share of the rows, a question with a lower z-score goes straight to the last
# look. Further quick ones would cost a third as much, and hardly ever settle it.
_TELLING_SHARE = 1 / 20
_HOPEFUL = 2.5


def answer_on_samples(
    questions: Sequence[tuple[Sample, Question]], *, screened: bool
) -> dict[Question, CIResult]:
    """Answer each question on its complete rows. If `screened`, it has had its quick looks."""
    rows_of = {question: len(sample.rows) for sample, question in questions}
    answers: dict[Question, CIResult] = {}
    for sample, own in () if screened else groupby(questions, itemgetter(0)):
        answers |= settle_obvious(sample, {question: rows_of[question] for _, question in own})
    left = [(sample, question) for sample, question in questions if question not in answers]
    asked = paired(left, max(rows_of.values()), quick=False)
    return answers | dict(_look(asked, rows_of, questions[0][0].seed, last=True))


def settle_obvious(sample: Sample, rows_of: dict[Question, int]) -> dict[Question, CIResult]:
    """The answers that quick looks find. Some of the sample's rows may be incomplete.

    `rows_of` holds the questions, each with its number of complete rows.
    """
    answers: dict[Question, CIResult] = {}
    total, unsettled = len(sample.rows), list(rows_of)
    for n in _stages(total):
        asked = chain(
            paired([(sample, q) for q in unsettled if rows_of[q] == total], n, quick=True),
            paired_with_gaps(sample, [q for q in unsettled if rows_of[q] < total], n),
        )
        hopeless = set()
        for question, answer in _look(asked, rows_of, sample.seed, last=False):
            if answer.pvalue < OVERWHELMING:
                if n == total or not _needs_all_rows(sample, question):
                    answers[question] = answer
            elif n >= _TELLING_SHARE * total and answer.strength * n**0.5 < _HOPEFUL:
                hopeless.add(question)
        unsettled = [q for q in unsettled if q not in answers and q not in hopeless]
    return answers


def _needs_all_rows(sample: Sample, question: Question) -> bool:
    """Whether X and Y may share a function of a column of Z that a subsample cannot resolve."""
    xs, ys, given = question
    return any(
        may_be_shared(*(sample.fine_signal(i, z, _FIRST_STAGE // RUN) for i in pair))
        for pair in product(xs, ys)
        for z in given
    )


def _look(
    asked: Iterable[Asked], rows_of: dict[Question, int], seed: int, *, last: bool
) -> Iterator[tuple[Question, CIResult]]:
    """Each question with what one look finds. Questions on other sets and rows share the work."""
    for _, alike in groupby(asked, lambda one: len(one.basis.columns)):
        while held := _next_held(alike):
            flat = [(pair, one.basis) for one in held for pair in one.pairs]
            found = chain.from_iterable(
                answer_pairs(pairs, bases, seed, last_look=last)
                for batch in batches(flat, pairs_at_once(held[0].basis.n))
                for pairs, bases in [zip(*batch, strict=True)]
            )
            for question, _, pairs in held:
                verdicts = list(islice(found, len(pairs)))
                yield question, merge_answers(verdicts, rows_of[question], last_look=last)


def _next_held(asked: Iterator[Asked]) -> list[Asked]:
    held, pairs = [], 0
    for one in asked:
        held.append(one)
        if (pairs := pairs + len(one.pairs)) >= pairs_at_once(one.basis.n):
            break
    return held


def _stages(total: int) -> Iterator[int]:
    """The rows of each quick look at a question."""
    n = _FIRST_STAGE
    while 3 * n <= total:
        yield n
        n *= _STAGE_GROWTH
    yield total
