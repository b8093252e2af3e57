"""Polars keeps its first spill directory for the life of a process, which may outlast the first workspace."""

import os
import subprocess
import sys
from contextlib import nullcontext

import polars as pl

from ladle.engines.polars.spill import memory_budget
from ladle.storage.workspace import Workspace

SCRIPT = """
import os, shutil, ladle
for workspace in ("first", "second"):
    ladle.run("Load a.parquet\\nSort by Key\\nSave as out.parquet", memory="100MB", workspace=workspace)
    shutil.rmtree(workspace)
assert not os.path.exists("first")
"""


def test_second_run_in_one_process_spills_without_a_panic():
    key = pl.int_range(1_500_000) * 7919 % 1_500_000
    pl.select(Key=key, Text=key.cast(pl.String) + " padding" * 8).write_parquet("a.parquet")
    completed = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120)
    assert completed.returncode == 0, completed.stderr
    assert "panicked" not in completed.stderr
    assert pl.read_parquet("out.parquet")["Key"].is_sorted()


def test_opening_the_first_workspace_keeps_the_spill_directory_of_a_second(monkeypatch, tmp_path):
    first = Workspace(tmp_path / "first")
    directory = first.temp_directory
    first.close()
    monkeypatch.setattr(memory_budget, "_FIRST_SPILL_DIRECTORIES", {os.getpid(): directory})
    monkeypatch.setattr(memory_budget, "_set_polars_memory_budget", lambda *_: nullcontext())
    with memory_budget.use_memory_budget(tmp_path / "second", 10**8):
        Workspace(tmp_path / "first").close()
        assert directory.exists()
    memory_budget.remove_recreated_spill_directory()
    assert not directory.exists()
