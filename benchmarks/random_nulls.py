"""False positives on true nulls whose signal, size and noise are all drawn at random.

    python benchmarks/random_nulls.py [--tests akci rcit] [--draws N] [--seed S]

X and Y share one rough function of some columns of Z. Many draws are too rough for their rows, so
neither test holds its level. The rates compare tests, or versions, on problems that nobody picked.
"""

import argparse

import numpy as np
import pandas as pd
from causallearn.utils.cit import CIT
from joblib import Parallel, delayed

import akci_adapters.causal_learn  # noqa: F401

ROWS = (300, 600, 1000, 2000, 5000)
WIDTHS = range(2, 9)


def along(rng, z, count):
    """The rows' places along `count` random directions, standardised."""
    places = z @ rng.normal(size=(z.shape[1], count))
    return places / places.std(axis=0)


def mixed(rng, terms):
    return terms @ rng.normal(size=terms.shape[1])


def ridges(rng, z, most):
    count = rng.integers(2, most)
    return along(rng, z, count) + 0.6 * rng.normal(size=count)


def distances(rng, z):
    """From each row to a few of the rows, as a mean square."""
    return np.square(z[:, None] - z[: rng.integers(3, 25)]).mean(axis=2)


def waves(rng, z):
    count = rng.choice([3, 10, 50])
    speeds = rng.choice([1, 1.5, 2, 3, 5]) * rng.uniform(0.5, 1.3, count)
    return mixed(rng, np.cos(speeds * along(rng, z, count) + rng.uniform(0, 7, count)))


def rules(rng, z):
    tested = z[:, rng.integers(z.shape[1], size=(rng.integers(1, 6), 3))]
    signs, cuts = rng.choice([-1, 1], tested.shape[1:]), rng.normal(-0.3, 0.5, tested.shape[1:])
    return mixed(rng, (tested * signs > cuts).all(axis=2))


def network(rng, z):
    return mixed(rng, np.tanh(along(rng, np.maximum(ridges(rng, z, 20), 0), 6)))


def waves_by_column(rng, z):
    each = np.sin(rng.uniform(2, 8, z.shape[1]) * z + rng.uniform(0, 7, z.shape[1]))
    return each.prod(axis=1) if z.shape[1] < 4 else each.sum(axis=1)


SIGNALS = {
    "waves": waves,
    "waves by column": waves_by_column,
    "rings": lambda rng, z: np.sin(rng.uniform(1, 4) * np.linalg.norm(z, axis=1)),
    "wave in a product": lambda rng, z: np.sin(rng.uniform(1, 3) * z[:, 0] * z[:, 1]),
    "steps": lambda rng, z: mixed(rng, np.tanh(rng.choice([2, 5, 50]) * ridges(rng, z, 12))),
    "creases": lambda rng, z: mixed(rng, abs(ridges(rng, z, 20))),
    "saturated product": lambda rng, z: np.tanh(rng.choice([1, 5]) * along(rng, z, 3).prod(axis=1)),
    "regions": lambda rng, z: rng.normal(size=25)[distances(rng, z).argmin(axis=1)],
    "bumps": lambda rng, z: mixed(rng, np.exp(-rng.uniform(2, 10) * distances(rng, z))),
    "rules": rules,
    "network": network,
    "switch": lambda rng, z: np.sort(z)[:, rng.integers(z.shape[1])] * np.sign(z[:, 0]),
}


def standardised(values):
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


def draw_z(rng, rows, width):
    """Independent normal or uniform columns, or ones with a common cause, or a bent tree."""
    z, law = rng.normal(size=(rows, width)), rng.integers(5)
    if law == 0:
        z += rng.uniform(0.5, 1.5) * rng.normal(size=(rows, 1))
    elif law == 1:
        for j in range(1, width):
            z[:, j] = 0.5 * z[:, j] + np.sin(z[:, rng.integers(j)] + rng.uniform(0, 7))
    elif law == 2:
        z = rng.uniform(size=z.shape)
    return standardised(z)


def draw_null(rng):
    """The name of a signal, and a table of X, Y and Z."""
    z, name = draw_z(rng, rng.choice(ROWS), rng.choice(WIDTHS)), rng.choice(list(SIGNALS))
    used = rng.permutation(z.shape[1])[: rng.integers(2, z.shape[1] + 1)]
    signal = standardised(SIGNALS[name](rng, z[:, used]))
    noises = 0.2 * 7.5 ** rng.random() * rng.normal(size=(2, len(z)))
    (x, y), form = signal + noises, rng.integers(8)
    if form == 0:
        y = abs(signal) + noises[1]
    elif form == 1:
        x, y = 0.5 * signal + np.exp(0.7 * np.tanh(signal)) * noises
    elif form == 2:
        x, y = x > 0, np.round(y)
    return str(name), np.c_[x, y, z]


def rejections(tests, seed):
    name, table = draw_null(np.random.default_rng(seed))
    np.random.seed(seed)  # noqa: NPY002
    given = list(range(2, table.shape[1]))
    found = {test: CIT(table, test)(0, 1, given) < 0.05 for test in tests}
    return {"signal": name, "rows": len(table), "columns in Z": len(given), **found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tests", nargs="+", default=["akci", "rcit"])
    parser.add_argument("--draws", type=int, default=2100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    jobs = (delayed(rejections)(args.tests, [args.seed, i]) for i in range(args.draws))
    found = pd.DataFrame(Parallel(-1, backend="multiprocessing")(jobs))
    for by in ("columns in Z", "rows", "signal"):
        print(found.groupby(by)[args.tests].mean().round(3), end="\n\n")
    print(found[args.tests].mean().round(3).to_string())
