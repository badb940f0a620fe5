"""The SQL of a derived column. It may only compute one value from the columns of one row."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import pandas as pd

from forestql.duck.quoting import same_identifier
from forestql.errors import ForestQLError, listed

MAX_LENGTH = 10_000
# Parts of DuckDB's syntax tree. Subqueries, windows, stars, lambdas, parameters and collations are left out.
CLASSES = {
    "BETWEEN",
    "CASE",
    "CAST",
    "COLUMN_REF",
    "COMPARISON",
    "CONJUNCTION",
    "CONSTANT",
    "FUNCTION",
    "OPERATOR",
    "TYPE",
}
# Listed by name, since DuckDB also calls functions that read settings consistent. None depends on the time zone.
FUNCTIONS = {
    *("+", "-", "*", "/", "//", "%", "**", "^", "||", "~~", "!~~"),
    *("abs", "ceil", "exp", "floor", "ln", "log10", "log2", "pow", "power", "round", "sign", "sqrt", "trunc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "pi", "radians", "degrees"),
    *("greatest", "least", "nullif", "isnan", "isinf", "isfinite"),
    *("date_part", "date_diff", "date_trunc", "year", "quarter", "month", "week", "day", "isodow", "dayofyear"),
    *("hour", "minute", "second", "epoch"),
    *("length", "lower", "upper", "trim", "left", "right", "substring", "contains", "starts_with", "replace"),
}
TYPES = {"boolean", "integer", "int", "bigint", "float", "double", "varchar", "text", "date", "timestamp"}
SEALED = {"enable_external_access": False, "autoload_known_extensions": False, "autoinstall_known_extensions": False}


@dataclass(frozen=True)
class Expression:
    name: str
    sql: str  # As DuckDB writes it again, so with no comment or second statement.
    inputs: tuple[str, ...]

    def values(self, rows: pd.DataFrame) -> pd.Series:
        """The column for these rows, computed where no table, macro or file of the user's can be reached."""
        inputs = rows[list(self.inputs)]
        inputs = inputs.astype({name: float for name in inputs if pd.api.types.is_numeric_dtype(inputs[name])})
        try:
            with duckdb.connect(config=dict(SEALED)) as connection:
                connection.execute("set timezone = 'UTC'")
                return connection.from_df(inputs).select(self.sql).df().iloc[:, 0].set_axis(rows.index)
        except duckdb.Error as error:
            raise _refusal(self.name, f"fails on the rows: {error}") from error


def parse(name: str, text: Any, columns: Sequence[str]) -> Expression:
    """Check the SQL of the derived column `name`, which may read these columns."""
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise _refusal(name, f"must be SQL text of at most {MAX_LENGTH:,} characters.")
    with duckdb.connect(config=dict(SEALED)) as connection:
        tree, bare = (_tree(connection, f"select {each}") for each in (text, "1"))
        if tree["error"]:
            raise _refusal(name, f"is not valid SQL: {tree['error_message']}.")
        selected = tree["statements"][0]["node"].get("select_list", [])
        bare["statements"][0]["node"]["select_list"] = selected
        if tree != bare or len(selected) != 1 or selected[0].get("alias"):
            raise _refusal(name, "must be one expression, such as debt / income, with no alias or clause.")
        inputs = [column for node in _nodes(selected) for column in _checked(name, node, columns)]
        if not inputs:
            raise _refusal(name, "reads no column.")
        return Expression(name, _written(connection, tree), tuple(dict.fromkeys(inputs)))


def renamed(sql: str, names: Mapping[str, str]) -> str:
    """A parsed expression, with other names for its columns."""
    with duckdb.connect(config=dict(SEALED)) as connection:
        tree = _tree(connection, f"select {sql}")
        for node in _nodes(tree):
            if node["class"] == "COLUMN_REF":
                node["column_names"] = [names[node["column_names"][0]]]
        return _written(connection, tree)


def _written(connection: duckdb.DuckDBPyConnection, tree: dict[str, Any]) -> str:
    ((query,),) = connection.execute("select json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()
    return query.removeprefix("SELECT ")


def _tree(connection: duckdb.DuckDBPyConnection, query: str) -> dict[str, Any]:
    ((text,),) = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
    return json.loads(text)


def _nodes(part: Any) -> Iterator[dict[str, Any]]:
    if isinstance(part, dict) and "class" in part:
        yield part
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _nodes(inner)


def _checked(name: str, node: dict[str, Any], columns: Sequence[str]) -> list[str]:
    """The column that one part of an expression reads, if any."""
    kind = node["class"]
    if kind not in CLASSES:
        raise _refusal(name, f"has a {kind.lower().replace('_', ' ')}, but may only compute from one row's columns.")
    if kind in ("FUNCTION", "TYPE"):
        called, allowed = ".".join(node["qualified_name"]["path"]).lower(), FUNCTIONS if kind == "FUNCTION" else TYPES
        if called not in allowed:
            words = ", ".join(sorted(filter(str.isidentifier, allowed)))
            raise _refusal(name, f"uses the {kind.lower()} {called!r}. It may use {words}.")
    if kind != "COLUMN_REF":
        return []
    wanted = ".".join(node["column_names"])
    found = [column for column in columns if same_identifier(column, wanted)]
    if len(node["column_names"]) > 1 or not found:
        raise _refusal(name, f"reads {wanted!r}, which is not one of the model's columns: {listed(columns)}.")
    node["column_names"] = found[:1]  # As the model spells it.
    return found[:1]


def _refusal(name: str, problem: str) -> ForestQLError:
    return ForestQLError(f"The SQL for {name!r} in derived= {problem}")


def require_equal(expression: Expression, rows: pd.DataFrame, expected: pd.Series) -> None:
    """Refuse SQL that differs from the step's own output. A number must be the same double: it may lie on a cut."""
    found, wanted = (
        each.astype(object).where(each.notna(), None).tolist() for each in (expression.values(rows), expected)
    )
    wrong = [index for index, pair in enumerate(zip(found, wanted, strict=True)) if pair[0] != pair[1]]
    if wrong:
        first = wrong[0]
        raise _refusal(
            expression.name,
            f"differs from the Pipeline on {len(wrong)} of {len(rows)} rows. For "
            f"{rows[list(expression.inputs)].iloc[first].to_dict()}, it gives {found[first]!r}, and the Pipeline "
            f"{wanted[first]!r}.",
        )
