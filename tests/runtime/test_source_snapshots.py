"""Nothing reads a source after its `Load`, and a source that is truncated during it is an ordinary error."""

import os

import polars as pl
import pytest

from ladle.io import loader
from ladle.storage import hashing

ROW_COUNT = 1_100_000  # A smaller Parquet file is read into memory.


def write_units(name, value):
    frame = pl.select(Units=pl.repeat(value, ROW_COUNT, dtype=pl.Int64))
    (frame.write_parquet if name.endswith(".parquet") else frame.write_csv)(name)


@pytest.mark.parametrize("engine", ["polars", pytest.param("spark", marks=pytest.mark.spark)])
@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_source_that_is_overwritten_after_it_was_read_changes_nothing(cli, monkeypatch, name, engine):
    def load_and_overwrite(*arguments, **options):
        result = load_files(*arguments, **options)
        write_units(name, 22)
        return result

    load_files = loader.load_files
    monkeypatch.setattr(loader, "load_files", load_and_overwrite)
    write_units(name, 11)
    cli.run_steps("--engine", engine, f"Load {name} as A", "Compute the sum of Units as Total")
    assert cli.show_data_rows() == [str(11 * ROW_COUNT)]


def test_source_that_is_truncated_while_it_is_hashed_is_refused(cli, monkeypatch):
    class TruncatingDigest:
        def __init__(self):
            self._digest = create_digest()
            self.hexdigest = self._digest.hexdigest

        def update(self, content):
            os.truncate("a.csv", 10)
            self._digest.update(content)

    create_digest = hashing.xxh3_128
    write_units("a.csv", 11)
    monkeypatch.setattr(hashing, "xxh3_128", TruncatingDigest)
    assert "changed while it was being read" in cli.run_failing_steps("Load a.csv")
