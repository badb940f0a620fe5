"""The report."""

from forestql_cli.options import Command

COMMANDS: list[Command] = []
