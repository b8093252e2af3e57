"""A Hatch hook that adds the parse tables to the wheel, so that an installed Ladle never builds or caches them."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ParseTableHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._build_directory = TemporaryDirectory()
        if version == "editable":
            return
        sys.path.insert(0, str(Path(__file__).parent))
        import msgspec

        from ladle_grammar.english.grammar import get_grammar, get_grammar_file_name
        from ladle_grammar.parser.parse_table import encode_parse_table, get_table_file_name

        tables = {
            get_table_file_name(): encode_parse_table(),
            get_grammar_file_name(): msgspec.json.encode(get_grammar()),
        }
        for file_name, content in tables.items():
            table_path = Path(self._build_directory.name) / file_name
            table_path.write_bytes(content)
            build_data["force_include"][str(table_path)] = f"ladle_grammar/{file_name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._build_directory.cleanup()
