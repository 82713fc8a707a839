import os
import signal
import sys
import threading

import pytest

from rxlearn.parallel import ordered_map

forks = pytest.mark.skipif(
    sys.platform != "linux" or os.cpu_count() < 2, reason="it forks only on Linux with two cores"
)


@pytest.mark.parametrize("fork", [False, True])
def test_results_come_in_order_and_calls_may_nest(fork):
    def row(count):
        return sum(ordered_map(lambda number: number * count, range(count), fork))

    assert list(ordered_map(row, range(20), fork)) == [count * sum(range(count)) for count in range(20)]


def test_it_stays_only_a_little_ahead_of_its_reader():
    begun = []
    results = ordered_map(begun.append, range(1000))
    next(results)
    results.close()
    assert len(begun) < 20


@pytest.mark.parametrize("fork", [False, True])
def test_a_worker_s_error_reaches_the_caller(fork):
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda number: 1 / number, [2, 1, 0, 3], fork))


@forks
def test_it_does_not_fork_beside_another_thread():
    done = threading.Event()
    other = threading.Thread(target=done.wait)
    other.start()
    workers = set(ordered_map(lambda _: os.getpid(), range(4), fork=True))
    done.set()
    other.join()
    assert workers == {os.getpid()}


@forks
def test_a_killed_worker_is_an_error_not_a_hang():
    parent = os.getpid()
    if threading.active_count() > 1:
        pytest.skip("another thread is running, so it will not fork")
    with pytest.raises(MemoryError):
        list(
            ordered_map(
                lambda _: os.getpid() == parent or os.kill(os.getpid(), signal.SIGKILL), range(4), fork=True
            )
        )
