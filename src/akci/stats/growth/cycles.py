"""Signals that repeat along a direction of Z: seasons, weekdays, stripes and fast waves.

A few harmonics of the right frequency fit what would take hundreds of other terms.
"""

from dataclasses import dataclass, replace

import numpy as np
from propcache.api import cached_property

from akci.stats.column import wave_angle
from akci.stats.fit.basis import orthonormalised
from akci.stats.growth.curves import add_curves, add_jumps_along, shared_fit
from akci.stats.growth.growing_fit import KEEP, GrowingFit
from akci.stats.growth.planes import add_planes, planes_across
from akci.stats.products import least_squares
from akci.stats.spectrum import peaks

_MAX_CYCLES = 12
_TRIES = 2
_TUNING_STEPS = 3
# The harmonics that a shape may have. From the third number on, it may also have jumps.
_HARMONICS = (1, 3, 7, 15)
# In radians a standard deviation. A slower wave is hard to tell from what is left of a bend.
_SLOWEST = 3.0
# What a change of its height may add to what a wave explains: so much a radian, up to a limit.
_UNEVEN_BY_SPEED, _MOST_UNEVEN = 0.015, 0.5
# The standard errors from which a column is believed to move the phase.
_PLAIN = 3.5
_KEEP_EXTRA = 3.0
# The highest harmonic that may be mistaken for the cycle itself.
_MOST_HIDDEN = 5
# The boundary of a pattern is long, so more rows lie around a jump there than around a plane.
_PATTERN_JUMP_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class _Cycle:
    """So many `harmonics` of a `frequency` along the coordinates `z`, fitted to the residuals."""

    fit: GrowingFit
    z: np.ndarray
    frequency: np.ndarray
    harmonics: int = 1

    @cached_property
    def angle(self) -> np.ndarray:
        return self.frequency @ self.z

    @cached_property
    def phase(self) -> np.ndarray:
        return (self.angle % (2 * np.pi)).astype(np.float32)

    def waves(self, last: int, first: int = 1) -> np.ndarray:
        """The cosines, then the sines."""
        angles = np.arange(first, last + 1, dtype=np.float32)[:, None] * self.phase
        return np.vstack([np.cos(angles), np.sin(angles)])

    @cached_property
    def slopes(self) -> np.ndarray:
        """How the fitted shape changes with the frequency along each coordinate."""
        waves = self.waves(self.harmonics)
        weights = _fitted(self.fit, waves.copy())[0].reshape(2, -1)
        cos, sin = weights * np.arange(1, self.harmonics + 1, dtype=np.float32)
        return np.concatenate([sin, -cos]).dot(waves) * self.z

    def tuned(self) -> "_Cycle":
        """At the frequency that fits best, by Gauss-Newton steps."""
        cycle = self
        for _ in range(_TUNING_STEPS):
            step = _fitted(self.fit, np.vstack([cycle.slopes, cycle.waves(self.harmonics)]))[0]
            cycle = replace(cycle, frequency=cycle.frequency + step[: len(self.z)])
        return cycle

    def runs_throughout(self) -> bool:
        """Whether it has much the same height all along. What is left of a jump dies away."""
        if (speed := self.angle.std()) < _SLOWEST:
            return False
        waves = self.waves(1)
        along = np.cos(wave_angle((self.angle / speed).astype(np.float32)))
        uneven = np.vstack([waves * along**power for power in range(4)])
        even, most = _fitted(self.fit, waves)[1], min(_UNEVEN_BY_SPEED * speed, _MOST_UNEVEN)
        return bool(_fitted(self.fit, uneven)[1] - even < most * even)


