"""Seeded questions with a known answer: X and Y share a signal from Z, and perhaps their noise."""

from itertools import count

import numpy as np
from scipy import stats

from akci import ci_test


def recorded(signal, width, record):
    """X and Y as `record(signal, noise)` keeps them."""

    def draw(rng, n, effect=0.0):
        z, (a, b) = rng.normal(size=(n, width)), rng.normal(size=(2, n))
        return record(signal(*z.T), a), record(signal(*z.T), b + effect * a), z

    return draw


def shared(signal, width, noise=0.5):
    return recorded(signal, width, lambda s, e: s + noise * e)


def change_of_price(step, width):
    """X and Y jump where a skewed column has risen, by a share of about `step`, since another."""
    question = shared(lambda _, change, *rest: 2.0 * (change > 0), width)

    def draw(rng, n, effect=0.0):
        x, y, z = question(rng, n, effect)
        return x, y, np.c_[np.exp(z[:, 0]), np.exp(z[:, 0] + step * z[:, 1]), z[:, 2:]]

    return draw


def unequal_noise(rng, n, effect=0.0):
    z, (a, b) = rng.normal(size=(n, 2)), rng.normal(size=(2, n))
    spread = np.where(z[:, 0] > 0.3, 2.0, 0.5)
    return z[:, 1] + spread * a, z[:, 1] + spread * (b + effect * a), z


def cauchy_tails(rng, n, effect=0.0):
    z, (a, b) = rng.standard_cauchy((n, 1)), rng.standard_cauchy((2, n))
    return np.arcsinh(z[:, 0]) + a, np.arcsinh(z[:, 0]) + b + effect * a, z


def binary(rng, n, effect=0.0):
    z, (a, b) = rng.normal(size=(n, 2)), rng.logistic(size=(2, n))
    return 2 * z.sum(axis=1) + a > 0, 2 * z.sum(axis=1) + b + 3 * effect * a > 0, z


def zero_inflated(rng, n, effect=0.0):
    z, a = np.maximum(rng.normal(size=n), 0), rng.normal(size=n)
    return np.maximum(z + a - 0.5, 0), rng.poisson(np.exp(0.5 * z + 2 * effect * a)), z


def categories(rng, n, effect=0.0):
    z = rng.integers(5, size=n)
    x = (z + rng.binomial(6, 0.4, n)) % 7
    y = (2 * z + rng.binomial(3, 0.5, n) + (rng.random(n) < 2 * effect) * x) % 6
    return (np.array(list("abcdefg"))[codes] for codes in (x, y, z))


def rare_events(rng, n, effect=0.0):
    z = rng.random(n) < 0.15
    x = z & (rng.random(n) < 0.12)
    return x, z & (rng.random(n) < 0.12 + 3 * effect * x), np.c_[z, rng.normal(size=n)]


def ratings(rng, n, effect=0.0):
    levels, z, (a, b) = (
        rng.integers(7, size=(n, 2)),
        rng.normal(size=(n, 2)),
        rng.normal(size=(2, n)),
    )
    signal = 2.0 * ((levels[:, 0] > 3) & (levels[:, 1] < 5) & (z[:, 0] > -0.2))
    return signal + 0.5 * a, signal + 0.5 * (b + effect * a), np.c_[levels, z]


QUESTIONS = {
    "linear": shared(lambda a, b, c: a - b + c, 3, 1.0),
    "smooth": shared(lambda a, b: np.cos(2 * a) + b**2, 2, 0.3),
    "interaction": shared(lambda a, b, c: np.tanh(a * b) + b * c, 3),
    "jump": shared(lambda a, b: 2.0 * (a > -0.3) + b, 2),
    "oblique jump": shared(lambda a, b: 2.0 * (a + b > 0.3), 2),
    "kink": shared(lambda a, b: 2 * abs(a - b), 2),
    "fast wave": shared(lambda a: np.sin(12 * a), 1),
    "nearly determined": shared(lambda a, b: np.sin(a) * b, 2, 0.01),
    "unequal noise": unequal_noise,
    "Cauchy tails": cauchy_tails,
    "binary": binary,
    "zero-inflated": zero_inflated,
    "categories": categories,
    "rare events": rare_events,
}

