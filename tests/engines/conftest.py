"""The `engine` fixture runs a test on each engine configuration."""

import os
from contextlib import closing

import pytest

from ladle.engines import start_engine

MEMORY_LIMIT_BYTES = 3_000_000_000
# With these limits, a few dozen rows are enough to trigger shuffles on Spark and spilling on Polars.
TINY_PARTITION_BYTES = 700
TINY_MEMORY_LIMIT_BYTES = 8_000


@pytest.fixture(scope="session")
def spark_engine(tmp_path_factory):
    """An engine that keeps one `SparkContext` running, which every other Spark engine in this process reuses."""
    from ladle.engines.spark.engine import SparkEngine

    os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1")  # The jobs are too short for the C2 JIT.
    temp_directory = tmp_path_factory.mktemp("spark")
    with closing(SparkEngine(temp_directory, MEMORY_LIMIT_BYTES, "local[2]", TINY_PARTITION_BYTES)) as engine:
        yield engine


@pytest.fixture(params=["polars", "spilling", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request, tmp_path_factory):
    if request.param == "spark":
        yield request.getfixturevalue("spark_engine")
    else:
        memory_limit_bytes = TINY_MEMORY_LIMIT_BYTES if request.param == "spilling" else MEMORY_LIMIT_BYTES
        with closing(start_engine("polars", tmp_path_factory.mktemp("polars"), memory_limit_bytes)) as engine:
            yield engine
