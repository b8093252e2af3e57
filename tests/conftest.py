import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from support.cli import LadleCli

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of the imported modules, so its examples would depend on which tests ran earlier.
providers.is_local_module_file = lambda _: False

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run each test in an empty directory, with its own workspace."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LADLE_WORKSPACE", raising=False)
    return tmp_path


@pytest.fixture
def cli(monkeypatch):
    """Run the `ladle` command in this process."""
    monkeypatch.setenv("LADLE_DEBUG", "1")
    return LadleCli()


@pytest.fixture
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data files are not here")
    return PUBLIC_DATA


@pytest.fixture
def command():
    """Run `ladle` as a subprocess, and assert its exit status."""

    def run_process(*arguments, status=0, stdin="", **options):
        completed = subprocess.run(
            [sys.executable, "-m", "ladle", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            env=os.environ | {"LADLE_DEBUG": "1", "COLUMNS": "200", "NO_COLOR": "1"} | options.pop("env", {}),
            **options,
        )
        assert "Traceback" not in completed.stderr, completed.stderr
        assert completed.returncode == status, completed.stderr
        return completed

    return run_process
