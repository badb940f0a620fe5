"""What a report was asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forestql.charts.saving import require_savable
from forestql.checks.argument_values import require_count
from forestql.errors import ForestQLError
from forestql.explanations.contributions import require_method
from forestql.names import Names

PAGES, PICTURES = (".html", ".htm"), (".png", ".svg")
SAMPLE_ROWS = {"path": 10_000, "shap": 2_000}


@dataclass(frozen=True)
class Request:
    """The arguments of Forest.report."""

    rows: Any
    target: Any
    key: str | None
    method: str
    sample: int | None
    features: Names
    outputs: Names
    title: str | None
    include: Any
    by: str | None
    reference: Any
    save_data: Any = None

    @property
    def sample_size(self) -> int:
        return self.sample or SAMPLE_ROWS[self.method]

    def included_keys(self) -> list[str]:
        """As text, since they may come from a command line. An iterator can be asked only once."""
        if self.include is None:
            return []
        if isinstance(self.include, Mapping):
            raise ForestQLError("include must be a list of keys, not a dict.")
        is_list = isinstance(self.include, Iterable) and not isinstance(self.include, str | bytes)
        return list(dict.fromkeys(map(str, self.include if is_list else [self.include])))

    def check(self, path: Path) -> None:
        """Before the work, not after it. The ending also keeps a store or a data file from being overwritten."""
        if path.suffix.lower() not in (*PAGES, *PICTURES):
            raise ForestQLError(
                f"A report's name must end in .html, or in .png or .svg for one row's waterfall, unlike {path.name!r}."
            )
        require_method(self.method)
        if self.sample is not None:
            require_count("sample", self.sample)
        for name in ("target", "key", "include", "by", "reference", "save_data"):
            if self.rows is None and getattr(self, name) is not None:
                raise ForestQLError(f"{name}= belongs to some rows. Give those too.")
        if self.by is not None and self.target is None:
            raise ForestQLError("by= breaks down the review against the true values. Name them with target=.")
        if self.save_data is None or path.parent != Path(self.save_data).expanduser():  # Else it is about to be made.
            require_savable(path)