# These need a few hundred rows before the surface can be found.
CURVED = {
    "ring": shared(lambda a, b: 1.5 * (a**2 + b**2 < 1.4), 2, 0.6),
    "ball": shared(lambda a, b, c: 1.5 * (a**2 + b**2 + c**2 < 2.4), 3, 0.6),
    "saturated products": shared(lambda a, b, c, d: 2 * np.tanh(2 * (a * b + c * d)), 4),
}

# Thresholds that act together, as in rules of eligibility.
RULES = {
    "three conditions": shared(lambda a, b, c: 2.0 * ((a > -0.4) & (b > -0.6) & (c < 0.5)), 3),
    "tree in five columns": shared(
        lambda a, b, c, *_: np.where(a > 0, 2 * (b > 0.4), np.sign(c + 0.2)), 5
    ),
    "exclusive or in five": shared(lambda a, b, *_: 2.0 * ((a > 0.3) ^ (b > -0.2)), 5),
    "parity of three": shared(lambda a, b, c: np.sign((a - 0.2) * b * c), 3),
    "oblique band": shared(lambda a, b: 2.0 * (abs(a + b) < 0.9), 2),
    "ratings and a threshold": ratings,
}

# Steep near one value of each column.
SPIKES = {"two spikes": shared(lambda a, b: np.log(abs(a * b)), 2)}

# Several jumps or creases, none of which follows one column.
OBLIQUE = {
    "two comparisons": shared(lambda a, b, c, d: 1.5 * (a > b) + 1.5 * (c > d), 4),
    "largest of three": shared(lambda *z: 2 * np.max(z, axis=0), 3, 0.4),
    "which is largest": shared(lambda *z: np.argmax(z, axis=0), 3),
    "two oblique conditions": shared(lambda a, b, c: 2.0 * ((a + b > 0) & (b - c > -0.3)), 3),
    "switch": shared(lambda a, b, c: np.where(a > b, c, -c), 3),
}


def ridges(shape, count, width):
    """A new signal on each draw: `count` curves of one `shape`, each along a random direction."""

    def draw(rng, n, effect=0.0):
        z, (a, b) = rng.normal(size=(n, width)), rng.normal(size=(2, n))
        along = z @ rng.normal(size=(width, count)) + rng.normal(size=count)
        signal = stats.zscore(shape(along) @ rng.normal(size=count))
        return signal + 0.3 * a, signal + 0.3 * (b + effect * a), z

    return draw


# No few terms fit these, so a misfit is left however far the basis grows.
DIFFUSE = {
    "ten soft steps in five": ridges(np.tanh, 10, 5),
    "twenty creases in five": ridges(np.abs, 20, 5),
    "forty slow waves in six": ridges(lambda along: np.sin(0.6 * along), 40, 6),
    "ten soft steps in eight": ridges(np.tanh, 10, 8),
}


def visits(signal, count, record=lambda z: z):
    """Z is one quantity at `count` visits. X and Y follow its small changes between them."""
    question = shared(lambda _, *changes: signal(*changes), count)

    def draw(rng, n, effect=0.0):
        x, y, z = question(rng, n, effect)
        return x, y, record(np.c_[z[:, 0], 0.05 * z[:, 1:]].cumsum(axis=1))

    return draw


REPEATED = {
    "two rises in three visits": visits(lambda a, b: 2.0 * ((a > 0) & (b > 0)), 3),
    "waves in three changes": visits(lambda a, b, c: 2 * np.sin(2 * a) * np.cos(b + c), 4),
}


def given(draw_z, noise=0.5):
    """`draw_z(rng, n)` returns Z and the signal that X and Y share."""

    def draw(rng, n, effect=0.0):
        (z, signal), (a, b) = draw_z(rng, n), rng.normal(size=(2, n))
        signal = stats.zscore(1.0 * signal)
        return signal + noise * a, signal + noise * (b + effect * a), z

    return draw


def long_stay(rng, n):
    arrival, stay = rng.uniform(0, 30_000, n), rng.exponential(3, n)
    return np.c_[arrival, arrival + stay], stay > 3


