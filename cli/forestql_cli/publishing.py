"""Delivering a store."""

from forestql_cli.options import Command

COMMANDS: list[Command] = []
