import multiprocessing
import threading
import time

import pytest

from surefoot.common import workers
from surefoot.common.workers import spawn


def test_hung_work_does_not_hold_up_later_work():
    released = threading.Event()
    hung = [spawn(released.wait) for _ in range(100)]
    assert spawn(lambda: 7).result(timeout=30) == 7
    released.set()
    assert all(future.result(timeout=30) for future in hung)


def test_no_work_is_lost_while_idle_threads_retire(monkeypatch):
    monkeypatch.setattr(workers, "_IDLE_SECONDS", 0.001)
    monkeypatch.setattr(workers, "_workers", workers._Workers())
    for number in range(300):
        time.sleep(0.001)
        assert spawn(lambda number=number: number).result(timeout=30) == number


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    spawn(int).result()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: spawn(int).result(timeout=10)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
