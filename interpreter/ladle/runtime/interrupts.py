"""Runs the work that Ctrl-C must not interrupt: a commit or a rollback."""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Event, Thread


class UninterruptibleWorker:
    """Runs functions in order on its own thread, since Python raises `KeyboardInterrupt` only on the main thread.

    Ignoring SIGINT temporarily is no alternative: restoring Python's handler removes the one with which Polars cancels
    a long query.
    """

    def __init__(self) -> None:
        self.ignored_interrupt_count = 0  # A caller that has more work checks it, and stops.
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        Thread(target=self._process_jobs, daemon=True).start()

    def __call__(self, function: Callable[[], None]) -> None:
        """Run `function`, wait for it while ignoring `KeyboardInterrupt`, and re-raise its exception if it has one."""
        finished, errors = Event(), []

        def run_job() -> None:
            try:
                function()
            except BaseException as error:
                errors.append(error)
            finished.set()

        self._jobs.put(run_job)
        while not finished.is_set():
            try:
                finished.wait()
            except KeyboardInterrupt:
                self.ignored_interrupt_count += 1
        if errors:
            raise errors.pop()

    def close(self) -> None:
        self._jobs.put(None)

    def _process_jobs(self) -> None:
        for job in iter(self._jobs.get, None):
            job()
            del job  # It references the session, which could otherwise not be garbage-collected.
