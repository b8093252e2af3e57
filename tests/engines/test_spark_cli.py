"""`ladle --engine spark` as a process: its dependencies, output, listening sockets and shutdown."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from support.files import list_temporary_files, read_file, write_file, write_numbers
from support.terminal import Terminal

STEPS = ("Load a.csv", "Sort by n descending", "Save as out.csv")
WEB_UI_PORTS = range(4040, 4057)
# Spark starts this in place of an executor's Python, so the JVM dies during a task.
KILL_JVM_SCRIPT = f"""#!{sys.executable}
import psutil

parent = psutil.Process().parent()
if parent.name() == "java":
    parent.kill()
"""


@pytest.fixture(autouse=True)
def input_file():
    write_numbers("a.csv", 1, 2)


@pytest.fixture
def running_job():
    """A Ladle process that is running a very long recipe on Spark, and its descendant processes."""
    write_file("long.recipe", "Load a.csv\n" + "Create the column n as n + 1 - 1\n" * 2000)
    arguments = [sys.executable, "-m", "ladle", "run", "long.recipe", "--engine", "spark"]
    with psutil.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as driver:
        try:
            assert "2 rows" in driver.stderr.readline()
            assert "version 2" in driver.stderr.readline()
            yield driver, driver.children(recursive=True)
        finally:
            if driver.poll() is None:
                driver.kill()


def wait_for_exit(processes, timeout):
    """Return those of `processes` that are still running after at most `timeout` seconds."""

    def list_running():
        return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]

    deadline = time.monotonic() + timeout
    while list_running() and time.monotonic() < deadline:
        time.sleep(0.1)
    return list_running()


def find_jvm(processes):
    (jvm,) = [process for process in processes if process.name() == "java"]
    return jvm


def test_missing_pyspark_suggests_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert "[spark]" in cli("do", *STEPS, "--engine", "spark", status=1).err


def test_polars_engine_does_not_import_spark(command):
    import_log = command("do", *STEPS, "--engine", "polars", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "ladle.engines.polars" in import_log
    assert "spark" not in import_log


@pytest.mark.spark
@pytest.mark.parametrize("variable", ["PATH", "JAVA_HOME"])
def test_missing_java_suggests_installing_it(cli, monkeypatch, working_directory, variable):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv(variable, str(working_directory))
    assert "Install Java 17" in cli("do", *STEPS, "--engine", "spark", status=1).err


@pytest.mark.spark
def test_unreachable_master_is_reported(command):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        stderr = command("do", *STEPS, "--engine", "spark", "--spark-master", master, status=1).stderr
    assert f"No Spark master answers at {master}" in stderr


@pytest.mark.spark
@pytest.mark.parametrize(
    ("master", "python", "message"),
    [("nonsense", "", "Spark did not start: Master must"), ("local", "/no/python", "executors cannot run Ladle")],
)
def test_misconfiguration_gives_a_short_message(command, master, python, message):
    arguments = ("--engine", "spark", "--spark-master", master)
    stderr = command("do", *STEPS, *arguments, status=1, env={"PYSPARK_PYTHON": python}).stderr
    assert message in stderr
    assert len(stderr.splitlines()) < 6


@pytest.mark.spark
def test_spark_adds_no_output_and_leaves_no_files(command, working_directory):
    write_file("random.py", "raise SystemExit('a module in the working directory was imported')")
    environment = {"PYTHONSAFEPATH": "1"}  # Like the installed entry point, and unlike `python -m`.
    on_polars = command("do", *STEPS, "--engine", "polars", "--workspace", "default", env=environment)
    Path("out.csv").unlink()
    existing_paths = set(working_directory.iterdir())
    on_spark = command("do", *STEPS, env=environment | {"LADLE_ENGINE": "spark"})
    assert (on_spark.stdout, on_spark.stderr) == (on_polars.stdout, on_polars.stderr)
    assert read_file("out.csv") == "n\n2\n1\n"
    assert {path.name for path in set(working_directory.iterdir()) - existing_paths} == {".ladle", "out.csv"}
    assert list_temporary_files() == []


@pytest.mark.spark
def test_listens_only_on_loopback_and_ctrl_c_ends_all_processes(running_job):
    driver, descendants = running_job
    addresses = [
        connection.laddr
        for process in (driver, *descendants)
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    ]
    assert addresses
    assert all(ip_address(address.ip.removeprefix("::ffff:")).is_loopback for address in addresses)
    assert not any(address.port in WEB_UI_PORTS for address in addresses)
    jvm = find_jvm(descendants)
    os.killpg(driver.pid, signal.SIGINT)  # A terminal signals the whole process group.
    stderr = driver.communicate(timeout=60)[1]
    assert driver.returncode == 130
    assert "Traceback" not in stderr
    assert not jvm.is_running()
    assert wait_for_exit(descendants, timeout=10) == []


@pytest.mark.spark
def test_jvm_exits_when_ladle_is_killed(running_job):
    driver, descendants = running_job
    driver.kill()
    assert wait_for_exit(descendants, timeout=30) == []


@pytest.mark.spark
def test_jvm_killed_between_steps_is_restarted():
    with closing(Terminal("--engine", "spark", term="dumb")) as terminal:
        terminal.enter_sentence("Load a.csv")
        assert "a, version 2" in terminal.enter_sentence("Sort by n descending")
        jvm = find_jvm(psutil.Process(terminal.process.pid).children(recursive=True))
        jvm.kill()
        assert wait_for_exit([jvm], timeout=30) == []
        assert "a, version 3" in terminal.enter_sentence("Create the column n as n * 10")
        terminal.enter_sentence("Save as out.csv")
        assert terminal.exit() == 0
    assert read_file("out.csv") == "n\n20\n10\n"
    assert b"Traceback" not in terminal.raw_output


@pytest.mark.spark
def test_jvm_killed_during_a_task_fails_the_step(command):
    script = write_file("kill_jvm", KILL_JVM_SCRIPT).absolute()
    script.chmod(0o700)
    stderr = command("do", *STEPS, "--engine", "spark", status=1, env={"PYSPARK_PYTHON": str(script)}).stderr
    assert "Java process ended unexpectedly" in stderr
    assert not Path("out.csv").exists()