def _fitted(fit: GrowingFit, terms: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights of `terms` for the shared residual, and the share that they explain of it.

    That share is beyond chance. The terms are overwritten.
    """
    target = fit.shared_residual()
    weights = least_squares(fit.outside(terms), target[None])[0]
    share = weights.dot(terms).dot(target) / (target.dot(target) + 1e-30)
    return weights, float(share - (1 - share) * len(terms) / fit.free)


def add_cycles(fit: GrowingFit, *, has_ties: bool) -> list[np.ndarray]:
    """Add the cycles that the residuals follow, and return each row's phase in each."""
    cycles: list[_Cycle] = []
    while len(cycles) < _MAX_CYCLES and fit.room and (found := _clearest(fit)):
        cycles.append(_shaped(found))
        _add_cycle(fit, cycles[-1], has_ties)
        if len(cycles) > 1:
            _add_pattern(fit, cycles, has_ties)
    return [cycle.phase for cycle in cycles]


def _add_pattern(fit: GrowingFit, cycles: list[_Cycle], has_ties: bool) -> None:
    """Steps and a curve along the sum of several waves, as in a chequerboard."""
    waves = [cycle.waves(1) for cycle in cycles]
    centred = np.vstack(waves)
    centred -= centred.mean(axis=1, keepdims=True)
    index = shared_fit(fit, orthonormalised(centred)[0]) * np.float32(fit.n**0.5)
    # A sharp boundary tells each wave's height, phase and frequency better than its own fit did.
    turns = []
    for cycle, both in zip(cycles, waves, strict=True):
        cos, sin = both.dot(index) * np.float32(2 / fit.n)
        shifted = sin * both[0] - cos * both[1]
        turns += [cos * both[0] + sin * both[1], shifted, *(shifted * cycle.z)]
    planes = planes_across(fit, index[None], turns[1:])
    add_planes(fit, planes, has_ties=has_ties, jump_share=_PATTERN_JUMP_SHARE)
    add_curves(fit, planes.distances[:1] or [index], has_ties=has_ties)


def _clearest(fit: GrowingFit) -> _Cycle | None:
    columns = [column for column in fit.columns if not column.discrete]
    for peak in peaks(fit.shared_residual() * fit.trusted, columns)[:_TRIES]:
        cycle = _Cycle(fit, np.array([column.raw for column in columns]), peak.frequency).tuned()
        if cycle.runs_throughout():
            return cycle
    return None


def _shaped(cycle: _Cycle) -> _Cycle:
    """The cycle without the columns that would only blur it, and with the harmonics that pay."""
    fit = cycle.fit
    moves = abs(cycle.frequency) * np.linalg.norm(cycle.slopes, axis=1)
    used = moves >= min(_PLAIN * fit.shared_residual().std(), moves.max())
    cycle = _slowest_of(_Cycle(fit, cycle.z[used], cycle.frequency[used])).tuned()
    for more in _HARMONICS:
        if more > cycle.harmonics:
            if _surplus(fit, cycle.waves(more), cycle.waves(cycle.harmonics)) < _KEEP_EXTRA:
                break
            cycle = replace(cycle, harmonics=more).tuned()
    return cycle


def _slowest_of(cycle: _Cycle) -> _Cycle:
    """The cycle of which this one is a harmonic. The basis may have hidden its slower waves."""
    best, most = cycle, _KEEP_EXTRA
    for multiple in range(2, min(int(cycle.angle.std() / _SLOWEST), _MOST_HIDDEN) + 1):
        slower = replace(cycle, frequency=cycle.frequency / multiple, harmonics=2 * multiple)
        surplus = _surplus(cycle.fit, slower.waves(2 * multiple, first=multiple), cycle.waves(2))
        if surplus > most:
            best, most = slower, surplus
    return best


def _surplus(fit: GrowingFit, more: np.ndarray, fewer: np.ndarray) -> float:
    """What `more` terms explain beyond the `fewer` among them, in standard deviations of chance."""
    (_, after), (_, before) = _fitted(fit, more), _fitted(fit, fewer)
    chance = (2 * (len(more) - len(fewer))) ** 0.5 * (1 - after) / fit.free
    return (after - before) / (chance + 1e-30)


def _add_cycle(fit: GrowingFit, cycle: _Cycle, has_ties: bool) -> None:
    slopes, waves = cycle.slopes, cycle.waves(1)
    fit.offer(waves, -np.inf)
    if cycle.harmonics >= _HARMONICS[2] and not has_ties:
        # The phase itself makes up for the jump that each step has where the phase starts again.
        fit.offer(cycle.phase[None], -np.inf)
        add_jumps_along(fit, cycle.phase)
    # The frequency was fitted to both targets' noise. These terms take that noise out of both.
    fit.offer(slopes, -np.inf)
    for last in _HARMONICS[1:]:
        offer = fit.offer(cycle.waves(last, first=(last + 1) // 2), KEEP)
        if offer.score < KEEP and last >= cycle.harmonics:
            break
    # The cycle may be switched on or off along a column, or change its height smoothly.
    fitted = shared_fit(fit, waves)
    for column in fit.columns:
        if not column.categorical:
            fit.add_jump(column.levels, column.order, fitted)
        heights = column.smooth_functions()[:3]
        fit.offer(np.vstack([waves * height for height in heights]), _KEEP_EXTRA)
