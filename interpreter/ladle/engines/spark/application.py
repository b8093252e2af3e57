"""Starts, configures and stops the Spark application and its JVM.

PySpark is an optional dependency, so it is imported inside the functions that use it.
"""

import logging
import os
import re
import shutil
import socket
import subprocess
import sys
import warnings
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladle.engines.spark.errors import extract_root_cause, get_spark_exception_types
from ladle.errors import ErrorCode, LadleError

if TYPE_CHECKING:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

_INSTALL_JAVA_HINT = (
    "Install Java 17 or 21 (on Debian or Ubuntu: apt install default-jre-headless), or set JAVA_HOME to it."
)
_LOOPBACK_ADDRESS = "127.0.0.1"
_MIN_HEAP_BYTES = 2**29  # Spark refuses to start with a much smaller heap.
_TASK_MEMORY_BYTES = 400_000_000  # Limits the number of concurrent tasks in local mode.
_CONNECT_TIMEOUT_SECONDS = 10
_STOP_TIMEOUT_SECONDS = 20

_DEFAULT_CONFIG = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.executorEnv.POLARS_MAX_THREADS": "1",  # Spark already runs one task per core.
    "spark.executorEnv.POLARS_IMPORT_INTERVAL_AS_STRUCT": "1",  # Matches the driver's Parquet reader.
    "spark.executorEnv.PYTHONSAFEPATH": "1",  # Keeps the working directory out of `sys.path`.
}
_LOCAL_MODE_CONFIG = {
    "spark.driver.host": _LOOPBACK_ADDRESS,
    "spark.driver.bindAddress": _LOOPBACK_ADDRESS,
    "spark.ui.enabled": "false",
    "spark.authenticate": "true",  # Other users of this machine can also connect to the loopback address.
}
_SQL_CONFIG = {
    "spark.sql.files.maxRecordsPerFile": "0",  # One file per partition, so the file numbers give the row order.
    "spark.sql.parquet.compression.codec": "snappy",
}


def check_spark_installed() -> None:
    """Raise `LadleError` unless PySpark and Java are both installed."""
    if find_spec("pyspark") is None:
        cause = "The Spark engine needs PySpark, which is not installed."
        hint = 'Install Ladle with its spark extra, as in: pip install ".[spark]"'
        raise LadleError(cause, hint, code=ErrorCode.MISSING_DEPENDENCY)
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(java_home, "bin") if java_home else None):
        reason = f"JAVA_HOME is {java_home}, which has none" if java_home else "none is installed"
        cause = f"The Spark engine needs Java, and {reason}."
        raise LadleError(cause, _INSTALL_JAVA_HINT, code=ErrorCode.MISSING_DEPENDENCY)


class SparkApplication:
    """A `SparkContext` and its JVM.

    A process has at most one context. If one is already active, it is reused unchanged and `stop` leaves it running.
    """

    def __init__(self, temp_directory: Path, memory_limit_bytes: int, master: str | None) -> None:
        if os.environ.get("SPARK_REMOTE"):
            raise LadleError(
                "SPARK_REMOTE is set, but Ladle cannot use Spark Connect.",
                "Unset SPARK_REMOTE. For a cluster, give its master URL with --spark-master.",
                code=ErrorCode.UNSUPPORTED,
            )
        from pyspark import SparkContext

        _suppress_spark_logging()
        self._gateway: Any = None
        active_context = SparkContext._active_spark_context
        self._owns_context = active_context is None
        if active_context and master and not _is_same_master(master, active_context.master):
            cause = f"This program already runs a Spark, on {active_context.master}."
            raise LadleError(cause, "Stop it, or name no master.", code=ErrorCode.ENGINE)
        if SparkContext._gateway is None:
            _check_master_reachable(master)
            self._gateway = _launch_jvm(temp_directory, memory_limit_bytes, master)
            SparkContext._ensure_initialized(gateway=self._gateway)
        self.context = active_context or self._create_context(temp_directory, memory_limit_bytes, master)

    @cached_property
    def session(self) -> SparkSession:
        """A private session, so that `_SQL_CONFIG` does not affect the session of a host notebook."""
        from pyspark.sql import SparkSession

        session = SparkSession(self.context).newSession()
        for key, value in _SQL_CONFIG.items():
            session.conf.set(key, value)
        return session

    @property
    def is_running(self) -> bool:
        with suppress(*get_spark_exception_types()):
            return self.context._jsc is not None and not self.context._jsc.sc().isStopped()
        return False

    def stop(self) -> None:
        if self._owns_context:
            with suppress(*get_spark_exception_types()):  # The JVM may have exited already.
                self.context.stop()
            self._stop_jvm()

    def _create_context(self, temp_directory: Path, memory_limit_bytes: int, master: str | None) -> SparkContext:
        from pyspark import SparkConf, SparkContext

        config = SparkConf().setMaster(master) if master else SparkConf()
        _apply_default_config(config, temp_directory, memory_limit_bytes)
        try:
            context = SparkContext(conf=config)
        except get_spark_exception_types() as error:
            cause = extract_root_cause(str(error))  # Formatting the error calls into the JVM, so it comes first.
            self._stop_jvm()
            raise LadleError(f"Spark did not start: {cause}.", code=ErrorCode.ENGINE) from None
        context.pythonExec = os.environ.get("PYSPARK_PYTHON") or config.get("spark.pyspark.python", sys.executable)
        # The default handler prints a traceback when the JVM dies.
        context._accumulatorServer.handle_error = lambda *_: None  # type: ignore[method-assign]
        return context

    def _stop_jvm(self) -> None:
        from pyspark import SparkContext

        if gateway := self._gateway:
            self._gateway = SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
            gateway.close()
            try:
                gateway.proc.communicate(timeout=_STOP_TIMEOUT_SECONDS)  # The JVM exits when its stdin is closed.
            except subprocess.TimeoutExpired:
                gateway.proc.kill()
                gateway.proc.wait()


