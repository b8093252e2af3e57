"""Spark Connect is refused before any JVM starts."""

import pytest

from support.files import write_file


def test_spark_remote_is_refused(cli, monkeypatch):
    pytest.importorskip("pyspark")
    monkeypatch.setenv("SPARK_REMOTE", "local")
    write_file("a.csv", "n\n1\n")
    assert "SPARK_REMOTE is set" in cli("do", "--engine", "spark", "Load a.csv", "Sort by n", status=1).err
