"""One column, prepared once for every question that it takes part in."""

import zlib
from functools import lru_cache
from math import sqrt

import numpy as np
from propcache.api import cached_property
from scipy.special import ndtr, ndtri

# A column whose raw values correlate this well with their normal scores is left on its own scale.
_NEARLY_NORMAL = 0.975
# A logarithm that correlates this well with the normal scores takes their place.
_LOGNORMAL = 0.99
# The lower half of a column that spans less of the upper one is lost in rounding.
_LEAST_GAP = 1e-9
# What normal scores leave unexplained of a normal sample, in rows, about 99 times in 100.
_NORMAL_MISFIT = 4.5
# A value that holds this share of the rows is an atom, like the zero of a zero-inflated column.
_ATOM_SHARE = 0.15
# In Z, a value with a smaller share is one too if it has so many times the rows of the next ones.
_HEAP_SHARE, _HEAP, _MOST_ATOMS = 0.005, 6, 6
_LEAST_AMOUNTS = 30
# Up to this many distinct numbers, a column is modelled level by level.
_FEW_LEVELS = 12
# Values are clipped at this many times the range of the middle 90%.
_MAX_REACH = 300
_MAX_WAVES = 256
# Values lie evenly on a grid if they span at most so many standard deviations, which a rounded
# measurement seldom does, and at most so many of their smallest steps each.
_EVEN_SPAN = 4.5
_STEPS_A_VALUE = 20
_ROWS_A_TICK = 4
# A column keeps its slowest waves up to this many numbers. On a long table memory is scarcer than
# the time to compute a wave again.
_KEPT_CELLS = 40_000
_KEPT_WAVES = 12
_SMOOTH_COST = 7
_KERNEL_QUANTILES = np.array([0.07, 0.3, 0.7, 0.93])
# The positions into which the rows are sorted coarsely: what one byte holds.
CELLS = 256
_ALL = slice(None)
_ONES = np.broadcast_to(1, 2**31 - 1)


