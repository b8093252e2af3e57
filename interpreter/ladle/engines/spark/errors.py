"""Translates Spark's exceptions, whose messages are long Java and Python tracebacks, into Ladle's errors."""

import errno
import os
import re

from ladle.errors import ErrorCode, LadleError

VERSION_MISMATCH_HINT = "Install the same release of Ladle on every machine, and name its Python in PYSPARK_PYTHON."

_CAUSE_PATTERN = re.compile(r"(?m)^(?:Caused by: |Exception in thread \S+ |: )?[\w.$]+(?:Exception|Error): (.+)")
_MAX_CAUSE_LENGTH = 300


def get_spark_exception_types() -> tuple[type[Exception], ...]:
    """Return the exception types that a call into Spark can raise. PySpark is optional, so it is imported lazily."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    return Py4JError, PySparkException, ConnectionError


def extract_root_cause(traceback: str) -> str:
    """Return the message of the last exception in `traceback`, or else its first line."""
    causes: list[str] = _CAUSE_PATTERN.findall(traceback) or traceback.strip().splitlines()[:1] or ["it gave no reason"]
    return causes[-1][:_MAX_CAUSE_LENGTH].rstrip(". ")


def translate_spark_error(error: Exception) -> Exception:
    """Classify `error` by its traceback text, which is all that crosses from an executor to the driver."""
    try:
        traceback = str(error)
    except get_spark_exception_types():  # Formatting a Py4J error calls into the JVM, which may have exited.
        traceback = ""
    is_connection_lost = traceback.startswith("An error occurred while calling") and "\n" not in traceback
    if not traceback or is_connection_lost or isinstance(error, ConnectionError):
        hint = "If memory ran out, give a smaller --memory."
        return LadleError("Spark's Java process ended unexpectedly.", hint, code=ErrorCode.ENGINE)
    if "No space left on device" in traceback:
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if "OutOfMemoryError" in traceback:
        hint = "Raise --memory or, on a cluster, spark.executor.memory."
        return LadleError("Spark ran out of memory.", hint, code=ErrorCode.OUT_OF_MEMORY)
    cause = extract_root_cause(traceback)
    if re.search(r"No module named|Cannot run program|PYTHON_VERSION_MISMATCH", traceback):
        return LadleError(f"Spark's executors cannot run Ladle: {cause}.", VERSION_MISMATCH_HINT, code=ErrorCode.ENGINE)
    if re.search(r"FileNotFound|PermissionError", traceback):
        hint = "Every machine must have the workspace and the files at the same paths, for the same user."
        return LadleError(f"Spark's executors cannot use a file: {cause}.", hint, code=ErrorCode.ENGINE)
    return LadleError(f"Spark could not do the work: {cause}.", code=ErrorCode.ENGINE)
