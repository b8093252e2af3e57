"""Engines execute plans. They do not depend on the grammar."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ladle.engines.base import Engine

# These set how many bytes of a file Polars reads at a time. With their defaults, a scan buffers hundreds of
# megabytes ahead of a slow reader. The second also applies to a scan of lines.
CHUNK_SIZE_VARIABLES = ("POLARS_CSV_CHUNK_SIZE", "POLARS_NDJSON_CHUNK_SIZE")
BOUNDED_CHUNK_BYTES = 1_000_000  # Under a memory limit.
ENGINES = ("polars", "spark")


def start_engine(name: str, temp_directory: Path, memory_limit_bytes: int, spark_master: str | None = None) -> Engine:
    """Import and create the engine `name`, which is one of `ENGINES`."""
    if name == "spark":
        from ladle.engines.spark.engine import SparkEngine

        return SparkEngine(temp_directory, memory_limit_bytes, spark_master)
    from ladle.engines.polars.engine import PolarsEngine

    return PolarsEngine(temp_directory, memory_limit_bytes)
