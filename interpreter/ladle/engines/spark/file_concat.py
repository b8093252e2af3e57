"""Concatenates the executors' output files into one by copying their bytes. No row is decoded."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark import SparkContext

_BLOCK_BYTES = 2**20


def concat_csv_files(header_path: Path, part_paths: Sequence[Path], output_path: Path) -> None:
    """Write the header once, then the rows of `part_paths`. Each part starts with that header, and is deleted."""
    with output_path.open("wb") as output_file:
        header_bytes = output_file.write(header_path.read_bytes())
        for part_path in part_paths:
            with part_path.open("rb") as part_file:
                part_file.seek(header_bytes)
                shutil.copyfileobj(part_file, output_file, _BLOCK_BYTES)
            part_path.unlink()


def concat_parquet_files(part_paths: Sequence[Path], output_path: Path, context: SparkContext) -> None:
    """Copy the row groups of `part_paths` with the Java Parquet library that Spark bundles."""
    jvm: Any = context._jvm
    parquet = jvm.org.apache.parquet
    # Read through Hadoop, because Parquet's LocalInputFile copies one byte at a time.
    hadoop_paths = (jvm.org.apache.hadoop.fs.Path(jvm.java.io.File(str(path)).toURI()) for path in part_paths)
    hadoop_config = context._jsc.hadoopConfiguration()
    input_files = [parquet.hadoop.util.HadoopInputFile.fromPath(path, hadoop_config) for path in hadoop_paths]
    reader = parquet.hadoop.ParquetFileReader.open(input_files[0])
    metadata = reader.getFileMetaData()
    reader.close()
    output_file = parquet.io.LocalOutputFile(jvm.java.io.File(str(output_path)).toPath())
    writer = parquet.hadoop.ParquetFileWriter(
        output_file, metadata.getSchema(), parquet.hadoop.ParquetFileWriter.Mode.OVERWRITE, 0, 0
    )
    writer.start()
    for input_file in input_files:
        writer.appendFile(input_file)
    writer.end(metadata.getKeyValueMetaData())
