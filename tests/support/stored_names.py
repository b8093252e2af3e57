"""Lists the field names that the catalog, logs and backups store."""

from msgspec import inspect

from ladle.io.database.table_backup import TableBackupInfo
from ladle.storage import records, yaml_log

ROOT_TYPES = {
    "step": records.StepRecord,
    "result": records.Result,
    "undo links": records.UndoLinks,
    "save": records.SaveRecord,
    "preview": records.Preview,
    "log": yaml_log.Log,
    "table backup": TableBackupInfo,
}


def collect_stored_names():
    """Return the path of each stored field from its root record, such as `step.made.key`."""
    return {path for name, root in ROOT_TYPES.items() for path in iter_field_paths(inspect.type_info(root), name)}


def iter_field_paths(type_info, path):
    for field in getattr(type_info, "fields", ()):
        field_path = f"{path}.{field.encode_name}"
        yield field_path
        yield from iter_field_paths(field.type, field_path)
    children = [*getattr(type_info, "types", ()), *getattr(type_info, "item_types", ())]
    children += [getattr(type_info, name) for name in ("type", "item_type", "value_type") if hasattr(type_info, name)]
    for child in children:
        yield from iter_field_paths(child, path)
