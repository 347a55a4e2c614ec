"""Causal graphs from observational data, with an analytic-kernel conditional-independence test."""

from akci.errors import InputError

__all__ = ["InputError"]
