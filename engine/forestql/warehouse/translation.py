"""Expressions in DuckDB's SQL, the store's scalar macros included, translated by sqlglot."""

import re
from collections.abc import Mapping
from functools import cache

import sqlglot
from sqlglot import exp

from forestql.errors import ForestQLError
from forestql_sql import relations

MIN_EXPONENT = -600  # PostgreSQL raises an error where other engines let a tiny number round to 0.


def portable(dialect: str, expression: str, **arguments: str) -> str:
    """The expression in a dialect. Each of its columns is replaced by an argument, which is in that dialect already."""
    return re.sub(r"fql_argument_(\w+)", lambda found: arguments[found[1]], _translated(dialect, expression))


def derivation(dialect: str, name: str, expression: str, inputs: Mapping[str, str], infinity: str) -> str:
    """The SQL of a derived feature in a dialect, given the SQL of each input by its name."""
    tree = exp.paren(sqlglot.parse_one(expression, read="duckdb"))
    for column in list(tree.find_all(exp.Column)):
        column.replace(exp.Var(this=inputs[column.name]))
    for number in list(tree.find_all(exp.Literal)):
        if number.is_string and re.search(r"[\\\n]|\$\{", number.this):
            raise ForestQLError(f"The SQL for {name!r} has text that engines read differently: {number.this!r}.")
    # Other engines give NULL or an error where DuckDB and pandas divide by zero. Inner divisions come first.
    for division in reversed(list(tree.find_all(exp.Div))):
        by_zero = exp.Mul(this=exp.paren(division.this), expression=exp.Var(this=infinity))
        division.replace(exp.case().when(exp.paren(division.expression).eq(0), by_zero).else_(division.copy()))
    try:
        return tree.sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.UnsupportedError as error:
        raise ForestQLError(f"The SQL for {name!r} cannot be translated to {dialect}: {error}") from None


@cache
def _translated(dialect: str, expression: str) -> str:
    tree = _expanded(sqlglot.parse_one(expression, read="duckdb"))
    for column in list(tree.find_all(exp.Column)):
        column.set("this", exp.to_identifier(f"fql_argument_{column.name}"))
    if dialect == "postgres":
        for power in list(tree.find_all(exp.Exp)):
            power.set("this", exp.Greatest(this=power.this, expressions=[exp.Literal.number(MIN_EXPONENT)]))
    return tree.sql(dialect, normalize_functions=dialect != "clickhouse" and "lower")  # Case matters there.


def _expanded(tree: exp.Expr) -> exp.Expr:
    """With each call of a macro replaced by the macro's body."""
    tree = exp.paren(tree)  # So that even the outermost call has a parent to be replaced in.
    while call := next((dot for dot in tree.find_all(exp.Dot) if dot.this.name == "fql_private"), None):
        parameters, body = _macro(call.expression.name)
        given = dict(zip(parameters, call.expression.expressions, strict=True))
        call.replace(exp.paren(_chosen_branch(_substituted(body, given))))
    return tree.this


def _substituted(body: exp.Expr, given: dict[str, exp.Expr]) -> exp.Expr:
    def substitute(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column) or node.name not in given:
            return node
        argument = given[node.name].copy()
        return exp.paren(argument) if isinstance(argument, exp.Binary) else argument

    return body.transform(substitute)


def _chosen_branch(body: exp.Expr) -> exp.Expr:
    """Of `case 'logistic' when ...`, only the branch that applies."""
    if isinstance(body, exp.Case) and isinstance(body.this, exp.Literal):
        return next(branch.args["true"] for branch in body.args["ifs"] if branch.this == body.this)
    return body


@cache
def _macro(name: str) -> tuple[list[str], exp.Expr]:
    macro = next(each for each in relations() if each.name == f"fql_private.{name}")
    return re.findall(r"\w+", macro.signature), sqlglot.parse_one(macro.sql.split(") as", 1)[1], read="duckdb")
