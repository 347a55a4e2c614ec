"""Compare three tests inside PC on a table whose graph is known, and draw their graphs.

python examples/compare_tests.py [OUTPUT.svg]
"""

import sys

import akci

table, truth = akci.simulate(n_columns=7, n_rows=500, family="additive", rng=0)
comparison = akci.compare(table, tests=["akci", "fisherz", "rcit"], truth=truth)
print(comparison.summary())

path = sys.argv[1] if len(sys.argv) > 1 else "compare_tests.svg"
akci.save_drawing(comparison.plot(), path)
print(f"\nDrew the graphs in {path}")
