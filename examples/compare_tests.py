"""Compare three tests inside PC on a table whose graph is known, and draw their graphs.

python examples/compare_tests.py [OUTPUT.svg]
"""

import sys

from akci.comparison import compare
from akci.drawing.figures import save_drawing
from akci.simulation import simulate

table, truth = simulate(n_columns=7, n_rows=500, family="additive", rng=0)
comparison = compare(table, tests=["akci", "fisherz", "rcit"], truth=truth)
print(comparison.summary())

path = sys.argv[1] if len(sys.argv) > 1 else "compare_tests.svg"
save_drawing(comparison.plot(), path)
print(f"\nDrew the graphs in {path}")
