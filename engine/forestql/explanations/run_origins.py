"""What made the runs that a question is asked of: fql.runs says it of a table, and `attrs` of a DataFrame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.results import Provenance
from forestql.execution.sql_inputs import stored_name

POSITION, INDEX = "(position)", "(index)"  # As in fql.runs.key.
TEXT_COLUMNS = ["run", "model", "model_id", "kind", "method", "scale", "key"]

Origin = dict[Any, Any]  # A row of fql_private.origins.


def checked_origins(context: Context, runs: Sequence[Any], n_models: int) -> tuple[Provenance, list[Origin]]:
    """Refuse what the macros would, and give the answer's provenance, with the runs' method and scale."""
    provenance = Provenance.without_rows(context)
    stored = [name for run in runs if (name := stored_name(context.session, run))]
    origins = context.session.arrow("from fql_private.origins(?)", stored).to_pylist() if stored else []
    for number, run in enumerate(runs, start=1):
        if isinstance(run, pd.DataFrame) and {"model", "kind"} <= run.attrs.keys():
            origins.append(_origin_of(run, f"DataFrame {number}" if len(runs) > 1 else "the DataFrame"))
    if len(stored) < len(runs):
        table = pa.Table.from_pylist(origins, pa.schema(dict.fromkeys(TEXT_COLUMNS, pa.string())))
        with context.session.exposing(fql_origins=table):
            if error := context.session.run("select fql_private.origins_error('fql_origins', ?)", n_models)[0][0]:
                raise ForestQLError(error)
    is_known = len({origin["run"] for origin in origins}) >= min(len(runs), n_models)
    if is_known and context.name not in {origin["model"] for origin in origins}:
        raise ForestQLError(f"{origins[0]['run']!r} explains model {origins[0]['model']!r}, not {context.name!r}.")
    # Of a table that forestql did not make, neither is known.
    method, scale = (origins[0]["method"], origins[0]["scale"]) if origins else ("unknown", "unknown")
    return replace(provenance, method=method, scale=scale), origins


def check_index(rows: pd.DataFrame, origins: list[Origin]) -> None:
    """Refuse to join a run to a DataFrame's unnamed index, if that holds something other than the run's keys."""
    index = rows.index
    is_position = index.equals(pd.RangeIndex(len(index)))
    for origin in origins:
        key, n_rows = origin["key"], origin["n_rows"]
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


def _origin_of(run: pd.DataFrame, name: str) -> Origin:
    key = run.attrs.get("key")
    n_rows = int(run["row_key"].to_numpy().max(initial=-1)) + 1 if key == POSITION and "row_key" in run else 0
    return run.attrs | {"run": name, "key": key, "n_rows": n_rows}
