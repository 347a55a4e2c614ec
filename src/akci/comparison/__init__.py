"""Comparing conditional-independence tests inside one search."""

from akci.comparison.on_simulations import SimulatedComparison, compare_simulated
from akci.comparison.on_table import Comparison, compare

__all__ = ["Comparison", "SimulatedComparison", "compare", "compare_simulated"]
