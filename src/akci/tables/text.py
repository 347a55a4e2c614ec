"""Numbers, dates and durations that are stored as text.

Each function sees a column's distinct spellings, so a long column costs little.
"""

import re
import unicodedata
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from akci.errors import InputError

# These mean "missing" in any column of a file.
MISSING = ("", "*", "?", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
# These are missing among numbers or dates, but could be the levels of a category.
_NO_VALUE = {word.lower() for word in MISSING} | {
    "-",
    "--",
    "---",
    "none",
    "missing",
    "nat",
    "n.a.",
    "\\n",
}

CURRENCIES = "$€£¥₹₩₽₺₪"
_MONEY = rf"(?:(?:R|US|[ACS]|HK|NZ)\$|[{CURRENCIES}]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK)"
_UNIT = rf"(?:%|°? ?[^\W\d_]{{1,5}}(?:/[^\W\d_]{{1,5}})?[23]?|[{CURRENCIES}])"
_WITH_UNIT = re.compile(rf"(?:({_MONEY}) ?)?([-+]?[0-9][0-9.,' ]*?) ?({_UNIT})?")
_DATE = r"\d{4}[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[- ][A-Za-z]{3,9}[- ,]+\d\d|[A-Za-z]{3,9} \d\d?,? \d{4}"  # noqa: E501
_DURATION = r"(?:-?\d+ days?,? \+?)?\d+:\d\d(?::\d\d(?:\.\d+)?)?"
_TWELVE_HOURS = r"(?:0?[1-9]|1[0-2]):\d\d(?::\d\d)? ?[AaPp][Mm]"
# How a number, a date or a duration can begin.
_START_OF_VALUE = re.compile(rf"[-+(.,\d]|[Ii]nf|INF|{_MONEY}|{_DATE}")
_TWO_DIGIT_YEAR = r"\d\d?[-/. ]\w+[-/. ]\d\d(?!\d)"
# Years of two digits are put within 100 years. Dates this far apart lie near both ends of those.
_ACROSS_CENTURIES = pd.Timedelta(days=60 * 365)
_FEW_LEVELS = 10


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps the other mark between thousands."""
    grouping = "[,' ]" if decimal == "." else "[.' ]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return f"[-+]?(?:{digits}(?:[eE][-+]?[0-9]+)?|[Ii]nf(?:inity)?|INF)"


def tidy(text: str) -> str:
    """Without outer spaces, and with one spelling of digits, accents, spaces and minus signs."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    return text.strip()


def parse_text(column: pd.Series, decimal: str | None) -> pd.Series | None:
    """The column as numbers, dates or durations, or None if it holds the labels of a category.

    `decimal` settles what 1,234 means when the column's other values do not. With None, that
    is an error.
    """
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):
        raise InputError(
            f"column {column.name!r} holds lists or other collections; "
            "give each of their elements a column"
        ) from None
    tidied = enumerate(tidy(_spell(value)) for value in distinct.tolist())
    spellings = {code: word for code, word in tidied if word.lower() not in _NO_VALUE}
    # Parsing even a few labels takes longer than a whole test.
    if spellings and not any(map(_START_OF_VALUE.match, spellings.values())):
        return None
    words = pd.Series(list(spellings.values()), np.fromiter(spellings, int), dtype="string")
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))[words.index]

    for parse, what in ((_numbers, "numbers"), (_dates, "dates"), (_durations, "durations")):
        try:
            values = parse(words, decimal)
        except InputError as error:
            raise InputError(f"column {column.name!r}: {error}") from None
        good = values.notna().to_numpy()
        if good.all() and not _two_labels(good, len(distinct)):
            return values.reindex(codes).set_axis(column.index).rename(column.name)
        if not good.all() and _has_strays(good, counts):
            row = int(np.argmax(np.isin(codes, words.index[~good])))
            raise InputError(
                f"column {column.name!r} holds {what}, but {column.index.name or 'row'} "
                f"{column.index[row]} has {str(column.iloc[row])[:60]!r}; correct or empty that "
                "cell, drop the column, or mark it as categorical"
            )
    return None


