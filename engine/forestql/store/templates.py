"""Rendering the SQL templates. Users' text gets into them only as literals."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2

from forestql.duck import quoting
from forestql_sql import templates


def render(name: str, **context: Any) -> str:
    return _environment().get_template(name).render(context)


def literal(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return quoting.text_expression(value)
    if isinstance(value, float):  # Without an exponent, DuckDB would read a DECIMAL.
        return f"{value:.17e}" if math.isfinite(value) else f"'{value}'::double"
    return str(value)


def literals(values: Iterable[str | float | None]) -> str:
    return "[" + ", ".join(map(literal, values)) + "]"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(templates()), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"literal": literal, "literals": literals, "identifier": quoting.identifier}
    return environment
