"""The name of a test, made fit to send to another process."""

from typing import Any

from akci.errors import InputError
from akci.search.foreign import PEERS

OUR_TESTS = ("akci", "paper")


def portable_name(name: str) -> str:
    """`name`, checked. If the user registered it with causal-learn, its class travels with it."""
    if name in OUR_TESTS or name in PEERS:
        return name
    from causallearn.utils.cit import _custom_ci_tests

    if name not in _custom_ci_tests:
        choices = ", ".join(dict.fromkeys([*OUR_TESTS, *PEERS, *_custom_ci_tests]))
        raise InputError(f"there is no test {name!r}; choose from {choices}")
    return _Registered(name)


class _Registered(str):
    def __reduce__(self) -> tuple[Any, ...]:
        from causallearn.utils.cit import _custom_ci_tests

        return _register, (str(self), _custom_ci_tests[self])


def _register(name: str, test_class: type) -> str:
    from causallearn.utils.cit import register_ci_test

    register_ci_test(name, test_class)
    return _Registered(name)
