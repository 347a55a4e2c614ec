"""Least squares for a sum of soft steps, each of them tanh(h) times a linear function of Z.

The argument h is linear in Z too: its weights, a `plane`, say where the step is and how steep.
"""

from typing import NamedTuple

import numpy as np

from akci.stats.products import gram, project_out

# A step is no steeper than it takes to rise within about this many rows for each of its weights.
# Those are the rows on which its argument is nearer to 0 than half the rise.
_ROWS_A_WEIGHT = 5
_HALF_RISE = 1.25
_MAX_MOVES = 20
# After its first moves, a start is given up unless so many more like the last would reach the goal.
_TRIAL_MOVES = 2
_HOPED_MOVES = 5
# A move that gains less than this many noise variances is the last.
_SETTLED = 3
_RIDGE = 1e-4
_DAMPING = 0.01
_MOST_DAMPING = 3.0


class Steps(NamedTuple):
    """Planes (steps, coordinates), and the residual that they leave."""

    planes: np.ndarray
    residual: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.residual.dot(self.residual))


class StepFitter:
    """Fits what orthonormal `functions` left of a `target`. The first row of `z` is constant."""

    def __init__(self, z: np.ndarray, functions: np.ndarray, target: np.ndarray) -> None:
        self._z, self._functions, self._target = z, functions, target
        self._moments = gram(z).astype(float) / z.shape[1]

    def refined(self, planes: np.ndarray, goal: float) -> Steps:
        """Move all `planes` together by Levenberg-Marquardt, while a loss of `goal` is in reach."""
        z, size, n = self._z, planes.size, len(self._target)
        design = np.empty((2, *planes.shape, n), np.float32)
        terms, derivatives = design.reshape(2, size, n)
        both = design.reshape(2 * size, n)
        best, damping = Steps(planes, np.full(n, np.inf)), _DAMPING
        for moves in range(_MAX_MOVES):
            steps = np.tanh(planes.astype(np.float32) @ z)
            np.multiply(steps[:, None], z, out=design[0])
            ridge = self._take_functions_out(terms)
            heights = np.linalg.solve(*self._equations(terms, ridge)).astype(np.float32)
            residual = self._target - heights.dot(terms)
            if (gain := best.loss - Steps(planes, residual).loss) > 0:
                best, damping = Steps(planes, residual), damping / 3
                settled = moves > _TRIAL_MOVES and gain * n < _SETTLED * best.loss
                if settled or (moves >= _TRIAL_MOVES and best.loss - _HOPED_MOVES * gain > goal):
                    break
                slopes = (1 - steps * steps) * (heights.reshape(planes.shape) @ z)
                np.multiply(slopes[:, None], z, out=design[1])
                ridge = np.append(ridge, self._take_functions_out(derivatives))
                moments, sums = self._equations(both, ridge)
            elif (damping := 5 * max(damping, _DAMPING)) > _MOST_DAMPING:
                break
            damped = moments + np.diag(moments.diagonal() * np.repeat([0, damping], size))
            move = np.linalg.solve(damped, sums)[size:].reshape(planes.shape)
            planes = self._moved(best.planes, move)
        return best

    def _take_functions_out(self, terms: np.ndarray) -> np.ndarray:
        """Do so in place, and return a ridge for each term, in proportion to its former size.

        Little is left of a soft step. A difference of Gram matrices would lose that in rounding,
        which would then decide where the moves stop.
        """
        ridge = _RIDGE * np.vecdot(terms, terms).astype(float) + 1e-6
        project_out(self._functions, terms)
        return ridge

    def _equations(self, terms: np.ndarray, ridge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return gram(terms) + np.diag(ridge), terms.dot(self._target)

    def _moved(self, planes: np.ndarray, move: np.ndarray) -> np.ndarray:
        """No plane moves by more than its own size, or gets too steep."""
        # Coordinates may be collinear, and rounding can then take a square below 0.
        sizes, reaches = (abs(np.vecdot(a @ self._moments, a)) for a in (planes, move))
        planes = planes + move * np.sqrt(np.minimum(sizes / (reaches + 1e-30), 1))[:, None]
        return planes * self._easing(planes)[:, None]

    def _easing(self, planes: np.ndarray) -> np.ndarray:
        """The factor, at most 1, that lets each step rise over enough rows."""
        rows = _ROWS_A_WEIGHT * len(self._z)
        variances = np.vecdot(planes @ self._moments, planes) - (planes @ self._moments[0]) ** 2
        steepest = len(self._target) / rows
        if variances.max() <= steepest**2:
            return np.ones(len(planes))
        # Skewed columns crowd far more rows next to a plane than its variance suggests.
        reaches = np.partition(abs(planes.astype(np.float32) @ self._z), rows)[:, rows]
        by_variance = steepest / np.sqrt(np.maximum(variances, steepest**2))
        return np.maximum(by_variance, _HALF_RISE / np.maximum(reaches, _HALF_RISE))
