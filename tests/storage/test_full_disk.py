"""A disk that fills up: a limit on the size of files, and a small file system where one can be mounted."""

import os
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.files import list_stored_files, list_temporary_files, read_data_rows, write_numbers

resource = pytest.importorskip("resource")


def write_random_rows(name, rows):
    generator = random.Random(rows)
    return write_numbers(name, *(f"x{generator.getrandbits(128):x}" for _ in range(rows)))


@pytest.fixture
def small_disk(working_directory, monkeypatch):
    disk = working_directory / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    monkeypatch.chdir(disk)
    yield
    os.chdir(working_directory)
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill_disk(free_bytes=0):
    with suppress(OSError), open("filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    os.truncate("filler", os.path.getsize("filler") - free_bytes)


@pytest.mark.usefixtures("small_disk")
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "xlsx", "json"])
def test_run_fails_atomically_until_there_is_enough_space(cli, suffix):
    write_numbers("a.csv", 2, 1)
    cli.run_recipe(f"Load a.csv as A\nSort by n\nSave as out.{suffix}")
    before, files = Path(f"out.{suffix}").read_bytes(), list_stored_files()
    write_random_rows("a.csv", 800)
    failure_count = 0
    for free_bytes in range(0, 400_000, 16_384):
        fill_disk(free_bytes=free_bytes)
        output = cli("run", "main.recipe", status=None)
        os.remove("filler")
        if "no space left" not in output.err.lower():
            break
        failure_count += 1
        assert Path(f"out.{suffix}").read_bytes() == before
        assert (list_stored_files(), list_temporary_files()) == (files, [])
        assert cli.show_data_rows("A") == ["1", "2"]
    assert failure_count > 3
    assert len(cli.show_data_rows("A")) == 800, output.err
    cli("verify")


@pytest.mark.usefixtures("small_disk")
@pytest.mark.parametrize("options", [(), ("--forget", 1)])
def test_clean_frees_space_on_a_full_disk(cli, options):
    cli.run_steps(f"Load {write_random_rows('a.csv', 3000)} as A", "Sort by n")
    cli.run_steps("--new", f"Load {write_numbers('b.csv', 1)} as B")
    fill_disk()
    cli("clean", *options)
    assert shutil.disk_usage(".").free > 50_000
    cli("verify")
    os.remove("filler")
    assert cli.show_data_rows("B") == ["1"]


@pytest.mark.parametrize("max_bytes", [1_000, 150_000])
def test_a_limit_on_file_sizes(cli, command, max_bytes):
    write_numbers("a.csv", 1)
    cli.run_recipe("Load a.csv as A\nSave as out.csv")
    write_random_rows("a.csv", 20_000)
    limit = (resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
    completed = command("run", "main.recipe", status=1, preexec_fn=lambda: resource.setrlimit(*limit))
    assert "no space left" in completed.stderr
    assert read_data_rows("out.csv") == cli.show_data_rows("A") == ["1"]
    assert list_temporary_files() == []
