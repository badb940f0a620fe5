"""Turn a fitted forest into DuckDB tables and explain it in SQL."""

from forestql.database import Database, connect
from forestql.errors import ForestQLError
from forestql.facade.pictures import chart
from forestql.forest import Forest
from forestql.rows.file import File

__all__ = ["Database", "File", "Forest", "ForestQLError", "chart", "connect"]
