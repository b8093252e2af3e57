"""The options that are fixed for the duration of one transaction."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ladle.runtime.step_request import StepRequest


class RunOptions(Struct, frozen=True, kw_only=True):
    """How a transaction executes its steps.

    Attributes:
        planned_steps: The steps that the caller intends to execute. A glob never loads a file that one of them
            saves, and the engine prefetches the columns that they name.
        origin: The stored path of the recipe being run, or the hash of its text if it has no file.
        has_only_steps: Whether the recipe consists of `planned_steps` alone, with no command such as `Show`.
        applied_files: The hash of each recipe that the recipe applies, by path.
        dry_run: Execute the steps, but commit nothing and publish no output.
        report_at_commit: Write the steps' status lines after a successful commit.
        recompute: Compute every result and write every output, even if an identical one exists.
        is_exact_replay: Whether this is a replay with the logged data and the logged destinations.
        output_directory: The directory that must contain every saved file (`--out`).
    """

    planned_steps: Sequence[StepRequest] = ()
    origin: str | None = None
    has_only_steps: bool = False
    applied_files: dict[str, str] = {}
    dry_run: bool = False
    report_at_commit: bool = False
    recompute: bool = False
    is_exact_replay: bool = False
    output_directory: Path | None = None
