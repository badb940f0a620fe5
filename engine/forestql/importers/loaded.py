"""A model that has been loaded, and what was saved beside it."""

from dataclasses import dataclass, field
from typing import Any

from forestql.importers.user_options import with_feature_names
from forestql.model.ensemble import Ensemble


@dataclass(frozen=True)
class Loaded:
    model: Any
    tags: dict[str, str] = field(default_factory=dict)
    feature_names: list[str] | None = None

    def with_names(self, ensemble: Ensemble) -> Ensemble:
        """The imported model, under the saved names if it has none of its own."""
        if ensemble.named or self.feature_names is None or len(self.feature_names) != ensemble.n_inputs:
            return ensemble
        return with_feature_names(ensemble, self.feature_names)
