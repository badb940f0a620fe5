"""Every table, view and macro of a store: one relation a .sql file, described by the file's header.

A header is a paragraph, then "Grain: ...", then optional "Parameters:" and "Columns:" lists of "name: text".
"""

import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

DEFINITION = re.compile(r"create (?:or replace )?(table|view|macro) ([\w.]+)\s*(\(.*?\)(?= as))?", re.DOTALL)
REFERENCE = re.compile(r"\bfql(?:_private)?\.\w+")


@dataclass(frozen=True)
class Relation:
    name: str  # With its schema.
    kind: str  # table, view, macro or macro table.
    signature: str
    purpose: str
    grain: str
    parameters: dict[str, str]
    columns: dict[str, str]
    sql: str

    @property
    def is_public(self) -> bool:
        return self.name.startswith("fql.")


@cache
def relations() -> tuple[Relation, ...]:
    """All of them, each after those that it reads."""
    found = {relation.name: relation for relation in map(_read, sorted(Path(__file__).parent.glob("*/*.sql")))}
    reads = {name: sorted(set(REFERENCE.findall(found[name].sql)) - {name}) for name in found}
    return tuple(found[name] for name in TopologicalSorter(reads).static_order())


def _read(path: Path) -> Relation:
    header, body = path.read_text(encoding="utf-8").split("\n\n", 1)
    text = re.sub(r"\n {5,}", " ", re.sub(r"(?m)^--", "", header))  # A deeper indent continues an entry.
    purpose, *rest = re.split(r"\n (Grain|Parameters|Columns):", text)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    definition = DEFINITION.search(body)
    assert definition, f"{path.name} defines nothing"
    kind, name, signature = definition.groups()
    return Relation(
        name=name,
        kind="macro table" if body[definition.end() :].startswith(" as table") else kind,
        signature=re.sub(r"\(\s+|\s+\)|\s+", lambda gap: gap[0].strip() or " ", signature) if kind == "macro" else "",
        purpose=" ".join(purpose.split()),
        grain=" ".join(sections.get("Grain", "").split()),
        parameters=_entries(sections.get("Parameters", "")),
        columns=_entries(sections.get("Columns", "")),
        sql=re.sub(r"(?m)^\s*--.*\n", "", body),
    )


def _entries(section: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^   (\w+): (.+)$", section))
