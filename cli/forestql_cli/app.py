"""The commands, in the order that --help lists them."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from forestql import ForestQLError, __version__, printable, user_errors
from forestql_cli.commands import demo, inspection, models, publish, report, scoring, structure
from forestql_cli.file_options import with_file_options
from forestql_cli.output import with_output_checks

app = typer.Typer(
    help="Turn a fitted forest into DuckDB tables and explain it in SQL. Start with: forestql demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for topic in (demo, models, structure, scoring, inspection, report, publish):
    for command in topic.COMMANDS:
        app.command()(with_file_options(with_output_checks(command)))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"forestql {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # With its default settings, the garbage collector spends a fifth of a short command scanning imported modules.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with user_errors():
            app()
    except ForestQLError as error:
        for line in f"Error: {error}".split("\n"):
            print(printable(line), file=sys.stderr)
        sys.exit(1)
