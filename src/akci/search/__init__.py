"""Searches that turn a conditional-independence test into a graph."""
