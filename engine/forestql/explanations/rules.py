"""The segments that a model sees, as rules. Python reads the rows and the target, and fql.rules does the rest."""

from typing import Any

from forestql.duck.arrow_tables import in_row_groups
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import bind
from forestql.execution.rereading import read_columns
from forestql.execution.results import Query
from forestql.model.compiled import CompiledModel
from forestql.rows.targets import require_length, target_columns

GIVEN_TARGET = "(target)"  # The column for a target that comes as an array.


def rules(
    context: Context, rows: Any, *, target: Any, depth: int, top: int, min_support: float, overlap: float, output: Any
) -> Query:
    model, output = context.model, None if output is None else str(output)
    names, given = ([], None) if target is None else target_columns(model, target, rows)
    job = bind(context, rows, extras=names, keyed=False)
    table = read_columns(job.rows.source, model, names)
    if given is not None:
        require_length(given, len(table))
        table = table.append_column(GIVEN_TARGET, given[target_of(model, given.column_names, output)])
        names = [GIVEN_TARGET]
    target_name = target_of(model, names, output) if names else None
    sql = (
        "from fql.rules(?, 'fql_given', ?::varchar, depth := ?, top := ?, min_support := ?::double, "
        "overlap := ?::double, output := ?::varchar) order by rank asc"
    )
    values = (context.name, target_name, depth, top, min_support, overlap, output)
    return Query(job.provenance(n_rows=len(table)), sql, values, {"fql_given": in_row_groups(table)})


def target_of(model: CompiledModel, names: list[str], output: str | None) -> str:
    """Which of the given columns goes with the output: by name if they have the targets' names, or else in order."""
    if len(names) == 1:
        return names[0]
    target_by_output = dict(zip(model.output_names, model.outputs["target"].to_pylist(), strict=True))
    targets = list(dict.fromkeys(target_by_output.values()))
    if len(names) != len(targets):
        raise ForestQLError(f"target has {len(names)} columns. Give one, or one for each target of the model.")
    own = target_by_output.get(output or "", targets[0])  # fql.rules refuses an output that the model lacks.
    return own if set(names) == set(targets) else names[targets.index(own)]
