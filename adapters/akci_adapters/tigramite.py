"""akci's test inside tigramite's PC and PCMCI.

    PCMCI(dataframe, cond_ind_test=AKCI()).run_pcmci(tau_max=2, pc_alpha=0.05)

The test takes rows as independent. docs/adapters.md says when a time series allows that.
"""

import inspect
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from akci.errors import InputError
from akci.oracle import ci_test
from akci_adapters._extras import require

require("tigramite")

from tigramite.independence_tests.independence_tests_base import CondIndTest  # noqa: E402


class AKCI(CondIndTest):
    """A tigramite test whose dependence measure is akci's `strength`, in [0, 1].

    Variables that tigramite's `data_type` marks as discrete are taken as unordered categories.

    Args:
        mask_type, verbosity: As for every tigramite test.
        options: Keywords of `akci.ci_test`, such as `rng` and `variant`.
    """

    measure = "akci"
    two_sided = False

    def __init__(self, *, mask_type: str | None = None, verbosity: int = 0, **options: Any) -> None:
        # A misspelt keyword fails here, not in the middle of a search.
        inspect.signature(ci_test).bind(None, None, None, **options)
        self._options = options
        super().__init__(significance="analytic", mask_type=mask_type, verbosity=verbosity)

    def get_dependence_measure(
        self, array: np.ndarray, xyz: np.ndarray, data_type: np.ndarray | None = None
    ) -> float:
        """Test `array`, of shape (variables, rows), whose variables `xyz` marks 0, 1 or 2."""
        table = pd.DataFrame(array.T)
        if data_type is not None:
            table = table.astype(dict.fromkeys(np.flatnonzero(data_type.all(axis=1)), "category"))
        x, y, z = (table.loc[:, xyz == role] for role in range(3))
        self._latest = ci_test(x, y, None if z.empty else z, **self._options)
        return self._latest.strength

    def get_analytic_significance(self, value: float, T: int, dim: int, xyz: np.ndarray) -> float:
        """The p-value of the question just measured, which is when tigramite asks for it."""
        return self._latest.pvalue

    def get_model_selection_criterion(self, *_: Any, **__: Any) -> NoReturn:
        """tigramite asks for this to choose `pc_alpha` itself."""
        raise InputError("akci's test cannot choose pc_alpha; pass one number, such as 0.05")
