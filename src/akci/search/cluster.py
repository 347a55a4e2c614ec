"""Giving one large object to every worker of a Dask cluster, once."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# In the caller's process, where joblib runs the tasks itself if a cluster is down to one thread.
_at_home: dict[str, Any] = {}


@contextmanager
def on_every_worker(client: Any, value: Any) -> Iterator[str]:
    """A token for which `fetch` returns `value` in any task that runs during the block.

    Dask gives a plugin to each worker once, late joiners too. An argument that joblib scatters
    would be sent again with each round of tasks, and lost with its worker.
    """
    from distributed import WorkerPlugin

    class Holder(WorkerPlugin):
        def __init__(self, value: Any) -> None:
            self.value = value

    token = f"akci-{uuid.uuid4().hex}"
    client.register_plugin(Holder(value), name=token)
    _at_home[token] = value
    try:
        yield token
    finally:
        del _at_home[token]
        client.unregister_worker_plugin(token)


def fetch(token: str) -> Any:
    if token in _at_home:
        return _at_home[token]
    from distributed import get_worker

    return get_worker().plugins[token].value  # type: ignore[attr-defined]
