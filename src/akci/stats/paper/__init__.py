"""The test of Scetbon, Meunier and Romano (ICML 2022), as published.

`kernels` draws the locations, `regression` estimates the conditional means, `statistic` turns the
witnesses into a p-value, and `distance` is the metric that the test is built on.
"""

from akci.stats.paper.distance import embedding_distance
from akci.stats.paper.settings import PaperSettings
from akci.stats.paper.statistic import PaperResult, oracle_statistic, paper_test

__all__ = ["PaperResult", "PaperSettings", "embedding_distance", "oracle_statistic", "paper_test"]
