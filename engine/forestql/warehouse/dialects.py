"""A dialect: how it quotes, and the macros and limits in its file in warehouse/dialects/."""

import math
import re
from functools import cache, partial
from typing import Any

import jinja2
import sqlglot
from sqlglot import exp

from forestql.checks.argument_values import require_choice
from forestql.errors import ForestQLError
from forestql.warehouse.translation import derivation, portable
from forestql_sql import warehouse_templates

TITLES = {
    "postgres": "PostgreSQL",
    "spark": "Spark",
    "clickhouse": "ClickHouse",
    "duckdb": "DuckDB",
    "snowflake": "Snowflake",
    "bigquery": "BigQuery",
}
PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
NAME_PART = re.compile(r'"((?:[^"]|"")+)"(?=\.|$)|`((?:[^`]|``)+)`(?=\.|$)|([^.]+)')


class Dialect:
    """The templates know it as `d`. Its other attributes are what its file defines."""

    def __init__(self, name: str) -> None:
        self.name, self.title = name, TITLES[name]
        self._environment = jinja2.Environment(
            loader=jinja2.DictLoader(warehouse_templates()),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.globals |= {
            "d": self,
            "portable": partial(portable, name),
            "derivation": partial(derivation, name),
            "infinity": math.inf,
        }
        self._environment.tests["finite"] = math.isfinite
        self._environment.filters |= {
            "literal": self.literal,
            "text": lambda text: f"cast({self.literal(text)} as {self.text_type})",
            "double": lambda number: self.double(float(number)),
            "with_exponent": lambda number: repr(number) if "e" in repr(number) else f"{number!r}e0",
        }
        self._defined = {
            key: value
            for file in ("standard", name)
            for key, value in vars(self._environment.get_template(file).module).items()
        }

    def __getattr__(self, name: str) -> Any:
        try:
            return self._defined[name]
        except KeyError:
            raise AttributeError(name) from None

    def render(self, template: str, /, **context: Any) -> str:
        # No literal has a line break in it, so this changes only the layout.
        return re.sub(r"\n +(?=\n)|(?<=\n\n)\n+", "", self._environment.get_template(template).render(context)).strip()

    def literal(self, text: str) -> str:
        """Text as an expression on one line, which means the same under any of the engine's settings."""
        if self.name == "postgres" and "\0" in text:
            raise ForestQLError(f"PostgreSQL cannot hold the NUL character in {text!r}.")
        if self.name in {"postgres", "duckdb"} and re.search(r"[\\\0\n\r]", text):
            parts = re.split(r"([\\\0\n\r])", text)
            written = (f"chr({ord(part)})" if index % 2 else self.literal(part) for index, part in enumerate(parts))
            return f"({' || '.join(written)})"
        quoted = exp.Literal.string(text).sql(self.name)
        # Spark replaces ${name} with a setting, even inside quotes.
        return quoted.replace("${", "\\u0024{") if self.name == "spark" else quoted

    def identifier(self, name: str) -> str:
        """A column's name, exactly. Snowflake alone keeps plain names in upper case."""
        if self.name == "snowflake" and PLAIN_NAME.fullmatch(name):
            name = name.upper()
        return self._quoted(name)

    def table_parts(self, name: str) -> list[str]:
        """The quoted parts of a name such as public.flights. Case counts as it does in the engine's own SQL."""
        parts = [self._table_part(*found) for found in NAME_PART.findall(name)]
        if not 1 <= len(parts) <= 3:
            raise ForestQLError(f"{name!r} is not a table's name. Write it as table or schema.table.")
        return parts

    def table(self, name: str) -> str:
        return ".".join(self.table_parts(name))

    def enforce(self, measure: str, amount: int, subject: str = "This model's query") -> None:
        """Refuse what is past one of the dialect's limits."""
        limit, source = self.limits.get(measure, (math.inf, ""))
        if amount > limit:
            raise ForestQLError(
                f"{subject} needs {amount:,} {measure}, and the limit in {self.title} is {limit:,} ({source})."
            )

    def _table_part(self, in_quotes: str, in_backticks: str, bare: str) -> str:
        if PLAIN_NAME.fullmatch(bare) and self.name in {"postgres", "snowflake"}:
            bare = sqlglot.Dialect.get_or_raise(self.name).normalize_identifier(exp.to_identifier(bare)).name
        return self._quoted(bare or in_quotes.replace('""', '"') or in_backticks.replace("``", "`"))

    def _quoted(self, name: str) -> str:
        if not name or re.search(r"\0|\n[ \n]", name) or (self.name == "spark" and "${" in name):
            raise ForestQLError(f"The name {name!r} cannot be written in {self.title}. Give another with columns=.")
        self.enforce("bytes in a name", len(name.encode()), repr(name))
        return exp.to_identifier(name, quoted=True).sql(self.name)


@cache
def dialect_named(name: str) -> Dialect:
    require_choice("dialect", name, TITLES)
    return Dialect(name)
