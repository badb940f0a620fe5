"""Every table, view and macro of a store: one relation a .sql file, described by the file's header.

A header is a paragraph, then "Grain: ...", then an optional "Streams: ...", and "Parameters:" and "Columns:" lists
of "name: text". A result that only Python computes has a header alone, in a .txt file. Folders are topics, and the
schema in each CREATE says what is public.

A .template.sql file is a Jinja template of SQL that is written anew for each model, from its features and depth.

upgrades/N/ takes a store from format N to the current one. It has a file for each kept table that changed, named for
the table, with one query that reads the tables of format N and gives the table's new rows. Columns are matched by
name, and one that the query leaves out gets its default. A new table with no file starts empty.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

FOLDER = Path(__file__).parent
DEFINITION = re.compile(r"create (?:or replace )?(table|view|macro) ([\w.]+)\s*(\(.*?\)(?= as))?", re.DOTALL)
REFERENCE = re.compile(r"\bfql(?:_private)?\.\w+")
OWN_REFERENCE = re.compile(r"fql_private\.(\w+)_\{\{ id }}")
OWN_NAME = re.compile(r"fql_private\.\w+_[0-9a-f]{32}")  # A table or macro of one model, whose id it ends in.
MODEL_ID = "fql_private.model_id"
FIRST = {MODEL_ID, "fql_private.headers"}  # Made from templates, before any relation.


@dataclass(frozen=True)
class Header:
    purpose: str
    grain: str
    streams: str  # What a caller gains, if the macro need not be computed whole.
    parameters: dict[str, str]
    columns: dict[str, str]


@dataclass(frozen=True)
class Relation(Header):
    name: str  # With its schema.
    kind: str  # table, view, macro or macro table.
    signature: str
    sql: str

    @property
    def is_public(self) -> bool:
        return self.name.startswith("fql.")


@cache
def relations() -> tuple[Relation, ...]:
    """All of them, each after those that it reads."""
    found = {relation.name: relation for relation in (_read(path) for path in _files() if not _is_template(path))}
    reads = {name: sorted(set(REFERENCE.findall(found[name].sql)) - {name, *FIRST}) for name in found}
    return tuple(found[name] for name in TopologicalSorter(reads).static_order())


@cache
def templates() -> dict[str, str]:
    """The Jinja templates, by name. NAME.template.sql says in its header what it is rendered for."""
    return {_template_name(path): _template(path) for path in filter(_is_template, _files())}


@cache
def warehouse_templates() -> dict[str, str]:
    """Likewise, those of the queries that run in other engines. They are no part of a store."""
    return {_template_name(path): _template(path) for path in FOLDER.glob("warehouse/*/*.template.sql")}


@cache
def model_templates() -> tuple[str, ...]:
    """The names of the templates that make a macro for each model, each after those that it calls."""
    own = {name: set(OWN_REFERENCE.findall(text)) for name, text in templates().items()}
    own = {name: used for name, used in own.items() if name in used}
    return tuple(TopologicalSorter({name: sorted(own.keys() & own[name] - {name}) for name in own}).static_order())


@cache
def digest() -> str:
    """Changes with any relation's file. It parses nothing, since every opening of a store asks for it."""
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in _files()).encode()).hexdigest()[:16]


def upgrades(version: int) -> dict[str, str]:
    """The queries that take a store of this format to the current one, by the name of the table that each fills."""
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob(f"upgrades/{version}/fql*.sql"))}


def upgrade_finish(version: int) -> list[str]:
    """The statements to run once those tables are filled and the current macros exist."""
    return [path.read_text(encoding="utf-8") for path in FOLDER.glob(f"upgrades/{version}/finish.sql")]


@cache
def results() -> dict[str, Header]:
    """By the name of the method."""
    return {path.stem: _header(path.read_text(encoding="utf-8")) for path in sorted(FOLDER.glob("*/*.txt"))}


def meanings(method: str) -> dict[str, str]:
    """The columns of a method's result."""
    headers = [*(each for each in relations() if each.name == f"fql.{method}"), results().get(method)]
    return {column: text for header in headers if header for column, text in header.columns.items()}


def _files() -> list[Path]:
    return sorted(FOLDER.glob("*/*.sql"))


def _is_template(path: Path) -> bool:
    return path.name.endswith(".template.sql")


def _template_name(path: Path) -> str:
    return path.name.removesuffix(".template.sql")


def _template(path: Path) -> str:
    return _without_comments(path.read_text(encoding="utf-8"))


def _without_comments(sql: str) -> str:
    return re.sub(r"(?m)^\s*--.*\n", "", sql)


def _read(path: Path) -> Relation:
    comment, body = path.read_text(encoding="utf-8").split("\n\n", 1)
    definition = DEFINITION.search(body)
    assert definition, f"{path.name} defines nothing"
    kind, name, signature = definition.groups()
    return Relation(
        **vars(_header(re.sub(r"(?m)^-- ", "", comment))),
        name=name,
        kind="macro table" if body[definition.end() :].startswith(" as table") else kind,
        signature=re.sub(r"\(\s+|\s+\)|\s+", lambda space: space[0].strip() or " ", signature)
        if kind == "macro"
        else "",
        sql=_without_comments(body),
    )


def _header(text: str) -> Header:
    text = re.sub(r"\n {4,}", " ", text)  # A deeper indent continues an entry.
    purpose, *rest = re.split(r"\n(Grain|Streams|Parameters|Columns):", text)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    parameters, columns = (
        dict(re.findall(r"(?m)^  (\w+): (.+)$", sections.get(name, ""))) for name in ("Parameters", "Columns")
    )
    grain, streams = (" ".join(sections.get(name, "").split()) for name in ("Grain", "Streams"))
    return Header(" ".join(purpose.split()), grain, streams, parameters, columns)