def seasons(rng, n):
    year, others = rng.uniform(0, 20, n), rng.normal(size=(n, 2))
    return np.c_[year, others], np.sin(2 * np.pi * year) * (1 + others[:, 0])


def numbered_schools(rng, n):
    school = rng.integers(100, size=n)
    return np.c_[school, rng.normal(size=(n, 3))], rng.normal(size=100)[school]


def numbered(size, others=0.0):
    """Groups of about `size` rows, each with its own level. Another column adds `others` times."""

    def draw_z(rng, n):
        group, other = rng.integers(n // size, size=n), rng.normal(size=n)
        return np.c_[group, other], rng.normal(size=n)[group] + others * other

    return draw_z


def weekends(rng, n):
    day = rng.integers(n // 3, size=n)
    return day, day % 7 > 4


def shops_and_weeks(rng, n):
    shop, week = rng.integers(20, size=n), rng.integers(n // 60, size=n)
    return np.c_[shop, week], rng.normal(size=(20, n))[shop, week]


# Each value of Z has a level of its own, and there are more of them than terms.
GROUPED = {
    "families of two": given(numbered(2)),
    "customers, and a price": given(numbered(10, others=3), noise=0.1),
    "weekends": given(weekends),
    "shops and weeks": given(shops_and_weeks),
}


def on_a_map(signal):
    """`signal(rng, distances)` follows the distances to ten towns. Two more columns are idle."""

    def draw_z(rng, n):
        places = rng.uniform(size=(n, 2))
        distances = np.linalg.norm(places[:, None] - rng.uniform(size=(10, 2)), axis=2)
        return np.c_[places, rng.normal(size=(n, 2))], signal(rng, distances)

    return given(draw_z)


TIME_AND_PLACE = {
    "long stay, from two dates": given(long_stay),
    "seasons of changing height": given(seasons),
    "numbered schools": given(numbered_schools, noise=0.05),
    "near a town": on_a_map(lambda _, distances: np.exp(-8 * distances.min(axis=1))),
}


def a_row_a_day(signal):
    """`signal(day, other)` follows the date and one more column."""

    def draw_z(rng, n):
        z = np.arange(n), rng.normal(size=n)
        return np.transpose(z), signal(*z)

    return given(draw_z)


# Signals that repeat along one or several directions of Z.
PERIODIC = {
    "very fast wave": shared(lambda a: np.sin(50 * a), 1),
    "sawtooth": shared(lambda a, b: 3 * (4 * a % 1) + b, 2),
    "five waves": shared(lambda *z: np.sin(9 * np.array(z)).sum(axis=0), 5),
    "fast wave in three": shared(lambda *z: np.sin(4 * sum(z)), 3),
    "product of two waves": shared(lambda a, b, *_: 2 * np.sin(4 * a) * np.cos(5 * b), 4),
    "oblique stripes": shared(lambda a, b, c: 2 * (np.floor(1.2 * a - 0.4 * b) % 2), 3),
    "chequerboard": shared(lambda a, b: np.sign(np.sin(3 * a) * np.sin(3 * b)), 2),
    "wave on one side": shared(lambda a, b: 2 * np.sin(10 * a) * (b > 0), 2),
    "weekends and seasons": a_row_a_day(lambda day, z: 2 * (day % 7 > 4) + np.sin(day / 58) + z),
    "Mondays": a_row_a_day(lambda day, _: day % 7 == 0),
}


def jump_in_spread(rng, n, effect=0.0):
    z, (a, b) = rng.normal(size=(n, 3)), rng.normal(size=(2, n))
    spread = np.where(z[:, 0] > 0.3, 2.5, 0.5)
    return z[:, 1] + spread * a, z[:, 1] + spread * (b + effect * a), z


# The formula, or the size of the noise, changes at a threshold.
REGIMES = {
    "two formulas": shared(lambda a, b, c: np.where(a > 0.4, b * c, np.sin(2 * b)), 3),
    "jump in the spread": jump_in_spread,
}


def crossed_categories(rng, n, effect=0.0):
    z, (a, b) = rng.integers(15, size=(n, 2)), rng.normal(size=(2, n))
    signal = rng.normal(size=(15, 15))[*z.T]
    return signal + 0.5 * a, signal + 0.5 * (b + effect * a), np.array(list("abcdefghijklmno"))[z]


# Z explains most of two columns that are recorded coarsely, or is itself coarse.
COARSE = {
    "censored": recorded(lambda a, b, c: a - b + c, 3, lambda s, e: (s + e / 2).clip(-1.5, 1)),
    "five-point scale": recorded(
        lambda a, b, c: a + b + c, 3, lambda s, e: np.round(s + 0.4 * e).clip(-2, 2)
    ),
    "rounded": recorded(lambda a, b: 2 * a - 3 * b, 2, lambda s, e: np.round(s + 0.3 * e)),
    "counts": recorded(
        lambda a, b, c: np.exp(0.4 + 0.6 * (a + b + c)),
        3,
        lambda s, e: stats.poisson.ppf(stats.norm.cdf(e), s),
    ),
    "crossed categories": crossed_categories,
}


def graded(signal, width, noise):
    """X and Y are one of six classes, given as text."""
    names = np.array(list("cafebd"))
    return recorded(signal, width, lambda s, e: names[np.digitize(s + noise * e, range(-2, 3))])


def choices(rng, n, effect=0.0):
    z, (a, b) = rng.normal(size=(n, 3)), rng.gumbel(size=(2, n, 5))
    appeal = z @ rng.normal(0, 2, (3, 5))
    return *(np.array(list("abcde"))[(appeal + e).argmax(axis=1)] for e in (a, b + effect * a)), z


def if_eligible(eligible, record=np.exp):
    """X and Y are 0 unless the first two columns of Z make a row `eligible`."""
    return recorded(
        lambda a, b, c: (eligible(a, b), c), 3, lambda s, e: s[0] * record((s[1] + e) / 2)
    )


# On much of Z, a value or a level is as good as certain.
NEARLY_CERTAIN = {
    "classes of a sum": graded(lambda a, b: a + b, 2, 0.3),
    "classes of one column": graded(lambda a: a, 1, 0.3),
    "choices among five": choices,
    "amounts past a threshold": if_eligible(lambda a, _: a > 0.8),
    "amounts under two conditions": if_eligible(lambda a, b: (a > -0.3) & (b > 0)),
    "ratings past a threshold": if_eligible(
        lambda a, _: a > 0.6, lambda v: np.round(2 * v).clip(-2, 2) + 3
    ),
    "steep counts": recorded(
        lambda *z: np.exp(sum(z)), 3, lambda s, e: stats.poisson.ppf(stats.norm.cdf(e), s)
    ),
}


def in_proportion(draw_z, noise=0.15):
    """As `given`, for a signal that is an amount, with noise in proportion to it."""

    def draw(rng, n, effect=0.0):
        (z, signal), (a, b) = draw_z(rng, n), rng.normal(size=(2, n))
        return signal * np.exp(noise * a), signal * np.exp(noise * (b + effect * a)), z

    return draw


def heating(rng, n):
    outdoors, wanted, area = z = (
        rng.normal(14, 8, n),
        rng.normal(18, 3, n),
        rng.lognormal(0, 0.4, n),
    )
    return np.transpose(z), np.maximum(wanted - outdoors, 0) * area


def sunshine(rng, n):
    hour, day, cloud = z = rng.integers(24, size=n), rng.integers(365, size=n), rng.random(n)
    height = -np.cos(hour * np.pi / 12) - 0.4 * np.cos(day / 58)
    return np.transpose(z), np.maximum(height, 0) * (1 - 0.7 * cloud)


def power_law(rng, n):
    z = np.exp(rng.normal(size=(n, 5)) + rng.normal(size=(n, 1)))
    return z, (z ** [0.4, 0.3, 0.2, 0.3, -0.3]).prod(axis=1)


PROPORTIONAL = {
    "power law": in_proportion(power_law),
    "heating": in_proportion(heating),
    "sunshine": in_proportion(sunshine),
}


def spoiled(width, spoil):
    """A sum of Z and a little noise, which `spoil(rng, values)` changes in X and in Y apart."""
    question = shared(lambda *z: sum(z) / width**0.5, width, 0.3)

    def draw(rng, n, effect=0.0):
        x, y, z = question(rng, n, effect)
        return spoil(rng, x), spoil(rng, y), z

    return draw


def dropouts(share, width):
    return spoiled(width, lambda rng, v: np.exp(v) * (rng.random(len(v)) > share))


def one_typo(rng, n, effect=0.0):
    x, y, z = shared(lambda *z: 30 + sum(z), 3, 0.05)(rng, n, effect)
    x[0], y[1] = 10 * x[0], 10 * y[1]
    return x, y, z


OUTLIERS = {
    "a tenth drop out": dropouts(0.1, 6),
    "three tenths drop out": dropouts(0.3, 3),
    "wrong units": spoiled(4, lambda rng, v: (10 + v) * np.where(rng.random(len(v)) < 0.08, 10, 1)),
    "long delays": recorded(lambda *z: sum(z), 5, lambda s, e: s + np.exp(1.5 * e)),
    "one typo each": one_typo,
}


def on_flags(rule, count):
    """A `rule` on so many flags, which are 1 on a few rows each, beside a continuous column."""

    def draw(rng, n, effect=0.0):
        flags = rng.random((n, count)) < rng.uniform(0.05, 0.3, count)
        age, a, b = rng.normal(size=(3, n))
        signal = 2.0 * rule(flags) + 0.7 * age
        return signal + 0.7 * a, signal + 0.7 * (b + effect * a), np.c_[flags, age]

    return draw


def three_categories(rng, n, effect=0.0):
    """Each combination of their levels adds a little of its own."""
    codes, (age, a, b) = rng.integers([2, 5, 6], size=(n, 3)), rng.normal(size=(3, n))
    signal = rng.normal(0, 0.3, (2, 5, 6))[*codes.T] + codes @ [0.5, 0.2, 0.1] + 0.5 * age
    return signal + a, signal + b + effect * a, np.c_[codes, age]


def shops_and_months(spread, slope=0.0, delayed=0.0):
    """A level for each of 80 combinations, beside a column. A share of the rows is `delayed`."""

    def draw(rng, n, effect=0.0):
        codes, (other, a, b) = rng.integers([10, 8], size=(n, 2)), rng.normal(size=(3, n))
        signal = rng.normal(0, spread, (10, 8))[*codes.T] + slope * other
        delays = (rng.random((2, n)) < delayed) * rng.exponential(60, (2, n))
        return *(signal + [a, b + effect * a] + delays), np.c_[codes, other]

    return draw


FLAGS = {
    "80 combinations": shops_and_months(10),
    "80 combinations, delays": shops_and_months(3, slope=3, delayed=0.06),
    "three categories": three_categories,
    "any of eight flags": on_flags(lambda flags: flags.any(axis=1), 8),
    "two of eight flags": on_flags(lambda flags: flags.sum(axis=1) > 1, 8),
    "any of five, in eight": on_flags(lambda flags: flags[:, :5].any(axis=1), 8),
}


def each_pvalue(question, n, effect=0.0):
    for i in count():
        yield ci_test(*question(np.random.default_rng([7, i]), n, effect)).pvalue


def pvalues(question, n, draws, effect=0.0):
    return np.fromiter(each_pvalue(question, n, effect), float, draws)


def holds_its_level(question, n, draws, alpha=0.05):
    return few_rejections(each_pvalue(question, n), draws, alpha)


def few_rejections(found, draws, alpha=0.05):
    """Wald's sequential form of the bound `most_rejections(draws)`, on endless p-values.

    Like that bound, it fails a test at its level once in a thousand seeds at most, and passes the
    `caught_rate` once in twenty at most. It needs about a third of the draws.
    """
    caught, odds = caught_rate(draws, alpha), 1.0
    while 1 / 1000 < odds < 20:
        odds *= alpha / caught if next(found) < alpha else (1 - alpha) / (1 - caught)
    return odds > 1


def caught_rate(draws, alpha=0.05):
    """The rate of rejections that exceeds `most_rejections` 19 times in 20."""
    most = most_rejections(draws, alpha)
    return stats.beta.ppf(0.95, most + 1, draws - most)


def most_rejections(draws, alpha=0.05):
    """The count that a test at its level exceeds once in a thousand seeds."""
    return stats.binom.ppf(0.999, draws, alpha)
