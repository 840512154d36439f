"""Work that is shared among processes."""

import gc
import os
import signal
import sys
import threading
import weakref

import pytest

from mo.console import Notice, handling, notice
from mo.workers import core_count, in_processes


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_fork_leaves_the_callers_garbage_alone():
    def is_kept(_):
        gc.collect()
        return garbage() is not None

    cycle = Cycle()
    garbage = weakref.ref(cycle)
    gc.collect()  # which makes it old, so that it outlives the start of the workers
    del cycle
    assert list(in_processes(lambda: is_kept, [1, 2], 2, hint="", method="fork")) == [True, True]
    gc.collect()
    assert garbage() is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_worker_has_one_thread_and_passes_its_notes_on(monkeypatch):
    def work(item):
        notice(f"item {item}")
        return os.environ["OPENBLAS_NUM_THREADS"], os.environ["OMP_NUM_THREADS"]

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with pytest.warns(Notice, match="item 7"):
        assert list(in_processes(lambda: work, [7], 1, hint="", method="fork")) == [("1", "3")]
    assert "OPENBLAS_NUM_THREADS" not in os.environ


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_worker_leaves_interrupts_to_its_parent_and_watches_it():
    def work(_):
        watchers = [thread.daemon for thread in threading.enumerate()][1:]
        return signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), watchers

    with handling(signal.SIGTERM, lambda *_: None):
        found = list(in_processes(lambda: work, [1], 1, hint="", method="fork"))
    assert found == [(signal.SIG_IGN, signal.SIG_DFL, [True])]


@pytest.mark.parametrize(("reported", "count"), [(6, 6), (None, 1)])
def test_cores_are_counted_where_a_process_has_no_affinity(reported, count, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: reported)
    assert core_count() == count
