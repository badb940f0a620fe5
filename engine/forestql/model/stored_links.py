"""A composite link as the rows of fql.link_steps and fql.link_knots, and back."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from forestql.model.links import COMPOSITE, JOINT, KINKED, SMOOTH, Link, Step, Term, plain_steps, target_positions
from forestql.model.shape import require

TERM_COLUMNS = ("function", "factor", "shift", "weight", "epsilon")
term_key = itemgetter("step", "member", "output")


def link_tables(steps: tuple[Step, ...], outputs: list[str]) -> dict[str, pa.Table]:
    """The tables that have any rows."""
    terms: list[dict[str, Any]] = []
    knots: list[dict[str, Any]] = []
    for number, step in enumerate(steps):
        for position, term in enumerate(step.terms):
            member, output = divmod(position, len(outputs))
            key = {"step": number, "member": member, "output": outputs[output]}
            own = {name: getattr(term, name) for name in TERM_COLUMNS}
            terms.append(key | own | {"next_member": step.next_members[member]})
            knots += [key | {"x": x, "y": y} for x, y in zip(*term.knots, strict=True)]
    found = {"fql.link_steps": terms, "fql.link_knots": knots}
    return {name: pa.Table.from_pylist(rows) for name, rows in found.items() if rows}


def read_link(info: dict[str, Any], tables: dict[str, pa.Table]) -> Link:
    """Any model's link. Steps must be sorted by their number, and knots by their term and then by x."""
    outputs, targets = (tables["fql.outputs"][name].to_pylist() for name in ("output", "target"))
    if info["link"] != COMPOSITE:
        require(info["n_members"] == 1, "its members have no link")
        return Link(plain_steps(info["link"], len(outputs)), (0,) * len(outputs))
    knots = {
        key: tuple(zip(*map(itemgetter("x", "y"), rows), strict=True))
        for key, rows in groupby(tables["fql.link_knots"].to_pylist(), term_key)
    }
    steps, n_members = [], info["n_members"]
    for number, found in groupby(tables["fql.link_steps"].to_pylist(), itemgetter("step")):
        by_key = {term_key(row): row for row in found}
        keys = [(number, member, output) for member in range(n_members) for output in outputs]
        require(by_key.keys() == set(keys), "a step of its link is incomplete")
        terms = tuple(_term(by_key[key], knots.get(key, ((), ()))) for key in keys)
        steps.append(Step(terms, tuple(by_key[key]["next_member"] for key in keys[:: len(outputs)])))
        n_members = len(set(steps[-1].next_members))
        require(set(steps[-1].next_members) == set(range(n_members)), "a step of its link leads nowhere")
    require(len(steps) > 0 and n_members == 1, "its link is incomplete")
    return Link(tuple(steps), target_positions(targets))


def _term(row: dict[str, Any], knots: Any) -> Term:
    require(row["function"] in (*SMOOTH, *KINKED, *JOINT), "its link has an unknown function")
    require(row["function"] != "curve" or len(knots[0]) > 1, "a curve of its link has no knots")
    return Term(**{name: row[name] for name in TERM_COLUMNS}, knots=knots)
