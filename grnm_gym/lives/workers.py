"""Spreading jobs over threads, processes or a Dask cluster, with the same results on each."""

import contextlib
import functools
import itertools
import logging
import math
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextvars import ContextVar
from typing import Any, Self

lazy from joblib import cpu_count  # honours a container's CPU quota
lazy from joblib.externals import loky

from grnm_gym import checks

_RESTARTS = 3
_PATIENCE = 20  # seconds for which a cluster may have no workers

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
        workers: How many threads or processes. 1 runs jobs in place. The default is one per core,
            or 1 inside a `multiprocessing.Pool`, whose processes may not start others.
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
        self._lifeline: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def count(self) -> int:
        """How many jobs can run at once."""
        if self._scheduler is not None:
            return max(1, self._cluster_threads())
        if self._workers is None:
            self._workers = 1 if multiprocessing.current_process().daemon else int(cpu_count())
        return self._workers

    def map[Job, Answer](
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
            try:
                self._gather(self._client.get_executor(pure=False), function, batches, answers)
            except Exception:
                self._cluster_threads()  # A closed scheduler shows as any of several errors.
                raise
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
        self._threads = self._client = self._lifeline = None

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
                    batch = functools.partial(_run_batch, function, batches[index], stop)
                    running[executor.submit(batch)] = index
                done = futures.wait(running, _PATIENCE, futures.FIRST_COMPLETED).done
                if not done and self._scheduler is not None and not self._cluster_threads():
                    raise ConnectionError("the Dask scheduler has no workers; start some first")
                for future in done:
                    answers[running.pop(future)] = future.result()
        finally:
            if stop is not None:
                stop.set()

    def _gather_from_processes(
        self, function: Callable, batches: dict[int, list], answers: dict[int, list]
    ) -> None:
        if multiprocessing.current_process().daemon:
            raise ValueError("a process of a pool cannot start workers of its own; give workers=1")
        self._lifeline = self._lifeline or multiprocessing.Pipe(duplex=False)
        for restarts_left in reversed(range(_RESTARTS + 1)):
            self._processes = self._processes or loky.ProcessPoolExecutor(
                self.count,
                initializer=_serve,
                initargs=(self._lifeline[0],),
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

    def _cluster_threads(self) -> int:
        if self._client is None:
            try:
                from distributed import Client
            except ImportError as error:
                raise ImportError("a scheduler needs Dask: pip install 'grnm-gym[dask]'") from error
            if isinstance(self._scheduler, Client):
                self._client = self._scheduler
            else:
                self._client = Client(self._scheduler, set_as_default=False)
        if self._client.status == "running":
            with contextlib.suppress(OSError, RuntimeError, AttributeError):  # it is closing now
                return sum(self._client.nthreads().values())
        raise ConnectionError("the Dask scheduler has closed, or cannot be reached") from None


def _batches[Job](jobs: list[Job], workers: int) -> Iterator[list[Job]]:
    """Cut jobs into ever smaller batches: few to send, and all workers finish together."""
    start = 0
    while start < len(jobs):
        size = math.ceil((len(jobs) - start) / (2 * workers))
        yield jobs[start : start + size]
        start += size


def _run_batch(function: Callable, jobs: list, stop: threading.Event | None) -> list:
    _stop.set(stop)
    answers = []
    for job in jobs:
        raise_if_stopped()
        answers.append(function(job))
    return answers


def _serve(lifeline: Any) -> None:
    """Set up a worker process: Ctrl-C is the parent's business, and it ends with the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        # The parent's end of the pipe closes with it. On Windows `getppid` would never change.
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
