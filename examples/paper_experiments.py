"""Redo the experiments of Scetbon, Meunier and Romano (ICML 2022), and draw them.

    python examples/paper_experiments.py --out figures            # a few minutes
    python examples/paper_experiments.py --out figures --quick    # seconds, and far too noisy

Two scores are used. KS is the Kolmogorov–Smirnov distance between the p-values of true nulls and
the uniform law: lower is better. AUPC is the area under the curve of power against level, which
is one minus the mean p-value under dependence: 0.5 is chance and 1 is best.
"""

import argparse
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from causallearn.utils.cit import CIT
from matplotlib.figure import Figure
from scipy import stats
from threadpoolctl import threadpool_limits

import akci

LINKS = (np.positive, np.square, lambda v: v**3, np.tanh, lambda v: np.exp(-np.abs(v)))
STYLES = {
    "paper": {"label": "paper's variant", "color": "#0072B2", "marker": "o"},
    "default": {"label": "akci's default", "color": "#D55E00", "marker": "s"},
    "kci": {"label": "KCI", "color": "#009E73", "marker": "^"},
    "rcit": {"label": "RCIT", "color": "#CC79A7", "marker": "D"},
}
AXIS_LABELS = {
    "rows": "rows",
    "z_columns": "columns of Z",
    "rank": "rank r",
    "p": "norm p",
    "n_locations": "locations J",
}


@dataclass(frozen=True)
class Trial:
    """One point of a curve. The last three fields are settings of the paper's variant."""

    repeats: int
    confounded: bool
    rows: int
    z_columns: int = 10
    test: str = "paper"
    rank: int | None = None
    p: float = 2
    n_locations: int = 5


def draw_sample(trial, dependent, rng):
    """The paper's two models. A hidden noise in both X and Y makes them dependent."""
    z = rng.normal(size=(trial.rows, trial.z_columns))
    hidden = dependent * rng.normal(size=trial.rows)

    def observe():
        link, noise = LINKS[rng.integers(len(LINKS))], rng.normal(size=trial.rows)
        if trial.confounded:
            return link(z.mean(axis=1) + noise) + hidden
        return link(noise + 0.8 * hidden)

    return observe(), observe(), z


def pvalue(trial, dependent, seed):
    # The seed alone fixes the sample, so every test and setting sees the same ones.
    x, y, z = draw_sample(trial, dependent, np.random.default_rng([seed, dependent, trial.rows]))
    if trial.test == "default":
        return akci.ci_test(x, y, z, rng=seed).pvalue
    if trial.test == "paper":
        settings = {"rank": trial.rank, "p": trial.p, "n_locations": trial.n_locations}
        return akci.ci_test(x, y, z, variant="paper", rng=seed, **settings).pvalue
    np.random.seed(seed)  # noqa: NPY002 (RCIT draws from the global generator)
    return CIT(np.column_stack([x, y, z]), trial.test)(0, 1, range(2, 2 + trial.z_columns))


@cache
def score(trial):
    start = time.process_time()
    null, dependent = (
        np.array([pvalue(trial, dependent, seed) for seed in range(trial.repeats)])
        for dependent in (False, True)
    )
    return {
        "KS": stats.kstest(null, "uniform").statistic,
        "AUPC": 1 - dependent.mean(),
        "false positives": np.mean(null < 0.05),
        "ms": 1000 * (time.process_time() - start) / (2 * trial.repeats),
    }


