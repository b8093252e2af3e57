"""The command-line arguments of `ladle`."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn, override

from ladle.errors import ErrorCode, LadleError
from ladle.redaction import redact_address
from ladle.version import __version__


def build_argument_parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="ladle",
        description="Combine and clean tables by writing plain sentences. With no command, starts the prompt.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ladle {__version__}")
    _add_common_options(parser, default=None)
    parser.add_argument("--new", action="store_true", help="start a new run, rather than carry on the latest")
    commands = parser.add_subparsers(prog=parser.prog, dest="command", metavar="COMMAND")

    def add_command(name: str, description: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=description, description=description, allow_abbrev=False)
        _add_common_options(
            subparser, default=argparse.SUPPRESS
        )  # SUPPRESS keeps a value that was given before the subcommand.
        return subparser

    run = add_command("run", "run a recipe: all of it, or nothing")
    run_mode = run.add_mutually_exclusive_group()
    run_mode.add_argument("--json", action="store_true", help="print the outcome as one JSON object")
    run_mode.add_argument("--watch", action="store_true", help="run it again whenever it or an input changes")
    check = add_command("check", "report a recipe's mistakes, without saving or recording anything")
    formatter = add_command("format", "rewrite a recipe in canonical form, without saving or recording anything")
    formatter.add_argument("--check", action="store_true", help="change nothing, and exit 1 if the file would change")
    for subparser in (run, check, formatter):
        subparser.add_argument("file", metavar="FILE")

    do = add_command("do", "run steps as if they were typed at the prompt")
    do.add_argument("steps", nargs="+", metavar="STEP")
    do.add_argument("--new", action="store_true", default=argparse.SUPPRESS, help="start a new run")

    show = add_command("show", "print a dataset")
    show.add_argument("name", nargs="*", metavar="NAME", help="such as Sales, or 'Sales, version 2 from run 7'")
    show.add_argument("--format", choices=("table", "csv"), default="table", help="csv prints every row")

    log = add_command("log", "print the steps of a run")
    log.add_argument("run", nargs="?", type=int, metavar="RUN", help="default: the latest")
    log.add_argument("--yaml", action="store_true", help="print the portable log")

    replay = add_command("replay", "compute a run's or a log's steps again, and check each against the log")
    replay.add_argument("source", nargs="?", metavar="RUN|LOG.yaml", help="default: the latest run")
    replay.add_argument("--fresh", action="store_true", help="read today's files")
    replay.add_argument("--until", type=int, metavar="STEP", help="stop after this step")
    replay.add_argument("--step", action="store_true", help="pause before each step")
    replay.add_argument("--out", metavar="DIR", help="save into this folder instead")

    for subparser in (run, check, formatter, replay):
        subparser.add_argument(
            "--input", action=_AppendAssignment, metavar="NAME=FILE", help="give a dataset another file"
        )
        subparser.add_argument(
            "--set", action=_AppendAssignment, metavar="NAME=VALUE", help="give a variable another value"
        )
        subparser.set_defaults(input=(), set=())

    report = add_command("report", "write a run as one HTML page")
    report.add_argument("run", nargs="?", type=int, metavar="RUN", help="default: the latest")
    report.add_argument("--out", required=True, metavar="FILE.html")

    studio = add_command("studio", "write a recipe in the browser, and watch its data change")
    studio.add_argument("file", nargs="?", metavar="FILE", help="default: this directory's latest recipe, or a new one")
    studio.add_argument("--port", type=int, default=0, help="default: any free port")
    studio.add_argument("--no-browser", action="store_true", help="only print the address")

    add_command("verify", "check every stored file")
    add_command("space", "tell what takes the space in the workspace")
    clean = add_command("clean", "free what can be computed again")
    integer_list: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "type": int}
    clean.add_argument("--forget", metavar="RUN", help="give up a run", **integer_list)
    clean.add_argument("--forget-kept", metavar="NUMBER", help="give up a file that Save replaced", **integer_list)

    restore = add_command("restore", "list the files and tables that Save replaced, or put one back")
    restore.add_argument(
        "which", nargs="?", metavar="NUMBER|FILE", help="a number from the list, a file's path or a table's name"
    )
    restore.add_argument("--out", metavar="FILE", help="write it to this file instead")
    return parser


def _add_common_options(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument("--workspace", metavar="DIR", default=default, help="default: LADLE_WORKSPACE, or .ladle")
    parser.add_argument("--memory", metavar="SIZE", default=default, help="such as 4GB; default: half the machine's")
    parser.add_argument("--engine", metavar="NAME", default=default, help="polars or spark; default: LADLE_ENGINE")
    parser.add_argument("--spark-master", metavar="URL", default=default, help="default: Spark's own setting, or local")


class _DeferredFormatter(argparse.HelpFormatter):
    """The formatter with which argparse validates each argument.

    The default one imports modules for the terminal's size and colours, which take a quarter of an unchanged rerun.
    """

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=80)

    def _set_color(self, *_: object, **__: object) -> None:
        pass

    def __getattr__(self, name: str) -> object:
        """Run the skipped `_set_color` if argparse needs one of the attributes that it sets."""
        super()._set_color(False)  # type: ignore[misc]
        return object.__getattribute__(self, name)


class _ArgumentParser(argparse.ArgumentParser):
    """Defers the cost of formatting help, and removes passwords from usage errors, which quote the arguments.

    The `SystemExit` of a usage error has that error as its cause.
    """

    _arguments: Sequence[str] = ()

    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=_DeferredFormatter, **options)

    @override
    def format_usage(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_usage()

    @override
    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()

    @override
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._arguments = list(args or ())
        return super().parse_known_args(args, namespace)

    @override
    def error(self, message: str) -> NoReturn:
        for argument in self._arguments:
            redacted_argument = redact_address(argument)
            message = message.replace(repr(argument), repr(redacted_argument)).replace(argument, redacted_argument)
        try:
            super().error(message)
        except SystemExit as system_exit:
            raise system_exit from LadleError(message, code=ErrorCode.USAGE)


class _AppendAssignment(argparse.Action):
    """Parses `NAME=VALUE` and appends it to the option's tuple of pairs."""

    def __call__(self, _: object, options: argparse.Namespace, text: Any, option: str | None = None) -> None:
        raw_name, equals, value = text.partition("=")
        name, assignments = raw_name.strip().removeprefix("[").removesuffix("]"), getattr(options, self.dest)
        if not (equals and name.strip() and (value.strip() or self.dest == "set")):
            raise argparse.ArgumentError(self, f"{text} is not of the form {self.metavar}")
        if any(name.casefold() == other.casefold() for other, _ in assignments):
            raise argparse.ArgumentError(self, f"{name} is given twice")
        setattr(options, self.dest, (*assignments, (name, value)))
