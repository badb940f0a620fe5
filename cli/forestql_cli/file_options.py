"""The options that settle an ambiguous file, given once to every command that takes DATA or --rows."""

import functools
import inspect
from typing import Annotated, Any

import typer

from forestql import File
from forestql_cli.options import Command

OPTIONS = {
    "encoding": "The data file's text encoding, such as cp1250, if it is not UTF-8 or UTF-16.",
    "decimal": "The data file's decimal mark, . or , where its numbers do not show it.",
    "columns": "The names of all of the data file's columns, with commas between, if it has no header.",
    "sheet": "The workbook's sheet to read, if several have the columns.",
    "labels": "loose or exact: whether a label is a known one if only case, spacing or punctuation differ.",
}


def with_file_options(command: Command) -> Command:
    signature = inspect.signature(command, eval_str=True)
    data = next((name for name in ("data", "rows") if name in signature.parameters), None)
    if data is None:
        return command

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        given = {name: value for name in OPTIONS if (value := arguments.pop(name)) is not None}
        if "columns" in given:
            given["columns"] = [name.strip() for name in given["columns"].split(",")]
        if given and arguments[data] is not None:
            arguments[data] = File(arguments[data], **given)
        command(**arguments)

    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, typer.Option(help=text)],
        )
        for name, text in OPTIONS.items()
    ]
    wrapped.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    return wrapped
