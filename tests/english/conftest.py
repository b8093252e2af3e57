import pytest

from support.english import open_dispatcher, write_tables


@pytest.fixture(scope="module")
def dispatcher(tmp_path_factory):
    """A session with the sample tables loaded, shared by a module's tests. `simulate_lines` leaves it unchanged."""
    with open_dispatcher(tmp_path_factory.mktemp("english")) as dispatcher:
        yield dispatcher


@pytest.fixture
def table_files(working_directory):
    write_tables(working_directory)
