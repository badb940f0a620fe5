"""Turn a fitted forest into DuckDB tables and explain it in SQL."""

from forestql.database import Database, connect
from forestql.errors import ForestQLError
from forestql.facade.pictures import chart
from forestql.forest import Forest
from forestql.rows.file import File
from forestql.store.exporting import OutputFile

__version__ = "0.1.0"
__all__ = ["Database", "File", "Forest", "ForestQLError", "OutputFile", "chart", "connect"]
