"""Queries on the files that recorded steps saved."""

from ladle.storage.workspace import Workspace


def list_saved_paths(workspace: Workspace, template: str, stored_directory: str) -> list[str]:
    """Return the stored path of each file that a step in `stored_directory` saved to the path `template`."""
    statement = (
        "SELECT DISTINCT json_extract(file.value, '$.path') FROM steps, json_each(record, '$.record.saved') AS file"
        " WHERE dataset IS NULL AND json_extract(record, '$.record.sources[0]') = ?"
        " AND json_extract(record, '$.record.folder') = ?"
    )
    return [path for (path,) in workspace.query(statement, str(template), stored_directory)]
