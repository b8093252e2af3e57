"""Keeps a glob from loading the files that its own run or recipe saves."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ladle.compiler.literals import PLACEHOLDER
from ladle.runtime.paths import expand_path
from ladle.runtime.step_context import StepContext


class OutputFilter:
    """Matches the files that the run has saved or will save, and those that its recipe is recorded to have saved."""

    def __init__(self, context: StepContext) -> None:
        self._context = context
        self._workspace = context.session.workspace
        self.excluded_paths: list[Path] = []

    def should_exclude(self, path: Path) -> bool:
        """Return whether the resolved `path` is an output, and if so append it to `excluded_paths`."""
        is_output = path in self._exact_paths or self._is_recorded_output(path)
        if is_output:
            self.excluded_paths.append(path)
        return is_output

    def _is_recorded_output(self, path: Path) -> bool:
        """Return whether the recipe saved `path`, and the file is unchanged since or may be saved again by this run."""
        origin = self._context.request.origin
        if origin is None and not self._target_patterns:
            return False
        saved_hashes = self._hashes_saved_by_recipe.get(self._workspace.to_stored_path(path))
        if saved_hashes is None:
            return False
        if any(pattern.fullmatch(str(path)) for pattern in self._target_patterns):
            return True
        return origin is not None and path.is_file() and self._context.session.hashes.get_hash(path) in saved_hashes

    @cached_property
    def _targets(self) -> list[Path]:
        """The path of each planned save. A placeholder that remains in one names a column, or a variable set later."""
        return [
            expand_path(self._context.interpolate_path(template), request.directory).resolve()
            for request in self._context.options.planned_steps
            if (template := request.step.output_path)
        ]

    @cached_property
    def _exact_paths(self) -> set[Path]:
        already_saved = map(self._workspace.from_stored_path, self._context.state.saved_hashes)
        previously_excluded = (path.resolve() for path in self._context.request.excluded_paths)
        return {*already_saved, *previously_excluded, *self._targets}

    @cached_property
    def _target_patterns(self) -> list[re.Pattern[str]]:
        return _compile_templates(self._targets)

    @cached_property
    def _hashes_saved_by_recipe(self) -> dict[str, set[str]]:
        return self._context.session.catalog.find_saved_hashes(self._context.request.origin)


def _compile_templates(templates: Iterable[Path]) -> list[re.Pattern[str]]:
    """Return a regex for each of `templates` that has a placeholder, in which a placeholder matches any text."""
    patterns = []
    for template in templates:
        literals = PLACEHOLDER.split(str(template))[::2]
        if len(literals) > 1:
            patterns.append(re.compile(".*".join(map(re.escape, literals))))
    return patterns
