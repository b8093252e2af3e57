"""Windows and macOS, simulated by injecting the errors and behaviour that their documentation describes."""

import errno
import io
import ntpath
import os
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

import ladle
from ladle.cli.main import configure_output_streams
from ladle.errors import ErrorCode
from ladle.io.database.addresses import build_sqlite_uri
from ladle.storage.backups import sync_file
from ladle.system_errors import is_closed_output, is_disk_full
from ladle.user_paths import make_relative_path
from support.files import list_temporary_files, read_file, write_file
from support.recipes import capture_recipe_error


@pytest.fixture
def simulate_platform(monkeypatch):
    """A function that sets `sys.platform` as the given Ladle modules see it."""

    def set_platform(platform, *modules):
        for module in modules:
            monkeypatch.setattr(f"ladle.{module}.sys", SimpleNamespace(**vars(sys) | {"platform": platform}))

    write_file("a.csv", "n\n1\n")
    return set_platform


def inject_write_error(monkeypatch, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr("ladle.io.saver.write_csv_plan", raise_error)


@pytest.mark.parametrize(
    ("code", "expected"),
    [(32, "close it"), (33, "close it"), (5, "no permission"), (112, "no space"), (28, "windows error 28")],
)
def test_native_error_code_is_read_as_a_windows_code(cli, simulate_platform, monkeypatch, code, expected):
    simulate_platform("win32", "system_errors")
    inject_write_error(monkeypatch, OSError(f"Meldung in einer anderen Sprache. (os error {code})"))
    assert expected in cli.run_failing_steps("Load a.csv", "Save as out.csv")


def test_broken_pipe_of_a_saved_file_is_an_error(cli, simulate_platform, monkeypatch):
    inject_write_error(monkeypatch, BrokenPipeError(errno.EPIPE, "Broken pipe"))
    assert "out.csv cannot be used" in cli.run_failing_steps("Load a.csv", "Save as out.csv")


def test_file_that_is_open_in_excel_fails_the_whole_recipe(cli, simulate_platform, monkeypatch):
    write_file("first.csv", "old")
    write_file("open.csv", "old")
    replace = Path.replace

    def replace_unless_open(source, target):
        if Path(target).name == "open.csv":
            raise PermissionError(errno.EACCES, "Used by another process", str(source), 32, str(target))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    message = cli.run_recipe("Load a.csv\nSave as first.csv\nSave as open.csv", status=1)
    assert "open.csv cannot be used" in message
    assert (read_file("first.csv"), read_file("open.csv"), list_temporary_files()) == ("old", "old", [])


def test_full_disk_is_recognised_in_any_language(simulate_platform):
    simulate_platform("win32", "system_errors")
    assert is_disk_full(RuntimeError("Nicht genug Speicherplatz. (os error 112)"))
    assert not is_disk_full(RuntimeError("Kein Papier. (os error 28)"))


def test_closed_pipe_on_windows_is_not_an_error(simulate_platform, monkeypatch):
    error = OSError(errno.EINVAL, "Invalid argument")
    simulate_platform("win32", "system_errors")
    assert not is_closed_output(error)

    def raise_flush_error():
        raise error

    monkeypatch.setattr("ladle.system_errors.sys.stdout", SimpleNamespace(flush=raise_flush_error))
    assert is_closed_output(error)


def test_redirected_output_is_utf8(simulate_platform, monkeypatch):
    simulate_platform("win32", "cli.main")
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(f"ladle.cli.main.sys.{name}", stream)
    configure_output_streams()
    stream.write("東京")
    assert stream.buffer.getvalue() == "東京".encode()


def test_path_on_another_drive_stays_absolute(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", ntpath.relpath)
        path = make_relative_path(PureWindowsPath(r"D:\data\a.csv"), PureWindowsPath(r"C:\work"))
    assert path == "D:/data/a.csv"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\data\a#.db"), "file:///C:/data/a%23.db"),
        (PurePosixPath("/data/a?.db"), "file:///data/a%3F.db"),
    ],
)
def test_sqlite_uri_has_no_authority(path, expected):
    assert build_sqlite_uri(path) == expected


def test_change_that_keeps_size_and_timestamps_is_seen(cli, simulate_platform, monkeypatch):
    simulate_platform("win32", "storage.file_systems")
    monkeypatch.setattr("ladle.storage.hashing._FRACTIONAL_RESOLUTION_NANOSECONDS", -1)
    monkeypatch.setattr("ladle.storage.hashing.MAX_UNCACHED_FILE_BYTES", 0)
    monkeypatch.setattr("ladle.storage.hashing.get_stat_signature", lambda path: str(path.stat().st_size))
    for value in (1, 2):
        write_file("a.csv", f"n\n{value}\n")
        cli.run_recipe("Load a.csv\nSave as out.csv")
    assert read_file("out.csv") == "n\n2\n"


@pytest.mark.parametrize("name", ["nul.csv", "a:b.csv"])
def test_reserved_name_is_refused(simulate_platform, name):
    simulate_platform("win32", "runtime.staged_outputs")
    assert capture_recipe_error(f'Load a.csv\nSave as "{name}"').code is ErrorCode.INVALID_PATH


def test_save_needs_no_owners_links_or_permissions(simulate_platform, monkeypatch):
    def raise_unsupported(*_, **__):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    ladle.run("Load a.csv\nSave as out.csv")
    monkeypatch.delattr(os, "chown")
    monkeypatch.setattr(os, "link", raise_unsupported)
    ladle.run("Load a.csv\nCreate n as n + 1\nSave as out.csv")
    assert read_file("out.csv") == "n\n2\n"


def test_sync_on_macos_flushes_the_drive(simulate_platform, monkeypatch):
    simulate_platform("darwin", "storage.backups")
    commands = []
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda _, command: commands.append(command))
    sync_file(Path("a.csv"))
    assert commands == [51]
