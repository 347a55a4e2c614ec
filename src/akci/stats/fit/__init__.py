"""From a column and a conditioning set to residuals."""