def _suppress_spark_logging() -> None:
    """Silence PySpark's warnings, and the traceback that Py4J logs for each exception that it also raises."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas|Unable to cleanly shutdown Spark")
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    logging.getLogger().addFilter(_is_not_from_py4j)


def _is_not_from_py4j(record: logging.LogRecord) -> bool:
    return Path(record.pathname).parent.name != "py4j"


def _is_local_master(master: str | None) -> bool:
    return (master or "").startswith("local")


def _is_same_master(requested: str, active: str | None) -> bool:
    """Compare two master URLs. All local masters count as the same."""
    return requested == active or (_is_local_master(requested) and _is_local_master(active))


def _check_master_reachable(master: str | None) -> None:
    """Fail fast if a standalone `master` accepts no connection. Spark itself would retry for a minute."""
    if match := re.fullmatch(r"spark://([\w.-]+):(\d{1,5})", master or ""):
        try:
            socket.create_connection((match[1], int(match[2])), _CONNECT_TIMEOUT_SECONDS).close()
        except OSError, OverflowError:
            hint = "Check the address, and that the master is running. Without --spark-master, Spark runs here."
            raise LadleError(f"No Spark master answers at {master}.", hint, code=ErrorCode.ENGINE) from None


def _launch_jvm(temp_directory: Path, memory_limit_bytes: int, master: str | None) -> Any:
    """Start the driver's JVM with its output redirected to a log file, and return the Py4J gateway."""
    from pyspark import SparkConf
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    config = SparkConf(loadDefaults=False).setAppName("Ladle")
    heap_bytes = max(memory_limit_bytes // 2, _MIN_HEAP_BYTES)
    config.set("spark.driver.memory", f"{heap_bytes // 2**20}m")
    if master:
        config.setMaster(master)
    log_path = temp_directory / "spark.log"
    with log_path.open("wb") as log_file:
        try:
            return launch_gateway(config, {"stdout": log_file, "stderr": log_file})  # type: ignore[no-untyped-call]
        except PySparkRuntimeError:
            log_text = log_path.read_text(errors="replace").strip()
    if "UnsupportedClassVersionError" in log_text:
        cause = "The Java that is installed is too old for Spark."
        raise LadleError(cause, _INSTALL_JAVA_HINT, code=ErrorCode.MISSING_DEPENDENCY)
    raise LadleError(f"Spark did not start: {extract_root_cause(log_text)}.", code=ErrorCode.ENGINE)


def _apply_default_config(config: SparkConf, temp_directory: Path, memory_limit_bytes: int) -> None:
    """Fill in the keys that the user's `config` leaves unset. In local mode `_LOCAL_MODE_CONFIG` overrides it."""
    for key, value in _DEFAULT_CONFIG.items():
        config.setIfMissing(key, value)
    master = config.get("spark.master", "local[*]")
    if _is_local_master(master):
        config.setAll(list(_LOCAL_MODE_CONFIG.items())).setIfMissing("spark.local.dir", str(temp_directory.absolute()))
    if master == "local[*]":
        core_count = max(1, min(os.cpu_count() or 1, memory_limit_bytes // 2 // _TASK_MEMORY_BYTES))
        config.setMaster(f"local[{core_count}]")
