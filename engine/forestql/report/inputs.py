"""The rows that a report is made from: read once, and named so that its SQL can read them again."""

from dataclasses import dataclass, replace
from typing import Any

from forestql.duck.quoting import identifier, literal
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import bind
from forestql.names import locate
from forestql.report import row_picker
from forestql.report.kept_rows import Columns, KeptRows, read_rows
from forestql.report.request import Request
from forestql.report.saved_data import SavedData
from forestql.rows.source import Source
from forestql.rows.targets import target_columns

ROW_KEY = "row_key"


@dataclass(frozen=True)
class Rows:
    kept: KeptRows
    sample: KeptRows  # In the order of its hashes, so that any first part of it is a sample too.
    n_rows: int  # All that were read.
    relation: str  # SQL for a table of the store, or for the saved copy of the kept rows.
    columns: Columns  # As that relation names them.
    target_names: list[str] | None = None  # Those that the true values came with.
    by_name: str = ""  # As it was given.

    def drawn(self, count: int | None = None, name: str = "report_rows") -> str:
        """A common table expression for the sample, or for its first `count` rows."""
        count = count or len(self.sample)
        if count == self.n_rows:
            return f"{name} as (from {self.relation})"
        key = identifier(self.columns.key)
        return f"{name} as (\n    from {self.relation}\n    order by md5({key}::varchar)\n    limit {count}\n)"

    def only(self, key_text: str) -> str:
        """Likewise for one row."""
        condition = f"{identifier(self.columns.key)}::varchar = {literal(key_text)}"
        return f"report_rows as (\n    from {self.relation}\n    where {condition}\n)"

    def note(self, count: int | None = None) -> str:
        count = count or len(self.sample)
        return f"{count:,} of {self.n_rows:,} rows, drawn at random." if count < self.n_rows else f"All {count:,} rows."

    def review_note(self) -> str:
        """The same, for what needs the true values."""
        n_unknown = int((~self.sample.is_known).sum())
        return self.note() + f" The outcome is not known for {n_unknown:,} of them." * bool(n_unknown)

    @property
    def measured(self) -> str:
        """The rows that averages and metrics are taken over."""
        return f"{len(self.sample):,} sampled rows" if len(self.sample) < self.n_rows else "these rows"


def read(context: Context, request: Request, outputs: list[str], keys: list[str], saved: SavedData) -> Rows:
    names, given = ([], None) if request.target is None else target_columns(context.model, request.target, request.rows)
    job = bind(context, request.rows, key=request.key, extras=[*names, *filter(None, [request.by])])
    columns = Columns(request.key or ROW_KEY, names if given is None else given.column_names, request.by)
    count = request.sample_size
    if request.method == "path":  # With SHAP, explaining more rows would take longer than all the rest.
        count = max(count, row_picker.max_rows(context.model, len(outputs)))
    positions = [context.model.output_names.index(output) for output in outputs]
    kept = read_rows(job, columns, given, count, positions, keys)
    job.progress.close()
    rows = _rows(kept, request.sample_size, job.rows.n_read, saved, "rows")
    if columns.targets and not rows.sample.is_known.any():
        raise ForestQLError(f"None of {rows.measured} has a known target. Leave out target=, or use a larger sample=.")
    if given is None and _is_stored(context, job.rows.source):
        rows = _in_store(rows, job.rows.source, columns, has_key=request.key is not None)
    return replace(rows, target_names=names or _own_names(request.target), by_name=request.by or "")


def read_reference(context: Context, request: Request, saved: SavedData) -> Rows:
    """The earlier rows need no key, so they are sampled by their positions."""
    job = bind(context, request.reference, keyed=False)
    kept = read_rows(job, Columns(ROW_KEY), None, request.sample_size, [])
    job.progress.close()
    rows = _rows(kept, request.sample_size, job.rows.n_read, saved, "reference")
    is_stored = _is_stored(context, job.rows.source)
    return _in_store(rows, job.rows.source, Columns(ROW_KEY), has_key=False) if is_stored else rows


def _rows(kept: KeptRows, size: int, n_rows: int, saved: SavedData, name: str) -> Rows:
    return Rows(kept, kept.take(kept.drawn(size)), n_rows, saved.keep(name, kept.rows), kept.columns)


def _is_stored(context: Context, source: Source) -> bool:
    """Whether another connection to the store can read the rows. It cannot read a temporary table."""
    return source.table is not None and source.table[0] == context.session.catalog


def _in_store(rows: Rows, source: Source, columns: Columns, *, has_key: bool) -> Rows:
    names, (_, schema, table) = source.names or [], source.table or ()
    relation = identifier(table) if schema == "main" else identifier(schema, table)

    def spelt(name: str) -> str:
        return names[locate([name], names)[0]]

    key = spelt(columns.key) if has_key else Columns(ROW_KEY).apart_from(names).key
    if not has_key:
        relation = f"(select row_number() over () - 1 as {key}, * from {relation})"
    columns = Columns(key, list(map(spelt, columns.targets)), columns.by and spelt(columns.by))
    return replace(rows, relation=relation, columns=columns)


def _own_names(target: Any) -> list[str] | None:
    """The names of a Series or of a frame's columns."""
    names = list(getattr(target, "columns", [getattr(target, "name", None)]))
    return names if all(isinstance(name, str) and name for name in names) else None
