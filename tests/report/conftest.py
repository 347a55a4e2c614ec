import numpy as np
import pandas as pd
import pytest

from akci.search.discovery import discover


@pytest.fixture(scope="package")
def table():
    """A chain of three awkward names, an unrelated column and a constant one."""
    noise = np.random.default_rng(0).normal(size=(4, 600))
    middle = noise[0] + 0.6 * noise[1]
    return pd.DataFrame(
        {
            "<script>": noise[0],
            "</script><img src=x>": middle,
            "$y$ 年龄": middle + 0.6 * noise[2],
            "alone": noise[3],
            "<b>constant": 1.0,
        }
    )


@pytest.fixture(scope="package")
def result(table):
    return discover(table, alpha=0.01)
