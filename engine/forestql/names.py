"""Finding columns by name."""

from collections import defaultdict
from collections.abc import Sequence

from forestql.errors import ForestQLError, listed

Names = str | Sequence[str] | None  # An option that takes one column's name or several.


def folded(name: str) -> str:
    """As fql_private.same_name: case and outer spaces do not count, and a space equals an underscore."""
    return name.strip(" ").lower().replace(" ", "_")


def names_of(option: Names) -> list[str]:
    return [option] if isinstance(option, str) else list(() if option is None else option)


def locate(wanted: Sequence[str], present: Sequence[str], role: str = "column") -> list[int]:
    """The place of each wanted name among those present."""
    if not wanted:
        return []
    places = defaultdict(list)
    for place, name in enumerate(present):
        places[folded(name)].append(place)
    found = {name: places[folded(name)] for name in wanted}
    if missing := [name for name in found if not found[name]]:
        raise ForestQLError(f"The rows have no {role} {listed(missing)}. They have: {listed(present)}.")
    if repeated := [name for name in found if len(found[name]) > 1]:
        raise ForestQLError(f"The rows have more than one {role} {listed(repeated)}.")
    return [found[name][0] for name in wanted]
