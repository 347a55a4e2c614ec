"""The default test written out plainly: float64, `lstsq`, one witness at a time, nothing cached.

It covers continuous columns on rows enough for the whole smooth basis, where no misfit shows. It
takes the prepared columns, the list of terms and the random locations from the package.
"""

from itertools import combinations, product

import numpy as np
from scipy import stats

from akci.stats.column import Column
from akci.stats.fit.basis import smoothest_terms


def fit(design, target):
    return design @ np.linalg.lstsq(design, target, rcond=1e-9)[0]


def designs(z, n):
    """The design matrices of the linear terms, of the middle rung and of all terms."""
    costs = tuple(column.costs for column in z)
    linear = 1 + sum(cost == 2 for column in costs for cost in column)
    middle = linear + max(3 * len(z) + 3, 10)
    terms = [
        np.prod([np.ones(n), *(z[j].function(i) for j, i in term)], axis=0)
        for term in smoothest_terms(costs, 2 * middle)
    ]
    return [np.column_stack(terms[:size]) for size in (linear, middle, 2 * middle)]


def noise_scale(residual, linear, middle):
    logs = np.log(abs(residual) + 0.5 * abs(residual).mean())
    shape = np.zeros(len(logs))
    constant = linear[:, :1]
    for smaller, larger in ((constant, linear), (linear, middle)):
        part, terms = fit(larger, logs) - fit(smaller, logs), larger.shape[1] - smaller.shape[1]
        if terms:
            shape += part * max(0, 1 - (2 * terms + 2) * logs.var() / (part @ part))
    scale = np.exp(np.clip(1.4 * shape, -1.5, 2))
    return scale * 1.25 * abs(residual / scale).mean()


def features(column, linear, middle, full):
    raw, scaled = column.raw.astype(float), column.scaled.astype(float)
    raw_left, scaled_left = raw - fit(full, raw), scaled - fit(full, scaled)
    use_scaled = column.rescaled and (
        np.log(abs(scaled_left).mean()) - column.log_slope < np.log(abs(raw_left).mean())
    )
    value, left = (scaled, scaled_left) if use_scaled else (raw, raw_left)
    tame = scaled if scaled_left.var() > 0.4 else value
    scale = noise_scale(left, linear, middle)
    noise = left / scale
    blurred = 0.64 + scale**2
    found = {
        "line": tame,
        "square": tame**2 - fit(full, tame) ** 2,
        "odd": noise / np.sqrt(1 + 0.08 * noise**2),
        "even": 1 / (1 + 0.15 * noise**2),
    }
    values = {"line": tame, "square": tame**2}
    for j, location in enumerate(column.locations(raw=not use_scaled)):
        kernel = np.exp(-((value - location) ** 2) / (2 * 0.64))
        mean = np.sqrt(0.64 / blurred) * np.exp(-((value - left - location) ** 2) / (2 * blurred))
        found[j], values[j] = kernel - mean, kernel
    return {name: feature - fit(full, feature) for name, feature in found.items()}, values


def guided(residuals, values, partner_mean):
    """The residual of the ridge regression of the partner's mean on the features of the value."""
    covariance = np.cov(list(values.values()), bias=True)
    covariance += np.diag(0.05 * covariance.diagonal() + 1e-6)
    with_mean = [np.cov(value, partner_mean)[0, 1] for value in values.values()]
    weights = np.linalg.solve(covariance, with_mean)
    return {name: weight * residuals[name] for name, weight in zip(values, weights, strict=True)}


def directions(residuals):
    emphasis = {"odd": 0.75, "even": 0.65} | dict.fromkeys(range(4), 1)
    rows = np.array([w * residuals[name] / residuals[name].std() for name, w in emphasis.items()])
    _, lengths, axes = np.linalg.svd(rows, full_matrices=False)
    return (axes * (lengths / np.sqrt(lengths**2 / rows.shape[1] + 0.35))[:, None])[:5]


def pooled(a, b, unspent):
    """From the kernel between rows, with no floor: on these rows it is out of the way."""
    x, y = directions(a), directions(b)
    kernel = (x.T @ x) * (y.T @ y)
    excess = unspent * kernel.sum() - kernel.trace()
    single = kernel.astype(np.float32)
    second, third = np.sum(kernel**2), np.sum(single @ single.T * kernel)
    variance = second - np.sum(kernel.diagonal() ** 2)
    degrees = variance**3 / (third * (variance / second) ** 2.5) ** 2
    return stats.chi2.sf(degrees + excess * np.sqrt(degrees / variance), degrees)


