"""A file's hash is cached only once a further write is certain to change its timestamps."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ladle.storage import file_systems, hashing
from support.files import read_file, write_file

SECOND = 10**9


@pytest.fixture
def mount_file_system(monkeypatch, tmp_path):
    """Return a function that lists the working directory's device in a mount table, under a file system type."""
    if sys.platform == "win32":
        pytest.skip("No timestamp is stable on Windows.")

    def write_mount_table(type_name):
        device, table = os.stat(".").st_dev, tmp_path / "mountinfo"
        table.write_text(f"36 35 {os.major(device)}:{os.minor(device)} / /a\\040b rw shared:1 - {type_name} x rw\n")
        monkeypatch.setattr(file_systems, "_MOUNT_TABLE_PATH", table)
        file_systems._classify_posix_device.cache_clear()

    yield write_mount_table
    file_systems._classify_posix_device.cache_clear()


def is_stable_at(monkeypatch, modified, changed, now):
    timestamps = {"st_mtime_ns": int(modified * SECOND), "st_ctime_ns": int(changed * SECOND)}
    status = SimpleNamespace(st_dev=os.stat(".").st_dev, **timestamps)
    monkeypatch.setattr(hashing, "time", SimpleNamespace(time_ns=lambda: int(now * SECOND)))
    return hashing.is_timestamp_stable(SimpleNamespace(stat=lambda: status))


@pytest.mark.parametrize(
    ("modified", "changed", "now", "expected"),
    [
        (100, 100, 101.5, False),
        (100, 100, 102.5, True),
        (100, 100.25, 101.5, False),
        (100.25, 100.25, 100.265, False),
        (100.25, 100.25, 100.5, True),
        (50.25, 100.25, 100.265, False),
    ],
)
def test_stability_depends_on_timestamp_resolution(monkeypatch, mount_file_system, modified, changed, now, expected):
    mount_file_system("ext4")
    assert is_stable_at(monkeypatch, modified, changed, now) is expected


@pytest.mark.parametrize(
    ("type_name", "age", "expected"),
    [
        ("nfs4", 300, False),
        ("cifs", 3, False),
        ("cifs", 3600, True),
        ("exfat", 3600, False),
        ("fuse.sshfs", 3600, False),
    ],
)
def test_stability_depends_on_file_system_type(monkeypatch, mount_file_system, type_name, age, expected):
    mount_file_system(type_name)
    assert is_stable_at(monkeypatch, 100.25, 100.25, 100.25 + age) is expected


def test_change_is_seen_while_network_attributes_are_cached(cli, monkeypatch, mount_file_system):
    mount_file_system("nfs4")
    monkeypatch.setattr(hashing, "_MAX_CLOCK_SKEW_NANOSECONDS", -1)
    monkeypatch.setattr(hashing, "MAX_UNCACHED_FILE_BYTES", 0)
    write_file("a.csv", "n\n1\n")
    cached_status, read_status = os.stat("a.csv"), Path.stat
    monkeypatch.setattr(
        Path, "stat", lambda path, **options: cached_status if path.name == "a.csv" else read_status(path, **options)
    )
    for text in ("n\n1\n", "n\n1\n", "n\n22\n"):
        if read_file("a.csv") != text:
            write_file("a.csv", text)
        cli.run_recipe("Load a.csv\nSave as out.csv")
        assert read_file("out.csv") == text


@pytest.mark.parametrize("is_edited_during_commit", [False, True])
def test_saved_file_that_is_edited_at_once_is_backed_up(cli, monkeypatch, is_edited_during_commit):
    monkeypatch.setattr(hashing, "_FRACTIONAL_RESOLUTION_NANOSECONDS", -1)
    monkeypatch.setattr(hashing, "MAX_UNCACHED_FILE_BYTES", 0)
    rename = Path.replace

    def edit_output():
        status = os.stat("out.csv")
        write_file("out.csv", "n\n7\n")
        os.utime("out.csv", ns=(status.st_atime_ns, status.st_mtime_ns + 1000))

    def rename_and_edit(source, target):
        rename(source, target)
        if Path(target).name == "out.csv":
            edit_output()

    write_file("a.csv", "n\n1\n")
    with monkeypatch.context() as patch:
        if is_edited_during_commit:
            patch.setattr(Path, "replace", rename_and_edit)
        cli.run_recipe("Load a.csv\nSave as out.csv")
    if not is_edited_during_commit:
        edit_output()
    cli.run_recipe("Load a.csv\nSave as out.csv")
    assert read_file("out.csv") == "n\n1\n"
    assert [path.read_text() for path in Path(".ladle/kept").glob("*/out.csv")] == ["n\n7\n"]
