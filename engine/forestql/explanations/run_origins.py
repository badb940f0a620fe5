"""What produced the runs that a question is asked of. The macros check it, and this reads it for the answer."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.results import Provenance
from forestql.execution.sql_inputs import stored_name

POSITION, INDEX = "(position)", "(index)"  # As in fql.runs.key.
ORIGIN_COLUMNS = ["model", "model_id", "method", "scale"]
ORIGIN = """
    select unnest(fql_private.known_origin(origin, stored))
    from (from fql_private.run_rows($1) where $2 is null or fql_private.same_value(row_key, $2) limit 1),
        (select fql_private.run_record($1) as stored)
"""
OF_MODEL = "select 1 from fql_private.run_rows($1) where encode(origin.model) = encode($2) limit 1"
# The model may have been removed since.
LAST_VERSION = """
    select model_id, link from (from fql.versions full join fql.models using (model, model_id))
    where model = ? order by link is null, version desc limit 1
"""


def provenance_of(context: Context, names: Sequence[str], row_key: Any = None) -> Provenance:
    """The answer's provenance, with the runs' method and scale. One of the runs must be of the context's model."""
    session, name = context.session, context.name
    origins = {run: row for run in names for row in session.run(ORIGIN, run, row_key)}
    others = [(run, model) for run, (model, *_) in origins.items() if model not in (None, name)]
    # Only the first row has been read so far, and a later period may be this model's.
    if others and len(others) == len(origins) and not any(session.run(OF_MODEL, run, name) for run in names):
        raise ForestQLError(f"{others[0][0]!r} explains model {others[0][1]!r}, not {name!r}.")
    # Of a table that forestql did not make, neither is known.
    method, scale = next((row[2:] for row in origins.values() if all(row[2:])), ("unknown", "unknown"))
    [(model_id, link)] = session.run(LAST_VERSION, name)
    return Provenance(name, model_id, link, context.kind, method, scale)


def with_origin(run: Any) -> Any:
    """A DataFrame gets back from its attrs any of the columns that say what produced it."""
    if not isinstance(run, pd.DataFrame) or run.attrs.get("kind") != "explain":
        return run
    absent = {name: run.attrs.get(name) for name in ORIGIN_COLUMNS if name not in run}
    return run.assign(**absent) if absent else run


def check_index(context: Context, rows: pd.DataFrame, run: Any) -> None:
    """Refuse to join a run to a DataFrame's unnamed index, if that holds something other than the run's keys."""
    index, (key, n_rows) = rows.index, _key_of(context, run)
    is_position = index.equals(pd.RangeIndex(len(index)))
    if key == POSITION:
        # A filtered DataFrame keeps its rows' positions as its index. A shuffled one may have been explained
        # before or after the shuffle.
        is_subset = len(index) < n_rows and index.isin(range(n_rows)).all()
        if not (is_position or is_subset):
            raise ForestQLError(
                "The run was explained with no key, so its row_key is each row's position from 0, and the "
                "DataFrame's index is not. Explain the rows again with a key column, and join on that."
            )
    elif key not in (None, INDEX) and is_position and not (key in rows and (rows[key] == index).all()):
        raise ForestQLError(
            f"The run is keyed by {key!r}, but the DataFrame's index is only each row's position. "
            "Name the column that holds the run's row_key with key=."
        )


def _key_of(context: Context, run: Any) -> tuple[str | None, int]:
    """What the run's row_key holds, if that is known, and how many rows it has if that is their position."""
    if isinstance(run, pd.DataFrame):
        key = run.attrs.get("key")
        return key, int(run["row_key"].to_numpy().max(initial=-1)) + 1 if key == POSITION and "row_key" in run else 0
    [(stored,)] = context.session.run("select fql_private.run_record(?::varchar)", stored_name(context.session, run))
    return (stored["key"], stored["n_rows"]) if stored else (None, 0)
