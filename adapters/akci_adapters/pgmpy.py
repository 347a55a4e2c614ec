"""akci's test inside pgmpy's PC.

PC(ci_test=independence_test(oracle), significance_level=0.05).fit(table)
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from akci.errors import InputError
from akci.oracle import Oracle
from akci_adapters._extras import require

require("pgmpy")


def independence_test(source: Any, **options: Any) -> Callable[..., bool]:
    """A `ci_test` for pgmpy, which answers True for independent.

    Args:
        source: An Oracle, whose cache is then shared, or the DataFrame that PC will be fitted on.
            pgmpy hands its test column names only, so the rows tested are always these.
        options: Keywords of `Oracle`, when `source` is a table.
    """
    if isinstance(source, Oracle) and options:
        raise InputError(f"an Oracle has its own settings; give {', '.join(options)} to Oracle()")
    oracle = source if isinstance(source, Oracle) else Oracle(source, **options)

    def is_independent(
        X: Hashable,
        Y: Hashable,
        Z: Iterable[Hashable] = (),
        significance_level: float = 0.05,
        *,
        # pgmpy.estimators.PC, the older interface, also passes these two.
        data: object = None,
        independencies: object = None,
    ) -> bool:
        return oracle(X, Y, list(Z)) > significance_level

    return is_independent
