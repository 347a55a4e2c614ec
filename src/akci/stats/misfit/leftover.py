"""The bias that a grown basis still leaves in a witness, as calibrated on simulated nulls.

All amounts are in the witness's standard errors. `near` is what nearest neighbours still share.
"""

from math import log

# What neighbours share is put down to chance up to a bar, which falls with what they shared before.
_CHANCE, _LEAST_CHANCE = 1.8, 0.5
_FALL = 1 / 3
_BEHIND = 5
# Terms that took less than this between them are no sign of a misfit beyond them.
_LITTLE_SHARED = 2.5
_BY_LOG_SHARED = 0.8
_BY_SQUARED_SPACING = 42


def too_fine_to_see(near: float, near_at_first: float) -> float:
    """Fitting takes the coarse part of a misfit, so neighbours show only the tip of the rest."""
    return _BEHIND * max(near - max(_CHANCE - _FALL * near_at_first, _LEAST_CHANCE), 0)


def out_of_reach(near: float, thinly_shared: float, spacing: float) -> float:
    """Where rows lie far apart, growth ends before a misfit that is spread over many terms does."""
    signs = near + _BY_LOG_SHARED * log((1 + thinly_shared) / (1 + _LITTLE_SHARED))
    return _BY_SQUARED_SPACING * spacing**2 * max(signs, 0)
