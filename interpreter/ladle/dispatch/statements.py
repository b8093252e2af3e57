"""Parses a recipe into statements, with each `Apply the recipe` replaced by the statements that it stands for."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ladle.dispatch.deferred import parse_or_defer
from ladle.errors import ErrorCode, LadleError
from ladle.limits import MAX_RECIPE_DEPTH, MAX_STEPS
from ladle.runtime.paths import expand_path
from ladle.runtime.recipes import Recipe
from ladle.runtime.step_request import SourceStatement
from ladle.storage.hashing import FileHashCache
from ladle.user_paths import make_relative_path
from ladle_grammar import ast
from ladle_grammar.parser import Sentence, split_statements

if TYPE_CHECKING:
    from ladle.runtime.file_watcher import FileWatcher


class ParsedStatement(NamedTuple):
    sentence: Sentence
    statement: SourceStatement
    directory: Path  # The base of its relative paths.


def split_recipe(recipe: Recipe) -> list[SourceStatement]:
    statements = list(islice(split_statements(recipe.text), MAX_STEPS + 1))
    if len(statements) > MAX_STEPS:
        raise LadleError(f"{recipe.name} is too long: the limit is {MAX_STEPS:,} steps.", code=ErrorCode.LIMIT_EXCEEDED)
    return [SourceStatement(text, recipe.name, line) for text, line in statements]


class RecipeParser:
    """Parses one recipe, and the recipes that it applies.

    Attributes:
        applied_files: The hash of each applied recipe, by path.
        errors: If `collect_errors` is set, the error of each invalid statement, whose sentence is then a `Help`.
    """

    def __init__(self, hashes: FileHashCache, collect_errors: bool = False, watcher: FileWatcher | None = None) -> None:
        self.applied_files: dict[str, str] = {}
        self.errors: dict[SourceStatement, LadleError] = {}
        self._hashes = hashes
        self._watcher = watcher
        self._collect_errors = collect_errors
        self._open_recipes: list[Recipe] = []  # The chain of recipes being parsed, outermost first.
        self._statement_count = 0

    def parse_recipe(self, recipe: Recipe) -> list[ParsedStatement]:
        self._open_recipes.append(recipe)
        try:
            return [parsed for statement in split_recipe(recipe) for parsed in self._parse(statement, recipe.directory)]
        finally:
            self._open_recipes.pop()

    def expand_recipe(
        self, command: ast.ApplyRecipe, source: SourceStatement, directory: Path
    ) -> list[ParsedStatement]:
        """Return the statements that `command`, the AST of `source`, stands for."""
        with source.locate_errors():
            statements = self.parse_recipe(self._read_recipe(command.path, directory))
            quit_indexes = (index for index, parsed in enumerate(statements) if isinstance(parsed.sentence, ast.Quit))
            del statements[next(quit_indexes, len(statements)) :]
            keeps_dataset = all(_is_dataset_preserving(parsed.sentence) for parsed in statements)
            if command.dataset is None:
                if keeps_dataset:
                    return statements
                cause = f"{command.path} may give its result another name, so this step needs the dataset's."
                raise LadleError(cause, "Add it, as in: … to Sales", code=ErrorCode.INVALID_ARGUMENT)
        name = command.dataset.name
        if not keeps_dataset or command.dataset != ast.DatasetRef(name):
            statements.append(ParsedStatement(ast.NameResult(name), source, directory))
        return [ParsedStatement(ast.Use(command.dataset), source, directory), *statements]

    def _parse(self, statement: SourceStatement, directory: Path) -> list[ParsedStatement]:
        self._statement_count += 1
        if self._statement_count > MAX_STEPS:
            cause = f"With the recipes that it applies, this recipe exceeds the limit of {MAX_STEPS:,} steps."
            raise LadleError(cause, code=ErrorCode.LIMIT_EXCEEDED)
        try:
            sentence = parse_or_defer(statement)
            if isinstance(sentence, ast.ApplyRecipe):
                return self.expand_recipe(sentence, statement, directory)
        except LadleError as error:
            if not self._collect_errors or self._statement_count > MAX_STEPS:
                raise
            self.errors[statement] = error
            sentence = ast.Help()  # Never executed: it keeps the statement's position.
        return [ParsedStatement(sentence, statement, directory)]

    def _read_recipe(self, typed_path: str, directory: Path) -> Recipe:
        path = expand_path(typed_path, directory)
        name = make_relative_path(path, Path.cwd())
        if self._watcher:
            self._watcher.add_recipe(path)
        if not path.is_file():
            raise LadleError(f"There is no recipe {name}.", at=typed_path, code=ErrorCode.FILE_NOT_FOUND)
        for index, recipe in enumerate(self._open_recipes):
            if recipe.path and recipe.path.samefile(path):
                cycle = " → ".join([*(member.name for member in self._open_recipes[index:]), name])
                raise LadleError(f"A recipe cannot apply itself: {cycle}.", at=typed_path, code=ErrorCode.INVALID_STATE)
        if len(self._open_recipes) > MAX_RECIPE_DEPTH:
            cause = f"Recipes apply each other too deeply: the limit is {MAX_RECIPE_DEPTH} levels."
            raise LadleError(cause, at=typed_path, code=ErrorCode.LIMIT_EXCEEDED)
        # Hashed first, so that an edit during the read makes the next run differ from this one.
        self.applied_files.setdefault(str(path), self._hashes.get_hash(path))
        return Recipe.from_file(path)._replace(name=name)


def _is_dataset_preserving(sentence: Sentence) -> bool:
    """Return whether the dataset that is current before `sentence` is certain to be current after it."""
    if sentence.effect in (ast.Effect.INSPECTS, ast.Effect.SAVES, ast.Effect.SETS_VARIABLE):
        return True
    return isinstance(sentence, ast.CurrentDatasetStep) and not sentence.get_result_name("")