def _spell(value: object) -> str:
    if isinstance(value, float):
        # With no point, a real number among text means the same under either decimal mark.
        return re.sub(r"\.(\d+)$", lambda found: f"{found[1]}e-{len(found[1])}", str(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _two_labels(good: np.ndarray, n_distinct: int) -> bool:
    """Whether a word such as "none" is a level after all, as nothing would vary without it."""
    return len(good) < 2 and n_distinct > 1


def _has_strays(good: np.ndarray, counts: np.ndarray) -> bool:
    """Tell numbers with stray words from a category such as 1, 2, 3, "4 or more"."""
    strays = counts[~good].sum()
    if good.sum() > _FEW_LEVELS:
        return bool(good.mean() > 0.5)
    return bool(strays <= max(1, 0.02 * counts.sum()) and counts[good].sum() > strays)


def _numbers(words: pd.Series, decimal: str | None) -> pd.Series:
    point = _with_mark(words, ".")
    if point.isna().any():
        words = _without_notation(words)
        point = _with_mark(words, ".")
    if decimal == "." and point.notna().all():
        return point
    comma = _with_mark(words, ",")
    if point.count() != comma.count():
        return point if point.count() > comma.count() else comma
    if decimal is None and point.notna().all():
        ratios = (point / comma).dropna().round(6)
        if ratios.nunique() > 1:  # one ratio would only be another unit
            raise InputError(
                f"{words[ratios.ne(1).idxmax()]!r} could hold a decimal mark or a thousands "
                "separator; say which with --decimal, or convert the column to numbers"
            )
    return comma if decimal == "," else point


def _with_mark(words: pd.Series, decimal: str) -> pd.Series:
    numbers = words[words.str.fullmatch(number_pattern(decimal))]
    numbers = numbers.str.replace("[,' ]" if decimal == "." else "[.' ]", "", regex=True)
    values = numbers.str.replace(",", ".").to_numpy(object).astype(float)
    return pd.Series(values, numbers.index).reindex(words.index)


def _without_notation(words: pd.Series) -> pd.Series:
    """Undo accountants' negatives, (5) and 5-, and drop a unit that most of the cells share."""
    words = words.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    words = words.str.replace(r"^([0-9.,]+)-$", r"-\1", regex=True)
    words = words.str.replace(rf"^({_MONEY}) *\((.+)\)$", r"\1-\2", regex=True)
    words = words.str.replace(rf"^-({_MONEY}) ?", r"\1-", regex=True)
    amounts = words[words.str.match(f"[-+0-9]|{_MONEY}")]
    parts = amounts.astype(object).str.extract(f"^{_WITH_UNIT.pattern}$")
    units = parts[0].where(parts[0].notna(), parts[2]).dropna()
    shares = units.value_counts()
    if len(shares) and shares.iloc[0] > max(1, len(words) / 2):
        unit, bare = shares.index[0], parts[1].drop(units.index).dropna()
        bare = bare[bare.astype("string").str.contains("[1-9]")]
        # Beside 950, the k of 1.2k is a multiple. Beside stage 1, the A of 1A is a level.
        if len(bare) and len(unit) == 1 and unit not in CURRENCIES:
            if len(words) <= _FEW_LEVELS:
                return words
            raise InputError(
                f"{bare.iloc[0]!r} lacks the {unit!r} of the other cells, and may be on another "
                "scale; write them all alike, or mark the column as categorical"
            )
        shared = units.index[units == unit]
        words = words.copy()
        words[shared] = parts.loc[shared, 1]
    return words


def _dates(words: pd.Series, _decimal: str | None) -> pd.Series:
    # The parser would take GMT+1 for an hour behind, as POSIX does.
    dated = words[words.str.match(_DATE)].str.replace(r"(?:GMT|UTC)([-+])", r"\1", regex=True)
    readings = []
    if len(dated) > len(words) / 2:
        readings.append(pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True))
        if readings[0].count() <= len(dated) / 2:
            readings = [_in_order(dated, day_first) for day_first in (True, False)]
    if not readings:
        return pd.Series(np.nan, words.index)
    first, second = readings[0], readings[-1]
    if first.count() == second.count() == len(words) and (first != second).any():
        raise InputError(
            f"the date {dated[first != second].iloc[0]!r} could start with the day or the month; "
            "write dates as year-month-day, or drop the column"
        )
    dates = max(readings, key=pd.Series.count)
    short = dates[dated.str.match(_TWO_DIGIT_YEAR)].dropna()
    if len(short) and short.max() - short.min() > _ACROSS_CENTURIES:
        raise InputError(
            f"the date {dated[short.idxmax()]!r} could be in either of two centuries; "
            "write years with four digits, or drop the column"
        )
    return dates.reindex(words.index)


def _in_order(words: pd.Series, day_first: bool) -> pd.Series:
    """Dates read with the day always before the month, or always after it."""
    day_first = day_first or bool(words.str.match(r"\d\d?\.\d").any())  # as 01.02.2024 always is
    day_first = day_first and not words.str.match(r"\d{4}").all()
    past_12 = r"(?:1[3-9]|[2-9]\d)[-/.]\d"
    words = words[~words.str.match(rf"\d\d?[-/.]{past_12}" if day_first else past_12)]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        usual = next((guess_datetime_format(word, day_first) for word in words), None)
    options: dict[str, Any] = {"dayfirst": day_first, "errors": "coerce", "utc": True}
    dates = pd.to_datetime(words, format=usual or "mixed", **options)
    # Reading each date's own format is a hundred times slower, so only the odd ones get that.
    return dates.fillna(pd.to_datetime(words[dates.isna()], format="mixed", **options))


def _durations(words: pd.Series, _decimal: str | None) -> pd.Series:
    if len(twelve := words[words.str.fullmatch(_TWELVE_HOURS)]):
        moments = pd.to_datetime(twelve, format="mixed", errors="coerce")
        return (moments - moments.dt.normalize()).reindex(words.index)
    clock = words[words.str.fullmatch(_DURATION)]
    short = clock.str.fullmatch(r"\d+:\d\d").astype(bool)
    spans = pd.to_timedelta(clock.mask(short, clock + ":00"), errors="coerce")
    # A stopwatch leaves out the hours until there are some.
    if len(clock) == len(words) and spans[short].min() > spans[~short].max():
        raise InputError(
            f"{clock[short].iloc[0]!r} could start with hours or with minutes; "
            "write every time as hours:minutes:seconds"
        )
    return spans.reindex(words.index)
