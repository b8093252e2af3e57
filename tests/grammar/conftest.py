import shutil

import pytest

from support.files import REPOSITORY_ROOT


@pytest.fixture
def package_copy(working_directory):
    """A copy of the `ladle_grammar` package, without caches, that a test may modify. Its parent goes on PYTHONPATH."""
    package = working_directory / "site" / "ladle_grammar"
    source = REPOSITORY_ROOT / "grammar" / "ladle_grammar"
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    return package
