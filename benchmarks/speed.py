"""akci beside its fastest peers, with the wrong edges beside each time.

    python benchmarks/speed.py              the whole table
    python benchmarks/speed.py discover     one part of it
    python benchmarks/speed.py --real TABLE TRUTH [--rows N]

It needs the `benchmark` extra. Run nothing else meanwhile.
"""

import argparse
import resource
import time
import warnings

import andrey
import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import akci
import akci_adapters.causal_learn  # noqa: F401

# The peers take numbers only.
FAMILIES = ["linear", "additive", "interacting", "heteroskedastic", "post-nonlinear", "thresholds"]


def discover(table, **options):
    graph = akci.discover(table, progress=False, **options).graph
    return np.array([[graph.has_edge(a, b) for b in table] for a in table])


def andrey_pc(table):
    return andrey.pc(table.to_numpy(), indep_test="rcot").structure.to_numpy()


def causal_learn_pc(table, test):
    np.random.seed(0)  # noqa: NPY002
    with threadpool_limits(1):
        return pc(table.to_numpy(), 0.05, test, show_progress=False).G.graph


def run(search, table, dag, *arguments, **options):
    """Seconds, and missing plus extra edges."""
    began = time.perf_counter()
    found = search(table, *arguments, **options) != 0
    seconds = time.perf_counter() - began
    true = np.array([[dag.has_edge(a, b) for b in table] for a in table])
    return seconds, ((found | found.T) != (true | true.T)).sum() / 2


def report(label, ours, theirs):
    """Print the means of two lists of runs."""
    (seconds, wrong), (other_seconds, other_wrong) = np.mean(ours, 0), np.mean(theirs, 0)
    print(
        f"{label:58}{seconds:8.2f} s {wrong:5.1f} wrong |{other_seconds:8.2f} s "
        f"{other_wrong:5.1f} wrong |{other_seconds / seconds:6.1f}x",
        flush=True,
    )


def problems(args, columns, rows, families=None):
    for family in families or args.families:
        yield akci.simulate(columns, rows, family=family, rng=args.seed)


def against_andrey(args, sizes=((20, 2000), (20, 10_000))):
    for columns, rows in sizes:
        runs = [(run(discover, *p), run(andrey_pc, *p)) for p in problems(args, columns, rows)]
        report(f"discover | andrey rcot, {columns} x {rows:,}", *zip(*runs, strict=True))


def real(table, truth, rows):
    """The columns that vary and are in `truth`, on the first `rows` rows."""
    table = table[[name for name in truth if table[name].nunique() > 1]][:rows].astype(float)
    label = f"discover | andrey rcot, {table.shape[1]} x {len(table):,}"
    report(label, [run(discover, table, truth)], [run(andrey_pc, table, truth)])


def wide(args):
    against_andrey(args, [(200, 5000)])


def plug_in(args):
    for rows in (2000, 10_000):
        runs = [
            [run(causal_learn_pc, *problem, test) for test in ("akci", "rcit")]
            for problem in problems(args, 20, rows)
        ]
        report(f"causal-learn pc: akci | rcit, 20 x {rows:,}", *zip(*runs, strict=True))


def one_question(args):
    def median_seconds(test, table, repeats):
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            if test == "akci":
                akci.ci_test(table[:, 0], table[:, 1], table[:, 2:])
            else:
                CIT(table, test)(0, 1, [2, 3, 4])
            times.append(time.perf_counter() - began)
        return np.median(times)

    for rows, peer in [
        (500, "rcit"),
        (1000, "rcit"),
        (10_000, "rcit"),
        (100_000, "rcit"),
        (1000, "kci"),
    ]:
        # True nulls, which no early look can settle. The few that are tested again set the mean.
        rng = np.random.default_rng(args.seed)
        z = rng.normal(size=(20, rows, 3))
        signal = np.tanh(z[..., :1]) + z[..., 1:2] * z[..., 2:]
        tables = np.concatenate([signal + rng.normal(size=(20, rows, 2)), z], axis=2)
        ours, theirs = (
            np.mean([median_seconds(t, table, 3) for table in tables]) for t in ("akci", peer)
        )
        ours, theirs, ratio = ours * 1e3, theirs * 1e3, theirs / ours
        label = f"one cold question: akci | {peer}, {rows:,} rows"
        print(f"{label:58}{ours:8.1f} ms{'':11}|{theirs:8.1f} ms{'':11}|{ratio:6.1f}x")


def messy(args):
    """Each table's variants run one after another, as a shared machine's speed drifts."""
    rng = np.random.default_rng(args.seed)
    variants = [
        [
            run(discover, table, dag),
            run(discover, table.mask(rng.random(table.shape) < 0.1), dag),
            run(discover, table, dag, algorithm="fci"),
            run(discover, table, dag, algorithm="pc-refined"),
        ]
        for table, dag in problems(args, 20, 2000)
    ]
    plain, *others = zip(*variants, strict=True)
    labels = "clean | 10% missing", "pc | fci", "pc | pc-refined"
    for label, runs in zip(labels, others, strict=True):
        report(f"{label}, 20 x 2,000", plain, runs)
    runs = [
        [run(discover, *akci.simulate(20, 2000, family=f, rng=seed)) for f in ("additive", "mixed")]
        for seed in range(args.seed, args.seed + 4)
    ]
    report("numeric | mixed columns, 20 x 2,000", *zip(*runs, strict=True))


def cores(args):
    for columns, rows in ((200, 5000), (60, 50_000), (20, 400_000)):
        # The machine's speed drifts by more than the gain, so the three take turns, several times.
        two, one, twins = zip(
            *(_on_cores(*p) for p in problems(args, columns, rows) for _ in range(3)), strict=True
        )
        report(f"two cores | one, {columns} x {rows:,}", two, one)
        report("  at best: two searches at once, halved | one", twins, one)


def _on_cores(table, dag):
    two, one = (run(discover, table, dag, n_jobs=n) for n in (2, 1))
    # Cores share memory, so even separate searches slow each other down.
    twins = Parallel(2)(delayed(run)(discover, table, dag, n_jobs=1) for _ in range(2))
    return two, one, np.mean(twins, axis=0) / [2, 1]


def long(args):
    runs = [[run(discover, *p) for p in problems(args, 20, rows)] for rows in (10**5, 10**6)]
    report("20 x 100,000 | 20 x 1,000,000", *runs)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


PARTS = {
    "discover": against_andrey,
    "plug-in": plug_in,
    "question": one_question,
    "messy": messy,
    "cores": cores,
    "long": long,
    "wide": wide,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--families", nargs="+", default=FAMILIES, choices=FAMILIES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--real", nargs=2, metavar=("TABLE", "TRUTH"))
    parser.add_argument("--rows", type=int)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="causallearn|momentchi2|andrey")
    for search in (discover, andrey_pc):
        search(akci.simulate(4, 500)[0])  # so that no import is timed
    if args.real:
        real(akci.read_table(args.real[0]), akci.read_graph(args.real[1]), args.rows)
    else:
        for part in args.parts or PARTS:
            PARTS[part](args)
