"""Run a function in a process that can be stopped.

A thread cannot be interrupted inside LAPACK, and a crash or a huge allocation would take the
caller down with it, so each search of a comparison runs in a process of its own.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any

import cloudpickle
import psutil
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import BrokenProcessPool

_POLL_SECONDS = 0.02


class StoppedError(Exception):
    """The function did not return. The message says why, and `seconds` after how long."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class LimitError(StoppedError):
    """It outran its time or memory."""


class Sandbox:
    """One worker process, started when first needed and again after it has been stopped.

    `modules` are imported before the clock starts. With no time limit, functions run in the
    caller's process, and their memory is not limited either.
    """

    def __init__(self, time_limit: float | None, modules: list[str]) -> None:
        self._time_limit = time_limit
        self._modules = modules
        self._executor: Any = None

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...], memory: float) -> Any:
        """`function(*arguments)`, unless it crashes, runs too long or uses over `memory` bytes."""
        if self._time_limit is None:
            for module in self._modules:
                import_module(module)
            return function(*arguments)
        if self._executor is None:
            self._executor = ProcessPoolExecutor(max_workers=1)
            self._worker = psutil.Process(self._executor.submit(_start, self._modules).result())
        began = time.monotonic()
        try:
            future = self._executor.submit(_run, _pickle(function, arguments))
            overrun = self._watch(future, began + self._time_limit, memory)
            if overrun is None:
                return future.result()
        except (BrokenProcessPool, psutil.NoSuchProcess):
            self.stop()
            raise StoppedError("failed: its process crashed", time.monotonic() - began) from None
        except Exception as error:  # pickling and unpickling run the objects' own code
            raise StoppedError(
                f"failed: it cannot be sent to another process ({error}); pass time_limit=None", 0
            ) from None
        seconds = time.monotonic() - began
        self.stop()
        raise LimitError(overrun, seconds)

    def _watch(self, future: Any, deadline: float, memory: float) -> str | None:
        while not wait([future], _POLL_SECONDS).done:
            if time.monotonic() > deadline:
                return f"timed out at the time limit of {self._time_limit:g} s"
            if self._worker.memory_info().rss > memory:
                return f"stopped at the memory limit of {memory / 2**30:.1f} GiB"
        return None

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _start(modules: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the caller stops this process
    with suppress(OSError):
        os.dup2(2, 1)  # what a test prints must not mix with the command's results
    for module in modules:
        import_module(module)
    return os.getpid()


def _run(job: bytes) -> Any:
    function, arguments = cloudpickle.loads(job)
    return function(*arguments)


def _pickle(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """Code from a module that was loaded by its path goes by value, as it cannot be imported."""
    homes = {getattr(argument, "__module__", "") for argument in arguments if callable(argument)}
    loose = [
        sys.modules[name]
        for name in homes - cloudpickle.list_registry_pickle_by_value()
        if name in sys.modules and name.split(".")[0] != "akci"
        if not PathFinder.find_spec(name.split(".")[0])
    ]
    try:
        for module in loose:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps((function, arguments))
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)
