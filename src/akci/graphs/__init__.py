"""Graphs with marked edge ends: orientation rules, networkx conversion and file formats."""
