"""The name of a test, made fit to send to another process."""

from typing import Any

from akci.search.foreign import OUR_TESTS, PEERS, check_test_name


def portable_name(name: str) -> str:
    """`name`, checked. If the user registered it with causal-learn, its class travels with it."""
    check_test_name(name)
    return name if name in OUR_TESTS or name in PEERS else _Registered(name)


class _Registered(str):
    def __reduce__(self) -> tuple[Any, ...]:
        from causallearn.utils.cit import _custom_ci_tests

        return _register, (str(self), _custom_ci_tests[self])


def _register(name: str, test_class: type) -> str:
    from causallearn.utils.cit import register_ci_test

    register_ci_test(name, test_class)
    return _Registered(name)
