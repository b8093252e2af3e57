"""A workspace and logs of format 2, written by the release that introduced it. Never regenerate a released sample."""

import shutil
from pathlib import Path

import pytest
import yaml

from support.stored_names import collect_stored_names

SAMPLE = Path(__file__).with_name("formats") / "2"


@pytest.fixture(autouse=True)
def sample(working_directory):
    shutil.copytree(SAMPLE, working_directory, dirs_exist_ok=True)
    Path("workspace").rename(".ladle")


def read_yaml(name):
    return yaml.safe_load(Path(name).read_text("utf-8"))


def test_every_version_reads_back_before_and_after_clean(cli):
    versions = read_yaml("versions.yaml")
    for command in ("verify", "clean"):
        cli(command)
        assert {reference: cli.show_csv(reference).splitlines() for reference in versions} == versions


@pytest.mark.parametrize("source", [("1",), ("log.yaml", "--workspace", "new")], ids=["run", "log"])
def test_it_replays_as_logged(cli, source):
    assert "all as logged" in cli("replay", *source).err


def test_every_stored_field_name_still_exists():
    assert set(read_yaml("field_names.yaml")) - collect_stored_names() == set()
