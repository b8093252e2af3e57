"""The parse table has no conflicts, and is built at most once per installation and grammar."""

import logging
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import lark
from hatchling.builders.wheel import WheelBuilder

from ladle_grammar.parser.parse_table import build_lark_parser
from support.files import REPOSITORY_ROOT

PROBE_SCRIPT = """
import sys
from ladle_grammar import parser
print(parser.__file__, parser.parse_sentence("Use Sales").dataset.name, "lark" in sys.modules, sep="|")
"""


def is_table_built_on_start(site_directory, cache_directory):
    environment = os.environ | {"PYTHONPATH": str(site_directory), "XDG_CACHE_HOME": str(cache_directory)}
    process = subprocess.run(
        [sys.executable, "-B", "-c", PROBE_SCRIPT], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    module_path, dataset_name, imported_lark = process.stdout.strip().split("|")
    assert Path(module_path).is_relative_to(site_directory) and dataset_name == "Sales"
    return imported_lark == "True"


def test_grammar_has_no_conflicts(caplog):
    with caplog.at_level(logging.DEBUG, lark.logger.name):
        build_lark_parser()
    assert [message for message in caplog.messages if not message.startswith("Unused terminals")] == []


def test_wheel_contains_table_and_writes_no_cache(working_directory):
    site, cache = working_directory / "site", working_directory / "cache"
    (wheel,) = WheelBuilder(str(REPOSITORY_ROOT)).build(
        directory=str(working_directory / "dist"), versions=["standard"]
    )
    zipfile.ZipFile(wheel).extractall(site)
    assert not is_table_built_on_start(site, cache)
    assert not cache.exists() and len(list(working_directory.rglob("tables-*"))) == 1
    assert (site / "ladle_grammar" / "help" / "functions.toml").exists()


def test_read_only_checkout_uses_user_cache_and_rebuilds_corrupt_table(package_copy, working_directory):
    site, cache = package_copy.parent, working_directory / "cache"
    (package_copy / "__pycache__").touch()  # Unlike file permissions, this also blocks the root user.
    assert [is_table_built_on_start(site, cache) for _ in range(2)] == [True, False]
    (table_path,) = (cache / "ladle").iterdir()
    table_path.write_bytes(table_path.read_bytes()[:1000])
    assert is_table_built_on_start(site, cache)


def test_new_rule_file_rebuilds_table(package_copy, working_directory):
    site, cache = package_copy.parent, working_directory / "cache"
    assert [is_table_built_on_start(site, cache) for _ in range(2)] == [True, False]
    (package_copy / "rules" / "extra.lark").write_text('%extend _use: "activate"\n')
    assert is_table_built_on_start(site, cache)
