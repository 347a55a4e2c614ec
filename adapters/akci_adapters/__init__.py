"""Thin bridges from akci to other causal libraries, one module a host."""
