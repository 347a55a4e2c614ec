"""From the residuals of two variables to statistics and a p-value."""
