"""Writes input files, and inspects output files and workspaces. Relative paths start at the test's directory."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]


def write_file(name, content):
    """Write text or bytes exactly as given, creating parent directories. Return the path."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_file(name):
    """Return the file's text, with its line endings untranslated."""
    return Path(name).read_bytes().decode()


def write_numbers(name, *values):
    """Write a CSV file whose only column, `n`, holds `values`."""
    return write_file(name, "".join(f"{value}\n" for value in ("n", *values)))


def read_data_rows(name):
    """Return the lines after the header of a CSV file whose cells contain no spaces."""
    return read_file(name).split()[1:]


def read_directory(directory="."):
    """Return the bytes of each file under `directory`, by path."""
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def read_user_files():
    """Return the bytes of each file outside the workspace, by POSIX path. A directory maps to None."""
    paths = (path for path in Path().rglob("*") if path.parts[0] != ".ladle")
    return {path.as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


def list_stored_files(workspace=".ladle"):
    return sorted(Path(workspace).glob("tables/*"))


def list_temporary_files(directory="."):
    return [*Path(directory).rglob("*.ladle-tmp"), *Path(directory).glob(".ladle/scratch/*")]
