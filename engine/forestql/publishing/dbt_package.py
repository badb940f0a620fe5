"""The files of a dbt package that scores and explains one table."""

import io
import re
import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.csv
import yaml

from forestql.execution.context import Context
from forestql.warehouse.descriptions import RESULTS, column_descriptions
from forestql.warehouse.dialects import Dialect
from forestql.warehouse.queries import WALK_TABLES, Queries, Rows
from forestql_sql import relations

# The tables that describe the model, each with the order of its rows. They are written as SQL, since a seed would read
# a name such as "null" as a missing value.
SMALL_TABLES = {"models": "model", "outputs": "position", "features": "position", "split_stats": "importance desc"}
IN_PROJECT = re.compile(r"""(ref|source)\(\s*(['"])[\w.-]+\2(\s*,\s*(['"])[\w.-]+\4)?\s*\)""")


class Package:
    """`rows.table` is the name that the user gave, or a call of dbt's ref or source."""

    def __init__(self, context: Context, dialect: Dialect, rows: Rows, scale: str) -> None:
        self._session, self._model, self._dialect, self._rows = context.session, context.model, dialect, rows
        self._scale = scale
        self._prefix = re.sub(r"^(?=\d|$)", "model_", re.sub(r"[^a-z0-9]+", "_", context.name.lower()).strip("_"))
        self._jinja: dict[str, str] = {}
        self._queries = Queries(self._session, self._model, dialect, {name: self._ref(name) for name in WALK_TABLES})

    def files(self) -> dict[str, str]:
        """By path."""
        prefix, is_in_project = self._prefix, bool(IN_PROJECT.fullmatch(self._rows.table))
        source = self._live("{{ " + (self._rows.table if is_in_project else f"source('{prefix}', 'rows')") + " }}")
        sources = {} if is_in_project else {"sources": [self._source()]}
        results = self._queries.results(replace(self._rows, table=source), self._scale, self._ref("explanations"))
        results["explanations"] = self._queries.explain(replace(self._rows, table=self._new_rows(source)), self._scale)
        small = {name: self._small_table(name) for name in SMALL_TABLES}
        seeds = {} if self._queries.is_inline else {name: self._walk_table(name) for name in WALK_TABLES}
        return {
            "dbt_project.yml": _yaml(
                {"name": f"forestql_{prefix}", "version": "1.0.0", "config-version": 2, "profile": "forestql"}
            ),
            f"models/_{prefix}.yml": _yaml({"version": 2, **sources, "models": self._models()}),
            **{f"models/{prefix}_{name}.sql": self._template(query) for name, query in (results | small).items()},
            **({f"seeds/_{prefix}.yml": _yaml({"version": 2, "seeds": self._seeds(seeds)})} if seeds else {}),
            **{f"seeds/{prefix}_{name}.csv": _csv(table) for name, table in seeds.items()},
            # It names a model, so that dbt runs it when that model is selected.
            f"tests/{prefix}_check.sql": f"-- depends_on: {{{{ ref('{prefix}_scores') }}}}\n"
            + self._template(self._queries.check()),
        }

    def _live(self, jinja: str) -> str:
        """A word to stand for some Jinja of ours in a query, until the user's text in it has been escaped."""
        self._jinja[word := f"fql_{uuid.uuid4().hex}"] = jinja
        return word

    def _ref(self, name: str) -> str:
        return self._live(f"{{{{ ref('{self._prefix}_{name}') }}}}")

    def _template(self, query: str) -> str:
        return re.sub("|".join(self._jinja), lambda word: self._jinja[word[0]], _escaped(query)) + "\n"

    def _new_rows(self, source: str) -> str:
        is_new = self._dialect.is_new(f"fql_all.{self._dialect.identifier(self._rows.key)}", self._live("{{ this }}"))
        start, end = self._live("{% if is_incremental() %}"), self._live("{% endif %}")
        return f"(select * from {source} as fql_all{start} where {is_new}{end})"

    def _source(self) -> dict[str, Any]:
        *qualifiers, table = map(_escaped, self._dialect.table_parts(self._rows.table))
        return {
            "name": self._prefix,
            "schema": qualifiers[-1] if qualifiers else "{{ target.schema }}",
            **({"database": qualifiers[0]} if len(qualifiers) > 1 else {}),
            # The names are quoted already, and dbt would not escape a quote in one.
            "quoting": {"identifier": False} | dict.fromkeys(["schema", "database"][: len(qualifiers)], False),
            "tables": [{"name": "rows", "identifier": table, "description": "The rows to score and explain."}],
        }

    def _models(self) -> list[dict[str, Any]]:
        model_id = self._model.info["model_id"]
        scale = self._queries.scale_name(self._scale)
        incremental = {
            "materialized": "incremental",
            "on_schema_change": "fail",
            # After a retrain this removes every row, so that all of them are explained again.
            "pre_hook": "{% if is_incremental() %}"
            f"delete from {{{{ this }}}} where model_id <> '{model_id}' or scale <> '{scale}'"
            "{% endif %}",
            **({"indexes": [{"columns": ["row_key"]}]} if self._dialect.name == "postgres" else {}),
        }
        configs = {"explanations": incremental}
        return [
            *(
                self._entry(name, purpose, column_descriptions(name), configs.get(name, {"materialized": "view"}))
                for name, (_, purpose) in RESULTS.items()
            ),
            *(self._table_entry(name, {"materialized": "table"}) for name in SMALL_TABLES),
        ]

    def _seeds(self, tables: Mapping[str, pa.Table]) -> list[dict[str, Any]]:
        index = 'create index if not exists "{{ this.name }}_node" on {{ this }} (node_id)'
        hooks = {"post_hook": [index, "analyze {{ this }}"]} if self._dialect.name == "postgres" else {}
        return [
            self._table_entry(
                name, {"column_types": {each.name: self._type(each.type) for each in table.schema}} | hooks
            )
            for name, table in tables.items()
        ]

    def _table_entry(self, name: str, config: dict[str, Any]) -> dict[str, Any]:
        relation = next(each for each in relations() if each.name == f"fql.{name}")
        return self._entry(name, relation.purpose, relation.columns, config)

    def _entry(self, name: str, purpose: str, columns: Mapping[str, str], config: dict[str, Any]) -> dict[str, Any]:
        return {
            "name": f"{self._prefix}_{name}",
            "description": purpose,
            "config": config,
            "columns": [{"name": column, "description": text} for column, text in columns.items()],
        }

    def _small_table(self, name: str) -> str:
        query = f"from fql.{name} where model = ? order by {SMALL_TABLES[name]}, columns(*)"
        table = self._session.arrow(query, self._model.info["model"])
        columns = [[self._value(value, column.type) for value in column.to_pylist()] for column in table.columns]
        names = list(map(self._dialect.identifier, table.column_names))
        return self._dialect.render("constant_rows", names=names, rows=zip(*columns, strict=True))

    def _walk_table(self, name: str) -> pa.Table:
        query = f"from fql.{name} where model_id = ? order by node_id, columns(*)"
        return self._session.arrow(query, self._model.info["model_id"])

    def _type(self, kind: pa.DataType) -> str:
        if pa.types.is_floating(kind):
            return self._dialect.double_type
        if pa.types.is_integer(kind):
            return self._dialect.integer_type
        return self._dialect.boolean_type if pa.types.is_boolean(kind) else self._dialect.text_type

    def _value(self, value: Any, kind: pa.DataType) -> str:
        if value is None:
            return f"cast(null as {self._type(kind)})"
        if isinstance(value, float):
            return self._dialect.double(value)
        if isinstance(value, int):
            return str(value).lower()
        return self._dialect.literal(str(dict(value) if isinstance(value, list) else value))


def _escaped(text: str) -> str:
    """So that Jinja gives the text back unchanged."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=110)


def _csv(table: pa.Table) -> str:
    pyarrow.csv.write_csv(table, written := io.BytesIO())
    return written.getvalue().decode()
