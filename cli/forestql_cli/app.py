"""The commands, in the order that --help lists them."""

import atexit
import gc
import sys

import typer

from forestql import ForestQLError
from forestql.store.session import plain_errors
from forestql_cli import demo, inspection, models, pictures, publishing, scoring, structure
from forestql_cli.file_options import with_file_options
from forestql_cli.terminal import printable

app = typer.Typer(
    help="Turn a fitted forest into DuckDB tables and explain it in SQL. Start with: forestql demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for topic in (demo, models, structure, scoring, inspection, pictures, publishing):
    for command in topic.COMMANDS:
        app.command()(with_file_options(command))


def main() -> None:
    # Left alone, Python spends a fifth of a short command looking for garbage among its imports.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with plain_errors():
            app()
    except (ForestQLError, OSError) as error:
        print(*map(printable, f"Error: {error}".split("\n")), sep="\n", file=sys.stderr)
        sys.exit(1)
