"""A model's annotations as they are now, in the form that reasons.template.sql writes into its query."""

import re
import unicodedata
from typing import Any, NamedTuple

from forestql.duck.session import Session
from forestql.warehouse.features import Row

# The formats that every engine can follow: a fixed number of decimals, with any text around it.
FIXED_DECIMALS = re.compile(r"(?P<before>[^{}]*)\{0?:(?P<comma>,?)\.(?P<decimals>\d)f\}(?P<after>[^{}]*)")


class Style(NamedTuple):
    """How to write a number. These are the choices that fql_private.with_unit makes."""

    factor: int = 1
    digits: int = 3  # Significant ones.
    decimals: int = -1  # A fixed number of them, in place of `digits`.
    commas_from: float = 9999.5
    before: str = ""
    currency: str = ""  # It follows the minus sign.
    after: str = ""


def read_wording(session: Session, model: Row, scale: str) -> dict[str, Any]:
    notes = session.arrow("from fql_private.notes where model = ? order by all", model["model"]).to_pylist()
    own = {note["feature"]: note for note in notes if note["label"] is None}
    target = own.pop("(target)", {"unit": None, "pattern": None})
    outputs = session.run("from fql_private.warehouse_outcomes(?, ?)", model["model"], scale)
    is_probability = scale.endswith("probability")
    score_style = Style(factor=100 if is_probability else 1, digits=2)
    return {
        "features": [note | {"sum_name": _sum_name(note)} for note in own.values()],
        "labels": [note for note in notes if note["label"] is not None and note["feature"] != "(target)"],
        "styles": {name: _style(note) for name, note in own.items()},
        "plain_style": Style(),
        "amount_style": _style(target) if scale.endswith("target") else score_style,
        "is_probability": is_probability,
        "outcomes": dict(outputs),
        "version": session.run("select version from fql.versions where model_id = ?", model["model_id"])[0][0],
    }


def _sum_name(note: Row) -> str | None:
    """What a feature has in common with those that it is added up with."""
    if note["group_name"]:
        return f"group {note['group_name']}"
    return f"reason {note['reason']}" if note["reason"] else None


def _style(note: Row) -> Style:
    if fixed := FIXED_DECIMALS.fullmatch(note["pattern"] or ""):
        commas_from = 0.0 if fixed["comma"] else 1e300
        return Style(
            decimals=int(fixed["decimals"]), commas_from=commas_from, before=fixed["before"], after=fixed["after"]
        )
    if (unit := note["unit"]) is None:
        return Style()
    if unit == "%":
        return Style(factor=100, digits=2, after="%")
    if re.fullmatch("[A-Z]{0,2}.", unit) and unicodedata.category(unit[-1]) == "Sc":
        return Style(currency=unit)
    return Style(after=f" {unit}")
