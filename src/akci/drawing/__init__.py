"""Layered drawings of causal graphs, with matplotlib."""
