"""Reading a stored model back, for the kernels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from forestql.duck.session import Session

if TYPE_CHECKING:
    from forestql.model.compiled import CompiledModel


def load_model(session: Session, name: str) -> CompiledModel:
    from forestql.model.compiled import NEEDED, compile_model

    tables = {
        table: session.arrow(f"select {columns} from {table} where model = ? order by {order}", name)
        for table, (columns, order) in NEEDED.items()
    }
    return compile_model(tables)
