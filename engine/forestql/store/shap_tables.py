"""What shap.template.sql reads, beyond what the walk does."""

from typing import Any

import numpy as np
import pyarrow as pa

from forestql.model.compiled import CompiledModel


def shap_tables(model: CompiledModel, root_ids: np.ndarray) -> dict[str, pa.Table]:
    return {}


def shap_context(model: CompiledModel, tables: dict[str, pa.Table]) -> dict[str, Any]:
    return {}
