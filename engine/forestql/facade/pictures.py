"""Charts and the report."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from forestql.facade.base import StoredModel
from forestql.names import Names

if TYPE_CHECKING:

    from forestql.forest import Forest


class Pictures(StoredModel):
    def report(
        self,
        path: str | os.PathLike[str],
        rows: Any = None,
        target: Any = None,
        *,
        key: str | None = None,
        method: str = "path",
        sample: int | None = None,
        features: Names = None,
        outputs: Names = None,
        title: str | None = None,
    ) -> Path:
        """Write one HTML file that explains the model and needs no network.

        Rows add contributions and dependence. Their `target`, a column's name or an array, adds permutation
        importance and the worst predictions. Averages are taken over `sample` rows: by default 10,000, or 2,000
        for SHAP. `features` and `outputs` are those that the reader can pick; by default, as many as fit.
        """
        from forestql.report.page import Request, write_report

        request = Request(rows, target, key, method, sample, features, outputs, title)
        with self._job("report", None) as job:
            return write_report(cast("Forest", self), job, Path(path).expanduser(), request)
