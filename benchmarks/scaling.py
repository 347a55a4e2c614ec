"""Draw the time of `discover` against rows and columns, and rate its matrix products.

python benchmarks/scaling.py docs/images/scaling.png
"""

import sys
import time
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from speed import andrey_pc, discover, run
from threadpoolctl import threadpool_limits

import akci
from akci.stats.fit import basis, regression, residuals

ROWS = [500, 2000, 10_000, 50_000, 200_000]
COLUMNS = [5, 10, 20, 50, 100]


def draw(path):
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    panels = [
        ("rows, at 20 columns", ROWS, [(20, rows) for rows in ROWS]),
        ("columns, at 2,000 rows", COLUMNS, [(columns, 2000) for columns in COLUMNS]),
    ]
    for ax, (label, ticks, sizes) in zip(figure.subplots(1, 2), panels, strict=True):
        problems = [akci.simulate(*size) for size in sizes]
        ours = [run(discover, *problem, n_jobs=1)[0] for problem in problems]
        theirs = [run(andrey_pc, *p)[0] for p in problems if p[0].size <= 200_000]
        ax.loglog(ticks, ours, "o-", color="#0072B2", label="akci.discover, one core")
        ax.loglog(ticks[: len(theirs)], theirs, "s--", color="#D55E00", label="andrey, RCoT")
        ax.set(xlabel=label, ylabel="seconds")
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        ax.set_xticks([], minor=True)
    figure.axes[1].legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=110)


def matrix_rate(rows):
    """The float32 rate of a large product, and of the products that fit the smooth basis."""
    square = np.ones((2000, 2000), np.float32)
    began = time.perf_counter()
    square @ square.copy()
    peak = 2 * 2000**3 / (time.perf_counter() - began) / 1e9
    work = np.zeros(2)

    def metered(function, count):
        def wrapper(*arguments, **options):
            began = time.perf_counter()
            result = function(*arguments, **options)
            work[:] += count(*arguments), time.perf_counter() - began
            return result

        return wrapper

    fit = metered(regression.regress, lambda stack, targets: 4 * targets.size * stack.size)
    factorise = metered(basis.orthonormalised, lambda terms: 3 * len(terms) * terms.size)
    with (
        mock.patch.object(residuals, "regress", fit),
        mock.patch.object(basis, "orthonormalised", factorise),
    ):
        seconds = run(discover, *akci.simulate(20, rows), n_jobs=1)[0]
    print(
        f"20 x {rows:,}: regressions run at {work[0] / work[1] / 1e9:.0f} GFLOP/s of {peak:.0f}, "
        f"and take {work[1] / seconds:.0%} of the search"
    )


if __name__ == "__main__":
    for search in (discover, andrey_pc):
        search(akci.simulate(4, 500)[0])  # so that no import is timed
    draw(sys.argv[1])
    with threadpool_limits(1):
        for rows in (2000, 100_000):
            matrix_rate(rows)
