"""Translates system errors (a full disk, no permission, no memory) into `LadleError`."""

import errno
import os
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ladle.errors import ErrorCode, LadleError

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WINDOWS_DISK_FULL_CODES = (39, 112, 223, 1295)  # HANDLE_DISK_FULL, DISK_FULL, FILE_TOO_LARGE, DISK_QUOTA_EXCEEDED
_WINDOWS_DENIED_CODES = (5, 19, 32, 33, 1224)  # Access denied, write protection, and three ways of being in use.
_WINDOWS_ERRNOS = {
    **dict.fromkeys((2, 3), errno.ENOENT),
    **dict.fromkeys(_WINDOWS_DISK_FULL_CODES, errno.ENOSPC),
    **dict.fromkeys(_WINDOWS_DENIED_CODES, errno.EACCES),
}
_DISK_FULL = ("There is no space left on the disk.", "Free some, for example with `ladle clean`, and try again.")


@contextmanager
def translate_system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_closed_output(error):
            raise
        raise _translate_os_error(error) from error
    except sqlite3.Error as error:
        if is_disk_full(error):
            raise LadleError(*_DISK_FULL, code=ErrorCode.DISK_FULL) from error
        hint = "Check that its disk has space and that you may write there, or choose another with --workspace."
        raise LadleError(f"The workspace cannot be used: {error}.", hint, code=ErrorCode.INVALID_WORKSPACE) from error
    except UnicodeEncodeError as error:
        excerpt = error.object[max(0, error.start - 30) : error.end + 30]
        raise LadleError(
            f"This has bytes that are not text: {excerpt}",
            "If it is a file's name, rename it.",
            code=ErrorCode.INVALID_ENCODING,
        ) from error
    except MemoryError as error:
        raise LadleError(
            "There is not enough memory.", "Give a bound, such as --memory 2GB.", code=ErrorCode.OUT_OF_MEMORY
        ) from error
    except RecursionError as error:
        raise LadleError(
            "This is nested too deeply.", "Split it into several steps.", code=ErrorCode.LIMIT_EXCEEDED
        ) from error


@contextmanager
def translate_rust_os_errors() -> Iterator[None]:
    """Raise an `OSError` for an error whose message contains a system error code.

    Libraries written in Rust report a full disk and similar failures only in the text of their own exceptions.
    """
    try:
        yield
    except BaseException as error:  # A Rust panic does not inherit from Exception.
        if (os_error := _parse_native_error(error)) is None:
            raise
        raise os_error from error


@contextmanager
def add_file_name_to_errors(name: str) -> Iterator[None]:
    """Attribute an `OSError` without a file name to the file `name`, so that it is never taken for a closed pipe."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = name
        raise


def _parse_native_error(error: BaseException) -> OSError | None:
    """Return the `OSError` for the system error code in the message of `error`, if it has one.

    On Windows the code is no errno: 32 is a sharing violation, not `EPIPE`.
    """
    match = re.search(r"(?:\(os error |Os \{ code: |\[Windows error )(\d+)", str(error))
    if match is None:
        return None
    code = int(match[1])
    if sys.platform == "win32":
        number = _WINDOWS_ERRNOS.get(code)
        return OSError(number, os.strerror(number)) if number else OSError(errno.EIO, f"Windows error {code}")
    return OSError(code, os.strerror(code)) if code in errno.errorcode else None


def is_closed_output(error: BaseException) -> bool:
    """Return whether `error` means that the reader of standard output, such as `head`, has closed the pipe."""
    if not isinstance(error, OSError) or error.filename is not None:
        return False
    if sys.platform == "win32" and error.errno == errno.EINVAL:  # Windows reports a closed pipe as EINVAL.
        return _is_flush_failing()
    return isinstance(error, BrokenPipeError)


def _is_flush_failing() -> bool:
    try:
        sys.stdout.flush()
    except OSError:
        return True
    return False


def create_internal_error(error: BaseException) -> LadleError:
    """Return the error that is shown in place of a traceback for an unexpected exception."""
    cause = str(error).partition("\n")[0]
    return LadleError(
        f"Ladle failed, through a fault of its own: {type(error).__name__}: {cause}",
        "What was under way is not recorded. LADLE_DEBUG=1 shows where it happened.",
        code=ErrorCode.INTERNAL,
    )


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
    if getattr(error, "winerror", None) in _WINDOWS_DISK_FULL_CODES:
        return True
    error = _parse_native_error(error) or error
    # Some native libraries report the system's message without its code.
    message = str(error).lower()
    return getattr(error, "errno", None) in _DISK_FULL_ERRNOS or any(
        os.strerror(number).lower() in message for number in _DISK_FULL_ERRNOS
    )


def _translate_os_error(error: OSError) -> LadleError:
    if is_disk_full(error):
        return LadleError(*_DISK_FULL, code=ErrorCode.DISK_FULL)
    file_name = str(error.filename2 or error.filename or "A file")
    if isinstance(_parse_native_error(error) or error, PermissionError):
        return LadleError(
            f"{file_name} cannot be used: no permission.",
            "If another program has it open, close it there.",
            code=ErrorCode.PERMISSION_DENIED,
        )
    return LadleError(
        f"{file_name} cannot be used: {(error.strerror or str(error)).lower()}.", code=ErrorCode.FILE_SYSTEM
    )
