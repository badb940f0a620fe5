"""Charts and the report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from forestql.facade.base import StoredModel

if TYPE_CHECKING:
    import pandas as pd

    from forestql.charts.picture import Chart


def chart(
    result: pd.DataFrame | Mapping[str, pd.DataFrame],
    kind: str | None = None,
    *,
    output: Any = None,
    feature: str | None = None,
    row: Any = None,
    top: int | None = None,
) -> Chart:
    """The Altair chart that suits a result, whether a method or SQL returned it.

    A dict of named average contributions sets them side by side. `output`, `feature` and `row` (a row's key) pick
    from a result that has several. `top` is how many features or labels are shown.
    """
    from forestql.charts.choosing import draw

    return draw(result, kind, output=output, feature=feature, row=row, top=top)


class Pictures(StoredModel):
    pass
