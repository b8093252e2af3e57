"""Runs jobs one at a time on the main thread, where an interrupt can cancel Python code and Polars queries alike."""

import asyncio
import os
import signal
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from queue import Empty, PriorityQueue
from threading import Lock
from typing import Any, NamedTuple

from ladle.errors import LadleError
from ladle.system_errors import create_internal_error, translate_system_errors

_POLL_SECONDS = 0.5


class JobCancelledError(Exception):
    """The user cancelled the job."""


class _Job(NamedTuple):
    is_background: bool
    sequence_number: int
    function: Callable[[], Any]
    future: Future[Any]


class Worker:
    """A job queue. `submit` and `cancel_job` are called on the server's thread.

    Attributes:
        label: What the running job is doing.
        start_time: The `time.monotonic` at which the running job started, or None if there is none.
    """

    def __init__(self) -> None:
        self.label = ""
        self.start_time: float | None = None
        self._jobs: PriorityQueue[_Job] = PriorityQueue()
        self._sequence_numbers = count()
        self._lock = Lock()
        self._is_cancelling = False

    async def submit[T](self, function: Callable[[], T], is_background: bool = False) -> T:
        """Return the result of `function`, or raise `LadleError` or `JobCancelledError`. Background jobs run last."""
        future: Future[T] = Future()
        self._jobs.put(_Job(is_background, next(self._sequence_numbers), function, future))
        return await asyncio.wrap_future(future)

    def cancel_job(self) -> None:
        with self._lock:
            if self.start_time is not None and not self._is_cancelling:
                self._is_cancelling = True
                signal.raise_signal(signal.SIGINT)

    def process_jobs(self, on_idle: Callable[[], None], on_cancel: Callable[[], None]) -> None:
        """Run until a `KeyboardInterrupt` that `cancel_job` did not cause, and raise that."""
        while True:
            try:
                job = self._jobs.get(timeout=_POLL_SECONDS)
            except Empty:
                on_idle()
                continue
            if job.future.set_running_or_notify_cancel():
                self._run_cancellable_job(job, on_cancel)

    def _run_cancellable_job(self, job: _Job, on_cancel: Callable[[], None]) -> None:
        try:
            self.label, self.start_time = "", time.monotonic()
            _run_job(job)
            self._end_job()
        except KeyboardInterrupt:
            if not self._is_cancelling:
                raise
            while self.start_time is not None:
                with suppress(KeyboardInterrupt):  # Polars and Python may each raise it for one signal.
                    self._end_job()
            on_cancel()
            if not job.future.done():
                job.future.set_exception(JobCancelledError())
        self._is_cancelling = False

    def _end_job(self) -> None:
        with self._lock:
            signal.getsignal(signal.SIGINT)  # A Python call, at which a pending interrupt is raised.
            self.start_time = None


def _run_job(job: _Job) -> None:
    try:
        with translate_system_errors():
            job.future.set_result(job.function())
    except LadleError as error:
        job.future.set_exception(error)
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A Polars panic is not an `Exception`.
        if os.environ.get("LADLE_DEBUG"):
            traceback.print_exception(error)
        job.future.set_exception(create_internal_error(error))
