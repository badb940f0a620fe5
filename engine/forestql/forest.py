"""One model in a store."""

from forestql.checks.argument_types import checked_methods
from forestql.facade.inspection import Inspection
from forestql.facade.pictures import Pictures
from forestql.facade.questions import Questions
from forestql.facade.scoring import Scoring
from forestql.facade.structure import Structure


@checked_methods
class Forest(Structure, Scoring, Inspection, Questions, Pictures):
    """Methods return DataFrames with the columns of the SQL relation of the same name.

    `rows` is a pandas or polars frame, an Arrow table or stream, a numpy array, a DuckDB relation, a table's
    name or a file's path. `key` names its column that tells rows apart. `into` streams the result to a table
    of that name in the store, or to a file if it is a Path, and the method then returns one row that describes it.
    An earlier result or an existing file is replaced only with `replace=True`.
    """

    def __repr__(self) -> str:
        return f"<forestql.Forest {self.name!r}>"
