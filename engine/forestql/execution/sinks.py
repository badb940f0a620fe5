"""Where `into=` sends a result."""

import os

from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.result_files import OutputFile, ResultFile
from forestql.store.result_tables import ResultTable

Into = str | os.PathLike[str] | OutputFile | None
# Each takes Arrow parts or a query, and returns one row that describes what it wrote.
Sink = ResultTable | ResultFile


def open_sink(session: Session, into: Into, replace: bool) -> Sink | None:
    """None if the result is to be returned. A name or path that cannot be written is refused now."""
    if into is None:
        return None
    if isinstance(into, str):
        return ResultTable(session, into, replace=replace)
    if isinstance(into, os.PathLike):
        into = OutputFile(into)
    if not isinstance(into, OutputFile):
        raise ForestQLError(f"into= must be the name of a table, or a pathlib.Path for a file, not {into!r}.")
    return ResultFile(session, into, replace=replace)
