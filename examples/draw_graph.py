"""Draw a learned graph alone, against the truth and beside another test's, and write a report.

Usage: python examples/draw_graph.py [DIRECTORY]
"""

import sys
from pathlib import Path

import akci

out = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
out.mkdir(parents=True, exist_ok=True)

table, truth = akci.simulate(n_columns=9, n_rows=1000, rng=0)
result = akci.discover(table)
linear = akci.discover(table, test="fisherz")

akci.save_drawing(result, [out / "graph.svg", out / "graph.png", out / "graph.pdf"])
both = akci.plot_side_by_side({"akci": result, "fisherz": linear}, truth=truth)
akci.save_drawing(both, out / "tests.png")
akci.write_report(result, out / "report.html")

ax = akci.plot(linear, against=truth)
ax.set_title("What a linear test gets wrong")
akci.save_drawing(ax, out / "errors.png")

print(f"Open {out / 'report.html'}; the drawings are beside it.")