def sweep_figure(sweeps, tests):
    """A column of two panels, KS and AUPC, for each (trial, field to vary, its values)."""
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    columns = figure.subplots(2, len(sweeps), sharex="col", sharey="row").T
    for (top, bottom), (trial, field, values) in zip(columns, sweeps, strict=True):
        scores = pd.DataFrame(
            {"test": test, field: value, **score(replace(trial, test=test, **{field: value}))}
            for test in tests
            for value in values
        )
        title = f"{trial.z_columns} columns of Z" if field == "rows" else f"{trial.rows} rows"
        print(f"\n{title}\n{scores.round(3).to_string(index=False)}", flush=True)
        for test, curve in scores.groupby("test", sort=False):
            top.plot(curve[field], curve["KS"], **STYLES[test])
            bottom.plot(curve[field], curve["AUPC"], **STYLES[test])
        chance = stats.kstwo.ppf(0.95, trial.repeats)
        top.axhspan(0, chance, color="0.92", label="95% of exactly uniform p-values")
        top.set_title(title)
        bottom.set(xscale="log", xlabel=AXIS_LABELS[field])
        bottom.set_xticks(values, [f"{value:,}" for value in values])
        bottom.set_xticks([], minor=True)
    top, bottom = columns[0]
    top.set(ylabel="KS distance (lower is better)", ylim=(0, None))
    bottom.set_ylabel("AUPC (higher is better)")
    figure.legend(*top.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def known_mean(location, bandwidths, z):
    """The mean of a Gaussian kernel at `location`, for a variable that is Z₁ + N(0, 1)."""
    spread = np.hypot(bandwidths[0], 1)
    return bandwidths[0] / spread * np.exp(-(((z[:, 0] - location[0]) / spread) ** 2) / 2)


def limit_law_figure(rows, repeats):
    """The statistic under the null, with known and with estimated means, against χ²(5)."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    limit, grid = stats.chi2(5), np.linspace(0, 20, 200)
    print(f"\nKS distance to the limit law, {rows} rows")
    for axes, z_columns in zip(figure.subplots(1, 2, sharey=True), (5, 20), strict=True):
        oracle, approximate = [], []
        for seed in range(repeats):
            rng = np.random.default_rng([seed, z_columns])
            z = rng.normal(size=(rows, z_columns))
            x, y = z[:, 0] + rng.normal(size=(2, rows))
            known = akci.oracle_statistic(x, y, z, known_mean, known_mean, rng=seed)
            oracle.append(known.statistic)
            approximate.append(akci.ci_test(x, y, z, variant="paper", rng=seed).statistic)
        axes.plot(grid, limit.cdf(grid), "k--", label="limit law, χ²(5)")
        for name, found, colour in (
            ("oracle", oracle, "#E69F00"),
            ("approximate", approximate, "#0072B2"),
        ):
            distance = stats.kstest(found, limit.cdf).statistic
            print(f"{z_columns:3} columns of Z, {name}: {distance:.3f}", flush=True)
            axes.ecdf(found, color=colour, label=f"{name} (KS {distance:.2f})")
        axes.set(title=f"{z_columns} columns of Z, {rows} rows", xlabel="statistic", xlim=(0, 20))
        axes.legend(loc="lower right")
    figure.axes[0].set_ylabel("cumulative probability")
    return figure


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("figures"), help="folder for the pictures")
    parser.add_argument("--repeats", type=int, default=60, help="samples behind each point")
    parser.add_argument("--quick", action="store_true", help="few rows, points and repeats")
    parser.add_argument("--irrelevant-z", action="store_true", help="the paper's other model")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)

    repeats = 2 if options.quick else options.repeats
    few, some, many = (50, 70, 70) if options.quick else (100, 300, 1_000)
    small = Trial(repeats, confounded=not options.irrelevant_z, rows=few)
    medium = replace(small, rows=some)
    peers = [(small, "rows", [few, some, many]), (medium, "z_columns", [1, 3, 10, 20])]
    settings = [
        (medium, "rank", [some // 10, some // 3, some]),
        (small, "p", [1, 2, 4]),
        (small, "n_locations", [1, 2, 5, 10]),
    ]
    if options.quick:
        peers, settings = (
            [(trial, field, values[:2]) for trial, field, values in sweeps]
            for sweeps in (peers, settings)
        )
    with threadpool_limits(1):
        limit_law_figure(some, repeats).savefig(options.out / "paper_limit_law.png")
        sweep_figure(peers, STYLES).savefig(options.out / "paper_peers.png")
        sweep_figure(settings, ["paper"]).savefig(options.out / "paper_settings.png")


if __name__ == "__main__":
    main()
