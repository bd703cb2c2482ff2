import os
import signal
import threading
import time
import traceback

import pytest

from grnm_gym.experiments.workers import Workers, raise_if_stopped


def test_threads_keep_order_and_share_the_work():
    meeting = threading.Barrier(2, timeout=30)
    with Workers(2) as pool:
        assert pool.map(lambda n: n * n, range(50), compiled=True) == [n * n for n in range(50)]
        assert sorted(pool.map(lambda _: meeting.wait(), range(2), compiled=True)) == [0, 1]


def test_an_exception_stops_the_other_threads_and_the_pool_stays_usable():
    def job(number):
        if number == 1:
            raise KeyError("mine")
        for _ in range(3000):
            time.sleep(0.01)
            raise_if_stopped()
        finished.append(number)

    finished = []
    with Workers(2) as pool:
        with pytest.raises(KeyError, match="mine"):
            pool.map(job, range(2), compiled=True)
        assert pool.map(abs, [-1, -2], compiled=True) == [1, 2]
    assert not finished


def test_processes_take_closures_outlive_a_killed_worker_and_show_a_traceback(tmp_path):
    def square_but_die_once(number):
        if number == 13 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number * number, os.getpid()

    def users_fitness(number):
        return 1 / number

    with Workers(2) as pool:
        squares, processes = zip(*pool.map(square_but_die_once, range(20)), strict=True)
        assert list(squares) == [n * n for n in range(20)]
        assert (tmp_path / "died").exists()
        assert os.getpid() not in processes
        with pytest.raises(ZeroDivisionError) as caught:
            pool.map(users_fitness, range(4))
    assert "in users_fitness" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "settings", [{"workers": 0}, {"workers": 10**6}, {"workers": 2, "scheduler": object()}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match="workers"):
        Workers(**settings)
