"""What a store and a model show in a notebook. Only small tables are read, so a deep forest is as quick as any."""

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from forestql.charts.control_characters import printable
from forestql.charts.words import SCALES, counted, short
from forestql.duck.session import Session
from forestql.errors import ForestQLError

MAX_ROWS = 10
MAX_TEXT_LENGTH = 60

MODELS = """
select model, estimator, task, n_trees, n_features, strftime(added_at, '%Y-%m-%d %H:%M') from fql.models order by model
"""
RESULTS = """
select table_name, string_agg(distinct kind, ', '), string_agg(distinct model, ', ' order by model), sum(n_rows),
    strftime(max(created_at), '%Y-%m-%d %H:%M')
from fql.runs
where $1::varchar is null or model = $1
group by table_name
order by max(created_at) desc, table_name
"""
FEATURES = """
select s.feature, f.kind, s.n_splits, coalesce(s.importance, 0)::double
from fql.split_stats as s inner join fql.features as f using (model, feature)
where s.model = ?
order by s.importance desc, f.position
"""
OUTPUTS = "select concat_ws(' = ', target, label) from fql.outputs where model = ? order by position"


@dataclass(frozen=True)
class Table:
    """In its rows, an integer is a count and a float is a share, which is drawn as a bar."""

    headers: list[str]
    rows: list[tuple[Any, ...]]


@dataclass(frozen=True)
class Summary:
    sentences: list[str]
    tables: list[Table] = field(default_factory=list)


def database_html(session: Session) -> str:
    """The store's models and stored results."""
    try:
        summary = _of_database(session)
    except ForestQLError as error:
        summary = _unreadable(error)
    return _html("forestql.Database", session.path or "in memory", summary)


def forest_html(session: Session, name: str, model_id: str) -> str:
    """What the model is, the features that it leans on, and its stored results."""
    try:
        with session.lock:
            summary = _of_forest(session, name, model_id)
    except ForestQLError as error:
        summary = _unreadable(error)
    return _html("forestql.Forest", name, summary)


def _of_database(session: Session) -> Summary:
    models = Table(["Model", "Estimator", "Task", "Trees", "Features", "Added (UTC)"], session.run(MODELS))
    results = _results(session, None)
    sentences = [f"{counted(len(models.rows), 'model')} and {counted(len(results.rows), 'stored result')}."]
    if session.read_only:
        sentences.append("The store is open read-only.")
    elif not models.rows:
        sentences.append("Add a model with db.add(model, name).")
    return Summary(sentences, [models, results])


def _of_forest(session: Session, name: str, model_id: str) -> Summary:
    found = session.arrow("from fql.models where model = ?", name).to_pylist()
    if not found:
        return Summary(["This model has been removed from the store."])
    info = found[0]
    if info["model_id"] != model_id:
        return Summary([f"This model has been replaced. Get the new one with db[{name!r}]."])
    outputs = [short(output) for (output,) in session.run(OUTPUTS, name)]
    tags = [f"{short(tag)} = {short(value)}" for tag, value in json.loads(info["tags"] or "{}").items()]
    sentences = [
        f"{info['estimator']} from {info['library']} {info['library_version']}, with "
        f"{counted(info['n_trees'], 'tree')}, {counted(info['n_nodes'], 'node')} and "
        f"{counted(info['n_features'], 'feature')}.",
        f"It predicts {_some(outputs)}. Scale of its scores: {SCALES.get(info['scale'], info['scale'])}.",
        f"Added on {info['added_at']:%Y-%m-%d at %H:%M} UTC.",
    ]
    if tags:
        sentences.append(f"Tags: {_some(tags)}.")
    features = Table(["Feature", "Kind", "Splits", "Share of the gain"], session.run(FEATURES, name))
    return Summary(sentences, [features, _results(session, name)])


def _results(session: Session, model: str | None) -> Table:
    return Table(["Stored result", "Kind", "Model", "Input rows", "Stored (UTC)"], session.run(RESULTS, model))


def _unreadable(error: ForestQLError) -> Summary:
    if isinstance(error.__cause__, duckdb.ConnectionException):
        return Summary(["The store is closed. Open it again with forestql.connect()."])
    return Summary([f"The store cannot be read: {error}"])


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MAX_ROWS:,} more" if len(names) > MAX_ROWS else ""
    return ", ".join(names[:MAX_ROWS]) + more


def _html(kind: str, name: str, summary: Summary) -> str:
    text = Path(__file__).with_name("notebook.html").read_text(encoding="utf-8")
    template = jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(
        kind=kind,
        name=printable(name),
        sentences=map(printable, summary.sentences),
        tables=summary.tables,
        max_rows=MAX_ROWS,
        short=partial(short, max_length=MAX_TEXT_LENGTH),
    )
