"""A store of intermediate results that is bounded in bytes and safe to share between threads."""

import threading
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from cachetools import LRUCache

from akci.stats.answer import CIResult

# An answer with its key and its place in the store.
_ANSWER_BYTES = 512
_ANSWER_SHARE = 0.125
_LARGE_BLOCK = 30_000_000

Kind = Literal["columns", "regressions"]


class CacheInfo(NamedTuple):
    """Look-ups that found their result, look-ups that did not, and the bytes held now."""

    hits: int
    misses: int
    bytes: int


class Cache:
    """Answers, prepared columns, and the other arrays. Each kind drops its least recently used.

    An answer is a thousandth the size of its arrays and saves all their work, and a column serves
    every question. So each has a share of its own, from which residuals cannot push it out.
    """

    def __init__(self, max_bytes: int, table_bytes: int) -> None:
        # glibc hands freed memory back to the system, to be faulted in again, until it has once
        # freed a block this large. That would cost a fresh process a tenth of its time.
        np.empty(_LARGE_BLOCK, np.uint8)
        for_answers = int(max_bytes * _ANSWER_SHARE)
        # Arrays are reused soon or never, and fresh memory is slower than what eviction frees.
        useful = max(12 * table_bytes, min(60 * table_bytes, 2**27), 2**25)
        for_arrays = min((max_bytes - for_answers) // 2, useful)
        self._answers: LRUCache[Hashable, Any] = LRUCache(for_answers, _size)
        self._arrays: dict[Kind, LRUCache[Hashable, Any]] = {
            kind: LRUCache(for_arrays, _size) for kind in get_args(Kind)
        }
        self._lock = threading.Lock()
        self._hits = self._misses = 0

    def answer(self, question: Hashable, *, needed: bool = True) -> CIResult | None:
        """An absent answer counts as a miss only if it is `needed`, and so will be computed."""
        return self._get(self._answers, question, needed)

    def keep_answer(self, question: Hashable, answer: CIResult) -> None:
        self._put(self._answers, question, answer, _ANSWER_BYTES)

    def arrays(self, kind: Kind, key: Hashable) -> Any:
        return self._get(self._arrays[kind], key, True)

    def keep_arrays(self, kind: Kind, key: Hashable, value: Any, nbytes: int) -> None:
        self._put(self._arrays[kind], key, value, nbytes + _ANSWER_BYTES)

    def info(self) -> CacheInfo:
        with self._lock:
            held = sum(store.currsize for store in (self._answers, *self._arrays.values()))
            return CacheInfo(self._hits, self._misses, int(held))

    def _get(self, store: LRUCache[Hashable, Any], key: Hashable, needed: bool) -> Any:
        with self._lock:
            if key in store:
                self._hits += 1
                return store[key][0]
            self._misses += needed
            return None

    def _put(self, store: LRUCache[Hashable, Any], key: Hashable, value: Any, size: int) -> None:
        if size <= store.maxsize:
            with self._lock:
                store[key] = value, size


def _size(entry: tuple[Any, int]) -> int:
    return entry[1]
