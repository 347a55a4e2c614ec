"""Least squares for a sum of soft steps, each of them tanh(h) times a linear function of Z.

The argument h is linear in Z too: its weights, a `plane`, say where the step is and how steep.
"""

from typing import NamedTuple

import numpy as np

from akci.stats.products import gram, inner

# A step is no steeper than it takes to rise within about this many rows for each of its weights.
_ROWS_A_WEIGHT = 5
_MAX_MOVES = 20
# A start that has not reached its goal after so many moves is given up.
_TRIAL_MOVES = 4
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
        terms, both = design[0].reshape(size, n), design.reshape(2 * size, n)
        best, damping = Steps(planes, np.full(n, np.inf)), _DAMPING
        for moves in range(_MAX_MOVES):
            steps = np.tanh(planes.astype(np.float32) @ z)
            np.multiply(steps[:, None], z, out=design[0])
            heights, residual = self._fitted(terms)
            if (gain := best.loss - Steps(planes, residual).loss) > 0:
                best, damping = Steps(planes, residual), damping / 3
                settled = moves > 2 and gain * n < best.loss
                if settled or (moves >= _TRIAL_MOVES and best.loss > goal):
                    break
                slopes = (1 - steps * steps) * (heights.reshape(planes.shape) @ z)
                np.multiply(slopes[:, None], z, out=design[1])
                moments, sums, _ = self._equations(both)
            elif (damping := 5 * max(damping, _DAMPING)) > _MOST_DAMPING:
                break
            damped = moments + np.diag(moments.diagonal() * np.repeat([0, damping], size))
            move = np.linalg.solve(damped, sums)[size:].reshape(planes.shape)
            planes = self._moved(best.planes, move)
        return best

    def _equations(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The normal equations of `terms` off the functions, and their coefficients on those."""
        inside = inner(terms, self._functions).astype(float)
        moments = gram(terms).astype(float)
        moments += np.diag(1e-4 * moments.diagonal() + 1e-6) - inside @ inside.T
        return moments, terms.dot(self._target), inside

    def _fitted(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moments, sums, inside = self._equations(terms)
        heights = np.linalg.solve(moments, sums).astype(np.float32)
        already = (heights @ inside).astype(np.float32).dot(self._functions)
        return heights, self._target - heights.dot(terms) + already

    def _moved(self, planes: np.ndarray, move: np.ndarray) -> np.ndarray:
        """No plane moves by more than its own size, or gets too steep."""
        sizes, reaches = (np.vecdot(a @ self._moments, a) for a in (planes, move))
        planes = planes + move * np.sqrt(np.minimum(sizes / (abs(reaches) + 1e-30), 1))[:, None]
        variances = np.vecdot(planes @ self._moments, planes) - (planes @ self._moments[0]) ** 2
        steepest = len(self._target) / (_ROWS_A_WEIGHT * len(self._z))
        return planes * (steepest / np.sqrt(np.maximum(variances, steepest**2)))[:, None]
