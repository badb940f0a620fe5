"""Finding columns by name."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from forestql.errors import ForestQLError, listed

Names = str | Sequence[str] | None  # An option that takes one column's name or several.


def folded(name: str) -> str:
    """A name as fql_private.same_name compares it: without case or outer spaces, and with underscores for spaces."""
    return name.strip(" ").lower().replace(" ", "_")


def names_of(option: Names) -> list[str]:
    """The option's names as a list."""
    if option is None:
        return []
    return [option] if isinstance(option, str) else list(option)


def locate(wanted: Sequence[str], present: Sequence[str], role: str = "column") -> list[int]:
    """The index of each wanted name among those present."""
    if not wanted:
        return []
    indices = defaultdict(list)
    for index, name in enumerate(present):
        indices[folded(name)].append(index)
    found = {name: indices[folded(name)] for name in wanted}
    if missing := [name for name in found if not found[name]]:
        raise ForestQLError(f"The rows have no {role} {listed(missing)}. They have: {listed(present)}.")
    _refuse_repeated([name for name in found if len(found[name]) > 1], role)
    return [found[name][0] for name in wanted]


def require_unique(names: Sequence[str]) -> None:
    """Refuse columns whose names cannot be told apart."""
    counts = Counter(map(folded, names))
    _refuse_repeated([name for name in dict.fromkeys(names) if counts[folded(name)] > 1], "column")


def _refuse_repeated(names: list[str], role: str) -> None:
    if names:
        raise ForestQLError(f"The rows have more than one {role} {listed(names)}.")