class Column:
    """The complete values of one variable, free of their unit, offset, direction and labels.

    Attributes:
        raw: The values, standardised.
        scaled: A monotone image of them that is roughly standard normal.
        log_slope: The mean log-derivative of `scaled` by `raw`, to compare fits on the two scales.
        looks_normal: The values could be a sample from a normal law.
        order: The rows by increasing value.
        levels: Each row's rank among the distinct values.
        counts: The rows of each level.
        fingerprint: A hash of `levels`. It orders columns by content, never by position or name.
    """

    def __init__(self, values: np.ndarray, categorical: bool, seed: int) -> None:
        # Pointing every column the same way makes it harmless to swap the codes of a binary one.
        rising = categorical or values[(values != values[0]).argmax()] >= values[0]
        self.direction = 1 if rising else -1
        values = _by_first_appearance(values) if categorical else values * self.direction
        self.n = len(values)
        self.order = values.argsort()
        ascending = values.take(self.order)
        ranks = _is_new(ascending).cumsum(dtype=np.int32) - 1
        self.levels = np.empty(self.n, np.int32)
        self.levels[self.order] = ranks
        self.n_levels = int(ranks[-1]) + 1
        # Without ties every count is 1, which needs no memory.
        self.counts = _ONES[: self.n] if self.n_levels == self.n else np.bincount(ranks)
        self.categorical = categorical and self.n_levels > 2
        self.discrete = self.categorical or self.n_levels <= _FEW_LEVELS
        self.has_ties = self.discrete or self.counts.max() > _ATOM_SHARE * self.n
        self._seed = seed
        self._waves: list[np.ndarray | None] = [None] * min(_KEPT_CELLS // self.n, _KEPT_WAVES)
        self.fingerprint = zlib.crc32(self.levels.data)

        if self.n_levels == 1:
            self.raw = self.scaled = np.zeros(self.n, np.float32)
            self.log_slope, self.looks_normal = 0.0, False
            return
        raw = _standardised(ascending)
        normal, self.log_slope = (raw, 0.0) if self.n_levels == 2 else _normal_scores(raw)
        self.raw = self.scaled = self._in_row_order(raw)
        correlation = raw @ normal / self.n
        self.looks_normal = not self.has_ties and self.n * (1 - correlation**2) < _NORMAL_MISFIT
        if correlation < _NEARLY_NORMAL and not self.categorical:
            if not self.has_ties and (logarithm := _shifted_logarithm(raw, normal)):
                normal, self.log_slope = logarithm
            self.scaled = self._in_row_order(normal)

    def _in_row_order(self, ascending: np.ndarray) -> np.ndarray:
        values = np.empty(self.n, np.float32)
        values[self.order] = ascending
        return values

    @property
    def off_atom(self) -> np.ndarray:
        """Whether each row has another value than the commonest."""
        return self.levels != self.counts.argmax()

    @cached_property
    def rest(self) -> "Column":
        """The column on the rows `off_atom`."""
        return self.on_rows(self.off_atom)

    def on_rows(self, rows: np.ndarray) -> "Column":
        return Column(self.raw[rows].astype(float), self.categorical, self._seed)

    @cached_property
    def amounts(self) -> "Column | None":
        """The `rest`, if the column is continuous but for one atom, as spending is but for 0."""
        if self.discrete or not self.has_ties or self.n - self.counts.max() < _LEAST_AMOUNTS:
            return None
        alone = not self.rest.has_ties and self.counts.max() > 2 * self.rest.counts.max()
        return self.rest if alone else None

    @property
    def rescaled(self) -> bool:
        return self.scaled is not self.raw

    def locations(self, *, raw: bool) -> np.ndarray:
        """Where the kernels of the raw or the scaled value sit: near fixed quantiles, at random."""
        return self._locations[0 if raw else 1]

    @cached_property
    def _locations(self) -> np.ndarray:
        rows = self.order[(_KERNEL_QUANTILES * self.n).astype(int)]
        locations = np.array([self.raw[rows], self.scaled[rows]])
        if self.has_ties:
            # Quantiles may coincide, so cover the range of the values instead.
            low, high = np.clip(self.scaled[self.order[[0, -1]]], -2, 3)
            locations[1] = np.linspace(low, high, len(rows))
        rng = np.random.default_rng([self._seed, self.fingerprint])
        return locations + 0.05 * rng.standard_normal(len(rows), np.float32)

    @cached_property
    def n_steps(self) -> int:
        """The steps that it spans, if its values lie evenly on a grid as dates do, and else 0."""
        if (span := self.raw[self.order[-1]] - self.raw[self.order[0]]) > _EVEN_SPAN:
            return 0
        steps = _steps(self.raw.take(self.order))
        count = int(float(span) / float(steps.min(where=steps > 0, initial=np.inf)))
        return count if count < _STEPS_A_VALUE * self.n_levels else 0

    @property
    def ticks(self) -> bool:
        """Whether it has such steps, with too few rows each for those rows to show a cycle."""
        return self.n_levels * _ROWS_A_TICK > self.n and self.n_steps > 0

    @cached_property
    def sort_key(self) -> tuple[int, float]:
        """An order by content. The second entry parts a column from a monotone image of it."""
        return self.fingerprint, round(float(self.raw[:8].sum()), 3)

    @property
    def nbytes(self) -> int:
        # With room for what is derived on demand.
        tied = 8 * self.n_levels * (self.n_levels < self.n)
        rest = self.has_ties and not self.discrete
        return tied + self.n * (25 + 20 * rest + 4 * (self.rescaled + len(self._waves)))

    @cached_property
    def _leading(self) -> list[tuple[int, np.ndarray | int]]:
        """The functions that come before the waves, by cost. A number stands for that level."""
        if self.categorical:
            return [(2, int(level)) for level in np.argsort(-self.counts, kind="stable")[1:]]
        if self.discrete:
            return [(2, self.raw)] if self.n_levels > 1 else []
        leading: list[tuple[int, np.ndarray | int]] = [(2, self.scaled)]
        if self.rescaled:
            leading.append((2, self.raw))
        leading += [(2, atom) for atom in self._atoms()]
        return [*leading, (3, (self.scaled**2 - 1) * np.float32(0.7))]

    def _atoms(self) -> list[int]:
        """The levels that hold many rows, or far more than those beside them, as a code does."""
        if self.n_levels == self.n:
            return []
        beside = np.pad(self.counts, 1)
        least = np.maximum(_HEAP * np.maximum(beside[:-2], beside[2:]), _HEAP_SHARE * self.n)
        atoms = np.flatnonzero(self.counts > np.minimum(least, _ATOM_SHARE * self.n))
        return sorted(atoms[np.argsort(-self.counts[atoms], kind="stable")[:_MOST_ATOMS]].tolist())

    @cached_property
    def costs(self) -> tuple[int, ...]:
        """How rough each of this column's basis functions is: 2 for a line, 3 for a parabola..."""
        leading = [cost for cost, _ in self._leading]
        if self.categorical:
            return tuple(leading)
        waves = min(self.n_levels - 1 - len(leading), _MAX_WAVES)
        first = 3 if self.discrete else 4
        return (*leading, *range(first, first + waves))

    def function(self, index: int, rows: slice = _ALL) -> np.ndarray:
        """The basis function with cost `costs[index]`."""
        if index >= len(self._leading):
            return self._wave(index - len(self._leading), rows)
        function = self._leading[index][1]
        if isinstance(function, int):
            return indicator(self.levels[rows] == function, self.counts[function] / self.n)
        return function[rows]

    def _wave(self, number: int, rows: slice) -> np.ndarray:
        frequency = number + 1 + self.discrete
        if number >= len(self._waves):
            return np.cos(self._angle[rows] * frequency)
        if (wave := self._waves[number]) is None:
            wave = self._waves[number] = np.cos(self._angle * frequency)
        return wave[rows]

    def smooth_functions(self) -> list[np.ndarray]:
        """The few basis functions that an additive model needs."""
        return [self.function(i) for i, cost in enumerate(self.costs) if cost <= _SMOOTH_COST]

    def bins(self, count: int) -> np.ndarray:
        """Each row's bin among `count`, which are as fine in the tails as the waves are."""
        return np.minimum((self._angle * (count / np.pi)).astype(np.intp), count - 1)

    @cached_property
    def _angle(self) -> np.ndarray:
        if self.discrete:
            return ((self.levels + 0.5) * (np.pi / self.n_levels)).astype(np.float32)
        return wave_angle(self.scaled)

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's position in [0, CELLS), equal for equal values and even over the rows."""
        if self.discrete:
            return (self.levels * CELLS // self.n_levels).astype(np.uint8)
        starts = np.cumsum(self.counts, dtype=np.int64) - self.counts
        return (starts * CELLS // self.n).astype(np.uint8)[self.levels]


def indicator(marked: np.ndarray, share: float) -> np.ndarray:
    """Standardised, if that `share` of all the rows is `marked`."""
    return (marked - np.float32(share)) * np.float32((share * (1 - share)) ** -0.5)


def wave_angle(standardised: np.ndarray) -> np.ndarray:
    """A smooth map onto (0, π), wider than a normal law so that waves also resolve the tails."""
    return (np.tanh(0.5 * standardised) + 1) * (np.pi / 2)


def _by_first_appearance(codes: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse].astype(float)


def _standardised(ascending: np.ndarray) -> np.ndarray:
    centred = ascending - ascending[len(ascending) // 2]
    tail = len(centred) // 20
    if bulk := centred[-1 - tail] - centred[tail]:
        # Beside a wild outlier, float32 could not tell the other values apart.
        centred = centred.clip(-_MAX_REACH * bulk, _MAX_REACH * bulk)
    # Dividing by the range first keeps the squares of huge or tiny units finite.
    centred /= max(centred[-1], -centred[0])
    centred -= centred.sum() / len(centred)
    return centred / sqrt(centred.dot(centred) / len(centred))


@lru_cache(maxsize=1024)
def _knot_ranks(n: int) -> np.ndarray:
    reach = -ndtri(0.5 / n)
    return (ndtr(np.linspace(-reach, reach, int(2.5 * n ** (1 / 3)) + 2)) * n).astype(int)


def _normal_scores(ascending: np.ndarray) -> tuple[np.ndarray, float]:
    """Standardised normal scores of sorted values, and the mean log-slope of that map.

    The map is linear between a few quantiles. Plain ranks would be rough, and that roughness is a
    regression error which X and Y share.
    """
    n = len(ascending)
    knots = ascending[_knot_ranks(n)]
    knots = knots[_is_new(knots)]
    ranks = ascending.searchsorted(knots, "left") + ascending.searchsorted(knots, "right")
    scores = ndtri(ranks / (2 * n))
    normal = np.interp(ascending, knots, scores)
    normal -= normal.sum() / n
    spread = sqrt(normal.dot(normal) / n)
    slopes = _steps(scores) / _steps(knots) / spread
    return normal / spread, float(np.log(slopes).dot(_steps(ranks)) / (2 * n))


def _shifted_logarithm(
    ascending: np.ndarray, normal: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """As `_normal_scores`, for the logarithm that is closest to them, if it is close.

    Even smooth scores follow the sample's chance lumps, which would bend a power law.
    """
    centred = ascending - ascending[len(ascending) // 2]
    near, far = sorted(centred[[0, -1]], key=abs)
    if abs(near) < _LEAST_GAP * abs(far):
        return None
    # The pole lies beyond the nearer end. It starts where the median comes out midway between the
    # ends (Stedinger 1980), and takes one Gauss-Newton step.
    places, gap = centred / near, -near / far
    argument = 1 - (1 - gap) * places
    terms = np.array([np.log(argument), gap * places / argument])
    terms -= terms.mean(axis=1, keepdims=True)
    slope, turn = np.linalg.lstsq(terms @ terms.T, terms @ normal)[0]
    gap = min(gap * np.exp(np.clip(turn / (slope + 1e-30), -1, 1)), 0.99)
    logarithm = np.log(1 - (1 - gap) * places)
    mean, spread = logarithm.mean(), np.copysign(logarithm.std(), far)
    scores = (logarithm - mean) / spread
    log_slope = np.log((gap - 1) / (near * spread)) - mean
    return (scores, float(log_slope)) if scores @ normal > _LOGNORMAL * len(normal) else None


def _steps(values: np.ndarray) -> np.ndarray:
    """`np.diff` without its overhead, which counts where each question prepares its own columns."""
    return values[1:] - values[:-1]


def _is_new(ascending: np.ndarray) -> np.ndarray:
    """Whether each of some sorted values is the first of its kind."""
    new = np.empty(len(ascending), bool)
    new[0], new[1:] = True, ascending[1:] != ascending[:-1]
    return new
