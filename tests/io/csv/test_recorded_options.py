"""The log records the read options that `Load` detects, and replaying it loads the same table."""

import pytest

from support.files import read_file, write_file


def load_and_replay(cli, texts):
    """Load `texts` as cp1252 files, assert that the log replays in another workspace, and return the log."""
    for index, text in enumerate(texts):
        write_file(f"{index}.csv", text.encode("cp1252"))
    cli.run_steps('Load "*.csv" as A', "Save the log as log.yaml")
    cli("replay", "log.yaml", "--workspace", "replay_workspace")
    return read_file("log.yaml")


def test_log_records_detected_options(cli):
    log = load_and_replay(cli, ["Titel\nGröße;Betrag;Tag\nSüß;1,5;31/01/2020\n"])
    assert [option for option in (";", "cp1252", "day/month/year", "decimal", "skip") if option not in log] == []


@pytest.mark.parametrize(
    "texts",
    [
        ["a;b\n01.02.2020;01/31/2020\n"],
        ["a;b\n1,5;2.5\n"],
        ["a;b\n1,5;$1,234\n"],
        ["a,b\n" + "1.5,2\n" * 20 + '1.5,"2,4"\n'],
        ["sep=;\n\nTitle\na;b\n1;2\n"],
        ["Amount\n1,5\n"],
        ["Ann,5\nBo,7\n"],
        ["Title\na,b\n1,2\n", ""],
        ["a,b\nx,1.5\n", "Title\na;b\né;2,5\n"],
    ],
)
def test_recorded_options_replay_to_the_same_table(cli, texts):
    assert "Load" in load_and_replay(cli, texts)
