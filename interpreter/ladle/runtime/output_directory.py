"""`--out`: redirects every file that the steps save into one directory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.runtime.paths import expand_path, is_absolute, is_server, list_step_paths, map_step_paths
from ladle.runtime.step_request import StepRequest
from ladle.user_paths import normalize_user_path
from ladle_grammar import ast


def redirect_outputs(requests: Iterable[StepRequest], output_directory: Path) -> Iterator[StepRequest]:
    """Redirect each save to `output_directory`, and likewise each load of files that earlier steps saved."""
    saved_targets: dict[str, str] = {}  # Maps each path within `output_directory` to its original absolute path.
    for request in requests:
        step, previous_record = request.step, request.previous_record
        targets = {
            _make_contained_path(path): os.path.normpath(expand_path(path, request.directory))
            for path in list_step_paths(step)
        }
        redirected = replace(request, step=map_step_paths(step, _make_contained_path), directory=output_directory)
        may_load_own_output = previous_record is None or previous_record.loads_own_output
        if step.effect is ast.Effect.SAVES:
            with request.statement.locate_errors():
                _register_targets(step, targets, saved_targets)
            yield redirected
        elif targets and targets.items() <= saved_targets.items() and may_load_own_output:
            yield replace(redirected, reload=True)
        else:
            yield request


def _register_targets(step: ast.Step, targets: Mapping[str, str], saved_targets: dict[str, str]) -> None:
    """Add the `targets` of a save to `saved_targets`. Raise if it cannot be redirected or if two paths collide."""
    if isinstance(step, ast.SaveToDatabase) and (is_server(step.database) or step.database.address.startswith("{")):
        cause = "--out cannot move a save to this database."
        raise LadleError(cause, "Stop before this step, with --until.", code=ErrorCode.UNSUPPORTED)
    for path, original_path in targets.items():
        if saved_targets.setdefault(path, original_path) != original_path:
            cause = f"With --out, two files would both be {path}."
            raise LadleError(cause, "Rename one of them.", code=ErrorCode.OUTPUT_CONFLICT)


def _make_contained_path(path: str) -> str:
    """Shorten a `path` that would escape the directory: from its first placeholder, or else to its file name."""
    parts = Path(os.path.normpath(normalize_user_path(path))).parts
    if is_absolute(path) or parts[:1] == ("..",):
        start_index = next((index for index, part in enumerate(parts) if "{" in part), -1)
        parts = parts[start_index:]
    return "/".join(parts) or path
