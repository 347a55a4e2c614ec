"""Seeded damage to a file's bytes, for the tests of readers."""

import numpy as np

SCRAPS = [
    b"",
    b"\n",
    b"\r",
    b'"',
    b",",
    b";",
    b"\t",
    b" ",
    b"#",
    b"-",
    b"1e999",
    b"\0",
    b"\xff",
    b"-->",
]


def damage(content, n_copies):
    """Copies of `content` with a few stretches cut, repeated or replaced."""
    rng = np.random.default_rng(len(content))
    for _ in range(n_copies):
        copy = content
        for _ in range(rng.integers(1, 5)):
            start = rng.integers(len(copy) + 1)
            stop = start + rng.choice([0, 1, 3, 20, len(copy)], p=[0.3, 0.3, 0.2, 0.15, 0.05])
            scraps = [*SCRAPS, copy[start:stop] * 2]
            copy = copy[:start] + scraps[rng.integers(len(scraps))] + copy[stop:]
        yield copy
