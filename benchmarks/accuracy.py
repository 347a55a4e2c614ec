"""False positives and power on single questions, and false positives on real randomised inputs.

    python benchmarks/accuracy.py
    python benchmarks/accuracy.py --real TABLE TRUTH

With `--real`, the nodes of TRUTH that have no parents must have been randomised independently.
"""

import argparse
import sys
from itertools import combinations
from pathlib import Path

import numpy as np

import akci

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from questions import (  # noqa: E402
    COARSE,
    CURVED,
    DIFFUSE,
    FLAGS,
    GROUPED,
    NEARLY_CERTAIN,
    OBLIQUE,
    OUTLIERS,
    PERIODIC,
    PROPORTIONAL,
    QUESTIONS,
    REGIMES,
    REPEATED,
    RULES,
    SPIKES,
    TIME_AND_PLACE,
    change_of_price,
    on_a_map,
    recorded,
    ridges,
    shared,
    visits,
)

# Signals that the regression fits only in part, or whose misfit is too faint to be noticed.
HARD = {
    "jump along a saddle": shared(lambda a, b, c: 1.5 * (a * b + c > 0), 3, 0.6),
    "small oblique corner": shared(lambda a, b, c: 3.0 * ((a + b > 1.3) & (b - c > 0.5)), 3),
    "largest of four": shared(lambda *z: 2 * np.max(z, axis=0), 4, 0.4),
    "two comparisons, binary": recorded(
        lambda a, b, c, d: 1.5 * (a > b) - 1.5 * (c > d), 4, lambda s, e: s + e > 0
    ),
    "faint jump along a sphere": shared(lambda a, b, c: 1.5 * (a**2 + b**2 + c**2 < 2.4), 3, 1.6),
    "faint oblique jump": shared(lambda a, b, c: 2.0 * (a + b - c > 0.3), 3, 2.0),
    "rise in a price": change_of_price(0.03, 2),
    "rise in a price, in four": change_of_price(0.2, 4),
    "two rises, skewed": visits(lambda a, b: 2.0 * ((a > 0) & (b > 0)), 3, np.exp),
    "ten regions": on_a_map(lambda rng, distances: rng.normal(size=10)[distances.argmin(axis=1)]),
    "wave in a sum of five": shared(lambda *z: np.sin(sum(z)), 5),
    "five creases in eight": ridges(np.abs, 5, 8),
    "ten soft steps in twelve": ridges(np.tanh, 10, 12),
}


def simulated(rows, repeats):
    questions = QUESTIONS | COARSE | NEARLY_CERTAIN | RULES | CURVED | OBLIQUE | DIFFUSE | REPEATED
    questions |= GROUPED | TIME_AND_PLACE | PERIODIC | SPIKES | REGIMES | OUTLIERS | FLAGS
    questions |= PROPORTIONAL | HARD
    for name, question in questions.items():
        level, power = (
            np.mean(
                [
                    akci.ci_test(*question(np.random.default_rng([i, draws]), rows, effect)).pvalue
                    < 0.05
                    for i in range(draws)
                ]
            )
            for effect, draws in ((0, repeats), (3.2 / rows**0.5, repeats // 4))
        )
        print(f"{name:24} false positives {level:.3f}  power {power:.2f}", flush=True)


def real(table, truth, rows):
    """Each stretch of `rows` rows is a sample of its own."""
    inputs = [n for n in truth if not truth.in_degree(n) and table[n].nunique() > 1]
    rng = np.random.default_rng(0)
    oracles = [akci.Oracle(table[inputs][i : i + rows]) for i in range(0, len(table), rows)]
    for size in range(4):
        pvalues = [
            oracle(
                x,
                y,
                rng.choice([z for z in inputs if z not in (x, y)], size, replace=False).tolist(),
            )
            for oracle in oracles
            for x, y in combinations(inputs, 2)
        ]
        print(f"given {size}: {np.mean(np.less(pvalues, 0.05)):.3f} of {len(pvalues)} rejected")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--real", nargs=2, metavar=("TABLE", "TRUTH"))
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=400)
    args = parser.parse_args()
    if args.real:
        real(akci.read_table(args.real[0]), akci.read_graph(args.real[1]), args.rows)
    else:
        simulated(args.rows, args.repeats)
