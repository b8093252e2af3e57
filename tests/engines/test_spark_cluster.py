"""The four combining steps on a standalone master and two workers, with more data than the driver's heap."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

from support.files import write_file

pytestmark = pytest.mark.spark

ROW_COUNT = 350_000  # Per input file. A row is about 1 kB.
DRIVER_HEAP_BYTES = 2**29  # The JVM's share of --memory 1GB.
RECIPE = """
Load a.csv as A
Load b.csv as B
Concatenate A and B remove all duplicates
Save as concatenated.parquet
Union A and B
Save as united.csv
Keep the first 7 rows and call it Few
Append the columns of Few to A_Union repeating all rows
Save as appended.parquet
Merge A and B horizontally with an offset of 1000, keeping all rows
Save as merged.parquet
"""


@pytest.fixture
def cluster(working_directory):
    """The master's URL, and an environment that binds every Spark process to the loopback address."""
    import pyspark

    settings = {"spark.executor.memory": "1g", "spark.master.rest.enabled": "false", "spark.master.ui.port": "0"}
    write_file("spark-defaults.conf", "".join(f"{name} {value}\n" for name, value in settings.items()))
    spark_home = Path(pyspark.__file__).parent
    environment = os.environ | {
        "SPARK_HOME": str(spark_home),
        "SPARK_CONF_DIR": str(working_directory),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"spark://127.0.0.1:{port}"

    with ExitStack() as exit_stack:

        def start_daemon(name, class_name, ready_message, *arguments):
            log = working_directory / f"{name}.log"
            command_line = [
                spark_home / "bin/spark-class",
                f"org.apache.spark.deploy.{class_name}",
                "--host",
                "127.0.0.1",
                *arguments,
            ]
            output = exit_stack.enter_context(log.open("w"))
            process = exit_stack.enter_context(
                subprocess.Popen(command_line, env=environment, stdout=output, stderr=output)
            )
            exit_stack.callback(process.terminate)
            deadline = time.monotonic() + 120
            while ready_message not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)

        start_daemon("master", "master.Master", "New state: ALIVE", "--port", str(port))
        for name in ("worker1", "worker2"):
            options = ("--cores", "1", "--memory", "1g", "--webui-port", "0", "--work-dir", working_directory / name)
            start_daemon(name, "worker.Worker", "Successfully registered", *options, address)
        yield address, environment


def generate_rows(first_id):
    ids = pl.int_range(first_id, first_id + ROW_COUNT)
    return pl.select(id=ids, text=pl.format("row {}, " + "x" * 1000, ids))


def hash_strings(frame):
    """Replace each string with its hash, to keep the compared frames small."""
    return frame.lazy().with_columns(pl.col(pl.String).hash()).collect()


def measure_peak_memory(process):
    """Wait for `process` to exit, and return the peak of its private resident memory in bytes."""
    peak_bytes = 0
    while process.poll() is None:
        peak_bytes = max(peak_bytes, process.memory_info().rss - getattr(process.memory_info(), "shared", 0))
        time.sleep(0.05)
    return peak_bytes


def test_combining_steps_on_a_standalone_cluster(cluster, working_directory):
    address, environment = cluster
    generate_rows(0).write_csv("a.csv")
    generate_rows(ROW_COUNT - 5000).write_csv("b.csv")
    input_bytes = os.path.getsize("a.csv") + os.path.getsize("b.csv")
    write_file("main.recipe", RECIPE)
    options = ("--engine", "spark", "--spark-master", address, "--memory", "1GB")
    with Path("stderr.txt").open("w") as stderr:
        driver = psutil.Popen(
            [sys.executable, "-m", "ladle", "run", "main.recipe", *options], env=environment, stderr=stderr
        )
        python_peak_bytes = measure_peak_memory(driver)
    assert driver.returncode == 0, Path("stderr.txt").read_text()
    assert input_bytes > DRIVER_HEAP_BYTES
    assert python_peak_bytes < input_bytes / 3
    for worker in ("worker1", "worker2"):
        assert any("Finished task" in log.read_text() for log in working_directory.glob(f"{worker}/app-*/*/stderr"))

    a, b = hash_strings(generate_rows(0)), hash_strings(generate_rows(ROW_COUNT - 5000))
    union = pl.concat([a, b])
    assert_frame_equal(hash_strings(pl.scan_parquet("concatenated.parquet")), pl.concat([a, b[5000:]]))
    assert_frame_equal(hash_strings(pl.scan_csv("united.csv")), union)
    repeated = union[pl.int_range(2 * ROW_COUNT, eager=True) % 7].rename(lambda name: f"{name}_1")
    assert_frame_equal(hash_strings(pl.scan_parquet("appended.parquet")), union.hstack(repeated))
    null_rows = hash_strings(generate_rows(0).clear(1000))
    merged = pl.concat([a, null_rows]).hstack(pl.concat([null_rows, b]).rename(lambda name: f"{name}_1"))
    assert_frame_equal(hash_strings(pl.scan_parquet("merged.parquet")), merged)
