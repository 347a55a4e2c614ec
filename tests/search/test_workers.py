"""Any number and kind of workers gives the result of one."""

import itertools
import math
import os
import signal
import time
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import joblib
import pytest

from akci.oracle import Oracle
from akci.search import workers
from akci.search.discovery import discover
from akci.search.tester import resolve_test
from akci.simulation import simulate
from akci.tables.table import as_table
from reference.searches import arcs, search

TABLE = simulate(9, 300, degree=3, rng=0)[0]


def outcome(result):
    sets = {pair: found.given for pair, found in result.pairs.items()}
    return arcs(result.graph), sets, result.n_questions


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_give_the_same_result_and_fill_the_callers_cache(backend):
    oracle = Oracle(TABLE)
    with joblib.parallel_config(backend=backend):
        shared = discover(TABLE, test=oracle, algorithm="pc-refined", n_jobs=2)
    assert outcome(shared) == outcome(discover(TABLE, algorithm="pc-refined", n_jobs=1))
    misses = oracle.cache_info().misses
    discover(TABLE, test=oracle, n_jobs=1)
    assert oracle.cache_info().misses == misses


def test_processes_leave_no_copy_of_the_table_on_disk(tmp_path):
    with joblib.parallel_config(backend="loky", temp_folder=tmp_path, max_nbytes=1000):
        discover(TABLE, n_jobs=2)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_processes_keep_to_a_small_cache():
    def cache_sizes():
        from akci.search.workers import _resident

        time.sleep(0.1)
        return [tester.oracle.cache_info().bytes for tester in _resident.values()]

    discover(TABLE, test=Oracle(TABLE, cache_bytes=10**5), n_jobs=2)
    found = joblib.Parallel(2)(joblib.delayed(cache_sizes)() for _ in range(4))
    assert 0 < max(size for sizes in found for size in sizes) <= 10**5


def test_processes_take_any_function_that_joblib_can_send():
    test = partial(lambda module, x, y, given: module.exp(0), math)
    assert not discover(TABLE, test=test, n_jobs=2).graph.edges


def test_a_short_search_starts_no_workers(monkeypatch):
    monkeypatch.setattr(joblib, "Parallel", None)
    assert len(discover(TABLE.iloc[:, :5]).graph) == 5


def test_a_search_of_many_short_rounds_starts_workers(monkeypatch):
    # By this clock each round takes a tenth of a second, which alone repays no worker.
    clock = SimpleNamespace(perf_counter=partial(next, itertools.count(0, 0.1)))
    monkeypatch.setattr(workers, "time", clock)
    monkeypatch.setattr(joblib, "effective_n_jobs", lambda n_jobs: 2)
    monkeypatch.setattr(joblib, "Parallel", parallel := MagicMock())
    tester = resolve_test("akci", as_table(TABLE), list(range(9)), 0)
    pool, started = workers.Workers(tester, None, ExitStack()), []
    for given in itertools.combinations(range(2, 9), 3):
        list(pool.answer([(given, [(0, 1)])], (), 1))
        started.append(parallel.called)
    assert 10 < started.index(True) < 30


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_search(n_jobs):
    asked = []

    def test(x, y, given):
        asked.append(given)
        if len(asked) == 100:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.001)
        return 0.0

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), joblib.parallel_config(backend="threading"):
            search(range(12), test, n_jobs=n_jobs)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(asked) < 1000  # of 67,584


def test_a_dask_cluster_gets_the_table_once_a_worker_and_survives_a_death(tmp_path):
    distributed = pytest.importorskip("distributed")
    arrivals, death = tmp_path / "arrivals", tmp_path / "death"

    def arrive(oracle):
        with arrivals.open("a") as file:
            print(os.getpid(), file=file)
        return Mortal(oracle)

    class Mortal:
        """Our test as a function, which logs where it is unpickled and kills one worker."""

        def __init__(self, oracle):
            self.oracle = oracle

        def __reduce__(self):
            return arrive, (self.oracle,)

        def __call__(self, x, y, given):
            if given and os.getpid() == victim:
                death.touch()
                os._exit(1)
            return self.oracle(x, y, given)

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        oracle = Oracle(TABLE)
        assert outcome(discover(TABLE, test=oracle)) == outcome(discover(TABLE, n_jobs=1))
        assert oracle.cache_info().misses < 20  # the workers did the work

        workers = list(client.run(os.getpid).values())
        victim = workers[0]
        survived = discover(TABLE, test=Mortal(oracle))
    assert death.exists()
    assert outcome(survived) == outcome(discover(TABLE, test=lambda *q: oracle(*q), n_jobs=1))
    arrived = list(map(int, arrivals.read_text().split()))
    assert [arrived.count(worker) for worker in workers] == [1, 1]
