"""The time of each search as a multiple of PC's, and the gain from a second core."""

import argparse
import time

from akci.search.discovery import ALGORITHMS, discover
from akci.simulation import FAMILIES, simulate


def seconds(clock, table, **options):
    began = clock()
    discover(table, progress=False, **options)
    return clock() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["algorithms", "cores"])
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--families", nargs="+", default=FAMILIES, choices=FAMILIES)
    args = parser.parse_args()
    discover(simulate(5, 100)[0], algorithm="pc-refined")  # so that no import is timed
    for family in args.families:
        table, _ = simulate(args.columns, args.rows, family=family)
        if args.what == "algorithms":
            pc, *others = (
                seconds(time.process_time, table, algorithm=a, n_jobs=1) for a in ALGORITHMS
            )
            ratios = (f"{a} {t / pc:.2f}x" for a, t in zip(ALGORITHMS[1:], others, strict=True))
            print(f"{family:16} pc {pc:.2f} s", *ratios, sep="  ", flush=True)
        else:
            one, two = (seconds(time.perf_counter, table, n_jobs=n) for n in (1, 2))
            print(
                f"{family:16} one core {one:.1f} s  two {two:.1f} s  {one / two:.2f}x", flush=True
            )
