"""Turn a fitted forest into DuckDB tables and explain it in SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from forestql.charts.control_characters import printable
from forestql.charts.entry_points import chart, save_chart
from forestql.checks.argument_types import user_errors
from forestql.database import Database, connect
from forestql.duck.atomic_files import require_new, require_writable, written_aside
from forestql.duck.opening import ADDRESS
from forestql.errors import ForestQLError
from forestql.execution.result_files import OutputFile
from forestql.forest import Forest
from forestql.rows.files.description import File

if TYPE_CHECKING:
    from forestql.charts import cuts

__version__ = "0.1.0"
__all__ = ["Database", "File", "Forest", "ForestQLError", "OutputFile", "chart", "connect", "save_chart"]
# For front ends such as the CLI, so that they check paths, word errors and list cutoffs as the library does.
__all__ += ["ADDRESS", "cuts", "printable", "require_new", "require_writable", "user_errors", "written_aside"]


def __getattr__(name: str) -> Any:
    """`cuts` needs pandas, so it is imported on first use."""
    if name == "cuts":
        return import_module("forestql.charts.cuts")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
