"""Commands that inspect a model on rows."""

from forestql_cli.options import Command

COMMANDS: list[Command] = []
