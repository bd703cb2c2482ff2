"""Spreading jobs over threads, processes or a Dask cluster, with the same results on each."""

from __future__ import annotations

import itertools
import logging
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from grnm_gym import checks

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_RESTARTS = 3

_log = logging.getLogger(__name__)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


def raise_if_stopped() -> None:
    """End a job whose result nobody waits for any more.

    Ctrl-C reaches only the main thread, so long jobs call this between short kernel calls.
    """
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise futures.CancelledError


class Workers:
    """A pool that starts on first use. Use it in a `with` block.

    Args:
        workers: How many threads or processes. The default is one per core; 1 runs jobs in place.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use instead.
    """

    def __init__(self, workers: int | None = None, scheduler: Any = None) -> None:
        if workers is not None and scheduler is not None:
            raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
        if workers is not None:
            checks.whole("workers", workers, high=checks.MAX_WORKERS)
        self._workers = workers
        self._scheduler = scheduler
        self._threads: futures.ThreadPoolExecutor | None = None
        self._processes: Any = None
        self._client: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def count(self) -> int:
        """How many jobs can run at once."""
        if self._scheduler is not None:
            return max(1, sum(self._cluster().nthreads().values()))
        if self._workers is None:
            from joblib import cpu_count  # honours a container's CPU quota

            self._workers = int(cpu_count())
        return self._workers

    def map(
        self, function: Callable[[Job], Answer], jobs: Iterable[Job], compiled: bool = False
    ) -> list[Answer]:
        """Return `function(job)` for each job, in order.

        `compiled` says that the function releases the GIL, so that threads will do. Otherwise it
        and the jobs go to other processes by cloudpickle, which carries lambdas too. Jobs lost
        with a killed worker run again. A job's exception is raised here, with its traceback.
        """
        jobs = list(jobs)
        if self._scheduler is None and (len(jobs) <= 1 or self.count == 1):
            return [function(job) for job in jobs]
        batches = dict(enumerate(_batches(jobs, self.count)))
        answers: dict[int, list[Answer]] = {}
        if self._scheduler is not None:
            executor = self._cluster().get_executor(pure=False)
            self._gather(executor, function, batches, answers)
        elif compiled:
            self._threads = self._threads or futures.ThreadPoolExecutor(self.count, "grnm")
            self._gather(self._threads, function, batches, answers, threading.Event())
        else:
            self._gather_from_processes(function, batches, answers)
        return [answer for index in batches for answer in answers[index]]

    def close(self) -> None:
        """Stop the threads and processes, and leave the cluster."""
        if self._threads is not None:
            self._threads.shutdown(cancel_futures=True)
        self._kill_processes()
        if self._client is not None and self._client is not self._scheduler:
            self._client.close()
        self._threads = self._client = None

    def _gather(
        self,
        executor: futures.Executor,
        function: Callable,
        batches: dict[int, list],
        answers: dict[int, list],
        stop: threading.Event | None = None,
    ) -> None:
        """Run the batches that have no answer yet, and give up at the first exception.

        Few are submitted at a time, so that giving up leaves no queue to cancel.
        """
        waiting, window = iter(sorted(batches.keys() - answers.keys())), 2 * self.count
        running: dict[futures.Future, int] = {}
        try:
            while len(answers) < len(batches):
                for index in itertools.islice(waiting, window - len(running)):
                    # One opaque callable, so that Dask does not search the jobs for task tuples.
                    running[executor.submit(_Batch(function, batches[index], stop))] = index
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    answers[running.pop(future)] = future.result()
        finally:
            if stop is not None:
                stop.set()

    def _gather_from_processes(
        self, function: Callable, batches: dict[int, list], answers: dict[int, list]
    ) -> None:
        from joblib.externals import loky

        for restarts_left in reversed(range(_RESTARTS + 1)):
            self._processes = self._processes or loky.ProcessPoolExecutor(
                self.count,
                initializer=_serve,
                initargs=(os.getpid(),),
                env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
            )
            try:
                return self._gather(self._processes, function, batches, answers)
            except BaseException as error:
                self._kill_processes()
                killed = isinstance(error, loky.process_executor.TerminatedWorkerError)
                if not (killed and restarts_left):
                    raise
                _log.warning("A worker process died; running its jobs again.")

    def _kill_processes(self) -> None:
        if self._processes is not None:
            self._processes.shutdown(kill_workers=True)
            self._processes = None

    def _cluster(self) -> Any:
        if self._client is None:
            try:
                from distributed import Client
            except ImportError as error:
                raise ImportError("a scheduler needs Dask: pip install 'grnm-gym[dask]'") from error
            if isinstance(self._scheduler, Client):
                self._client = self._scheduler
            else:
                self._client = Client(self._scheduler, set_as_default=False)
        return self._client


def _batches(jobs: list[Job], workers: int) -> Iterator[list[Job]]:
    """Cut jobs into ever smaller batches: few to send, and all workers finish together."""
    start = 0
    while start < len(jobs):
        size = math.ceil((len(jobs) - start) / (2 * workers))
        yield jobs[start : start + size]
        start += size


class _Batch:
    def __init__(self, function: Callable, jobs: Sequence, stop: threading.Event | None) -> None:
        self.function, self.jobs, self.stop = function, jobs, stop

    def __call__(self) -> list:
        _stop.set(self.stop)
        answers = []
        for job in self.jobs:
            raise_if_stopped()
            answers.append(self.function(job))
        return answers


def _serve(parent: int) -> None:
    """Set up a worker process: Ctrl-C is the parent's business, and it ends with the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