def pvalue(data, seed=0):
    """The p-value for columns 0 and 1 of `data`, given the others."""
    n = len(data)
    rows = np.random.default_rng(seed).permutation(n)
    x, y, *z = (Column(values[rows], False, seed) for values in data.T)
    z.sort(key=lambda column: column.sort_key)
    linear, middle, full = designs(z, n)
    (a, of_x), (b, of_y) = features(x, linear, middle, full), features(y, linear, middle, full)
    profile = np.prod([np.maximum(fit(linear, f["odd"] ** 2), 0) for f in (a, b)], axis=0)
    low = np.clip(1 - 7 / np.sqrt(n), 0.6, 0.9)

    def group(members, weights=None):
        weights = weights or [np.ones(n)] * len(members)
        witnesses, floors = [], []
        for (i, j), weight in zip(members, weights, strict=True):
            witnesses.append(a[i] * b[j] * weight)
            reach = max(np.average(weight**2, weights=profile), 0.3 * np.mean(weight**2))
            floors.append(low * fit(linear, a[i] ** 2) @ fit(linear, b[j] ** 2) * reach)
        witnesses = np.array(witnesses)
        moment = witnesses @ witnesses.T
        shortfall = np.maximum(floors / moment.diagonal(), 1)
        diagonal = np.maximum(shortfall / shortfall.mean(), 1) + 1e-4 * (len(members) > 1)
        np.fill_diagonal(moment, moment.diagonal() * diagonal)
        total = witnesses.sum(axis=1)
        statistic = total @ np.linalg.inv(moment * shortfall.mean()) @ total
        return stats.chi2.sf(statistic * (1 - full.shape[1] / n), len(members))

    kernels, values = range(4), ("line", "square")
    scaled = np.array([column.scaled for column in z]).reshape(len(z), n).T
    locations = np.random.default_rng(seed).standard_normal((4, len(z)), np.float32)
    of_z = [np.exp(-((scaled - t) ** 2).sum(axis=1) / (2 * max(len(z), 1))) for t in locations]
    normal = all(column.looks_normal for column in (x, y, *z))

    def pick(if_normal, otherwise):
        return if_normal if normal else otherwise

    groups = [
        (pick(0.32, 0.145), group([("odd", "odd")])),
        (pick(0.005, 0.01), group([("even", "even")])),
        (pick(0.32, 0.08), group([("line", "line")])),
        (pick(0.02, 0.04), group([(j, j) for j in kernels], of_z)),
        (pick(0.025, 0.06), group(list(product(values, values)))),
        (pick(0.025, 0.37), pooled(a, b, 1 - full.shape[1] / n)),
    ]
    for weight, names in ((pick(0.14, 0.035), ["even"]), (pick(0.02, 0.02), kernels)):
        groups.append((weight, group([(name, "odd") for name in names])))
        groups.append((weight, group([("odd", name) for name in names])))
    for own, own_values, other, other_values in ((a, of_x, b, of_y), (b, of_y, a, of_x)) * bool(z):
        parts = guided(own, own_values, fit(full, other_values["line"])).values()
        witness = sum(parts) * other["odd"]
        floor = sum(low * fit(linear, part**2) @ fit(linear, other["odd"] ** 2) for part in parts)
        shortfall = max(floor / sum(part**2 @ other["odd"] ** 2 for part in parts), 1)
        statistic = witness.sum() ** 2 / (witness @ witness * shortfall)
        groups.append((pick(0.06, 0.26), stats.chi2.sf(statistic * (1 - full.shape[1] / n), 1)))
    for size, weight in enumerate(pick(0.18, 0.095) * np.array([0.82, 0.14, 0.04]), 1):
        chosen = list(combinations(np.tanh(scaled.T / 2), size))
        groups += [
            (weight / len(chosen), group([("odd", "odd")], [np.prod(factors, axis=0)]))
            for factors in chosen
        ]
    weights, pvalues = np.array(groups).T
    cauchy = np.average(stats.cauchy.isf(np.minimum(pvalues, 0.9)), weights=weights)
    return stats.cauchy.sf(cauchy) / 0.9
