"""Job submission: starts Spark lazily, cancels jobs on Ctrl-C, and translates Spark's exceptions."""

import math
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polars.exceptions import PolarsError

from ladle.engines.base import MalformedCsvError
from ladle.engines.spark.application import SparkApplication, check_spark_installed
from ladle.engines.spark.errors import VERSION_MISMATCH_HINT, get_spark_exception_types, translate_spark_error
from ladle.errors import ErrorCode, LadleError
from ladle.temporary_names import generate_temporary_name
from ladle.version import __version__

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import SparkSession

_MAX_CALLS_PER_TASK = 8


class Cluster:
    """Runs functions on Spark.

    Every call into the JVM is made on a worker thread, because a `KeyboardInterrupt` raised during one would break the
    Py4J connection.
    """

    def __init__(self, temp_directory: Path, memory_limit_bytes: int, master: str | None) -> None:
        check_spark_installed()
        self._start_application = partial(SparkApplication, temp_directory, memory_limit_bytes, master)
        self._application: SparkApplication | None = None
        self._start_lock = threading.Lock()
        self._thread_pool = ThreadPoolExecutor(thread_name_prefix="spark")
        self._job_group = generate_temporary_name()

    def map[T](self, function: Callable[..., T], argument_tuples: Sequence[tuple[object, ...]]) -> list[T]:
        """Call `function` on the executors with each of `argument_tuples`, and return the results in order.

        If any calls fail, raise the exception of the first.
        """
        pickled_calls = [pickle.dumps((function, arguments)) for arguments in argument_tuples]
        execute = partial(_execute_calls, __version__, sys.getrecursionlimit())
        results = self.run_with_context(
            lambda context: _create_task_rdd(context, pickled_calls).mapPartitions(execute).collect()
        )
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return results

    def run_with_session(self, job: Callable[[SparkSession], None]) -> None:
        self._run_on_worker_thread(lambda application: job(application.session))

    def run_with_context[T](self, job: Callable[[SparkContext], T]) -> T:
        return self._run_on_worker_thread(lambda application: job(application.context))

    def close(self) -> None:
        self._thread_pool.submit(self._cancel_job_group, self._job_group)
        self._thread_pool.shutdown()
        if self._application:
            self._application.stop()

    def _run_on_worker_thread[T](self, job: Callable[[SparkApplication], T]) -> T:
        future = self._thread_pool.submit(self._run_in_job_group, job, self._job_group)
        try:
            return future.result()
        except KeyboardInterrupt:
            interrupted_group, self._job_group = self._job_group, generate_temporary_name()
            self._thread_pool.submit(self._cancel_job_group, interrupted_group)
            raise

    def _run_in_job_group[T](self, job: Callable[[SparkApplication], T], job_group: str) -> T:
        try:
            application = self._ensure_running()
            application.context.setJobGroup(job_group, "Ladle", interruptOnCancel=True)
            return job(application)
        except get_spark_exception_types() as error:
            raise translate_spark_error(error) from None

    def _ensure_running(self) -> SparkApplication:
        """Start the application, or replace one that has stopped. All results are in files, so no state is lost."""
        with self._start_lock:
            if self._application and not self._application.is_running:
                self._application.stop()
                self._application = None
            self._application = self._application or self._start_application()
            return self._application

    def _cancel_job_group(self, job_group: str) -> None:
        with self._start_lock:
            if self._application and self._application.is_running:
                self._application.context._jsc.sc().cancelJobGroupAndFutureJobs(job_group)


def _create_task_rdd(context: SparkContext, pickled_calls: list[bytes]) -> RDD[bytes]:
    """Batch `pickled_calls` into tasks. A task has 50 ms of overhead, so it takes several once every core is busy."""
    core_count = context.defaultParallelism
    wave_count = math.ceil(len(pickled_calls) / (core_count * _MAX_CALLS_PER_TASK))
    return context.parallelize(pickled_calls, min(len(pickled_calls), wave_count * core_count))


def _execute_calls(driver_version: str, recursion_limit: int, pickled_calls: Iterator[bytes]) -> Iterator[Any]:
    """Run `pickled_calls` on an executor. Data errors are yielded, since Spark would retry a task that raises."""
    sys.setrecursionlimit(recursion_limit)
    for pickled_call in pickled_calls:
        if driver_version != __version__:
            cause = f"A Spark executor has Ladle {__version__}, and this is Ladle {driver_version}."
            yield LadleError(cause, VERSION_MISMATCH_HINT, code=ErrorCode.ENGINE)
            continue
        function, arguments = pickle.loads(pickled_call)
        try:
            yield function(*arguments)
        except (LadleError, MalformedCsvError, PolarsError) as error:
            yield error
