"""The options that say how to read an ambiguous data file."""

import functools
import inspect
from typing import Annotated, Any

import typer

from forestql import File
from forestql_cli.options import Command, add_options, given

OPTIONS = {
    "encoding": "The data file's text encoding, such as cp1250, if it is not UTF-8 or UTF-16.",
    "decimal": "The data file's decimal mark (. or ,), if its numbers are ambiguous.",
    "columns": "A comma-separated list of all the data file's columns, if it has no header.",
    "sheet": "The workbook's sheet to read, if several have the columns.",
    "labels": "loose or exact: whether to ignore case, spacing and punctuation when matching labels.",
}


def with_file_options(command: Command) -> Command:
    """Add OPTIONS to a command that takes DATA or --rows. The command receives them as part of a `File`."""
    parameters = inspect.signature(command).parameters
    data = "data" if "data" in parameters else "rows"
    if data not in parameters:
        return command

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        options = given(**{name: arguments.pop(name) for name in OPTIONS})
        if "columns" in options:
            options["columns"] = [name.strip() for name in options["columns"].split(",")]
        if options and arguments[data] is not None:
            arguments[data] = File(arguments[data], **options)
        command(**arguments)

    annotations = {name: Annotated[str | None, typer.Option(help=text)] for name, text in OPTIONS.items()}
    add_options(wrapped, annotations, default=None)
    return wrapped
