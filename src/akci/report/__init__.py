"""A result as HTML: an offline report, and its display in a notebook."""
