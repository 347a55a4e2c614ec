"""Hold BLAS to one thread while akci computes, and give the caller's setting back afterwards.

The matrices here are small, so more threads only get in each other's way. Cores are better spent
on separate questions.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

# The limit belongs to the process, so the first thread in sets it and the last one out lifts it.
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_AVX_512 = {"SkylakeX", "Cooperlake", "SapphireRapids"}


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def has_small_kernels() -> bool:
    """Whether BLAS multiplies small matrices where they lie, as OpenBLAS does with AVX-512."""
    return any(library.get("architecture") in _AVX_512 for library in _controller().info())


@contextmanager
def one_thread() -> Iterator[None]:
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1))
        _holders += 1
    try:
        with np.errstate():
            # numpy copies broadcast operands whose rows are shorter than its buffer. The error
            # state is local to this thread, and puts the size back on leaving.
            np.setbufsize(256)
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
