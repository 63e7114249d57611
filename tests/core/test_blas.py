import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bayesrank.core import blas
from bayesrank.core.threads import Workers, serial_blas


def limits():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_threads():
    """BLAS on two threads, with no thread that owns the limit."""
    with ThreadPoolExecutor(1) as pool:
        before = pool.submit(threadpool_limits, 2, "blas").result()
    if limits() != {2}:
        pytest.skip("this BLAS has no limit for the whole process")
    yield
    with before:
        pass


def test_the_users_limit_works_in_another_thread_afterwards(two_threads):
    def limited():
        with threadpool_limits(1):
            return limits()

    with serial_blas:
        assert limits() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {1}
    assert limits() == {2}


def test_overlapping_calls_stay_serial_and_then_restore_the_limit(two_threads):
    with ThreadPoolExecutor(1) as other:
        with serial_blas:
            other.submit(serial_blas.__enter__).result()
        assert limits() == {1}
        other.submit(serial_blas.__exit__).result()
        assert limits() == {2}


def test_a_call_inside_the_users_limit_gives_it_back(two_threads):
    with threadpool_limits(3):
        with serial_blas:
            assert limits() == {1}
        assert limits() == {3}
    assert limits() == {2}


def test_a_limit_for_each_thread_is_set_in_each_worker(monkeypatch):
    class MKL(threading.local):
        internal_api, num_threads = "mkl", 8

        def set_num_threads(self, count):
            self.num_threads = count

    library, select = MKL(), blas._controller().select
    controller = SimpleNamespace(lib_controllers=[library], select=select)
    monkeypatch.setattr(blas, "_controller", lambda: controller)
    assert Workers(2).map(lambda _: library.num_threads, range(4), "") == [1] * 4
    assert library.num_threads == 8
