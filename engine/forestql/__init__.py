"""Turn a fitted forest into DuckDB tables and explain it in SQL."""

from forestql.database import Database, connect
from forestql.errors import ForestQLError
from forestql.execution.result_files import OutputFile
from forestql.facade.pictures import chart
from forestql.forest import Forest
from forestql.rows.files.description import File

__version__ = "0.1.0"
__all__ = ["Database", "File", "Forest", "ForestQLError", "OutputFile", "chart", "connect"]
