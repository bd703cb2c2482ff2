import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import traceback

import pytest
from distributed import Client, LocalCluster

from grnm_gym.lives import workers
from grnm_gym.lives.workers import Workers, raise_if_stopped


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


def test_inside_a_pool_the_default_runs_in_place(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert Workers().map(lambda _: os.getpid(), range(3)) == [os.getpid()] * 3
    with pytest.raises(ValueError, match="workers=1"):
        Workers(2).map(abs, range(3))


ORPHANS = """
import os, time
from grnm_gym.lives.workers import Workers
def job(_, parent=os.getpid()):
    os.getppid = lambda: parent  # as on Windows
    print("started", flush=True)
    time.sleep(100)
Workers(2).map(job, range(2))
"""


def test_workers_end_with_a_killed_parent():
    parent = subprocess.Popen([sys.executable, "-c", ORPHANS], stdout=subprocess.PIPE, text=True)
    assert "started" in parent.stdout.readline()
    parent.kill()
    parent.communicate(timeout=60)  # returns once no process holds the pipe


def test_a_scheduler_without_workers_or_closed_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_PATIENCE", 0.1)
    cluster = LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp://",
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, Client(cluster.scheduler_address, timeout=2) as client:
        pool = Workers(scheduler=client)
        with pytest.raises(ConnectionError, match="no workers"):
            pool.map(abs, [1])
        monkeypatch.setattr(workers, "_PATIENCE", 5)
        threading.Timer(0.3, cluster.close).start()
        with pytest.raises(ConnectionError, match="has closed"):
            pool.map(abs, [1])
