"""What all writes share."""

from forestql.duck.arrow_tables import ROW_GROUP, declared_type, in_pieces
from forestql.duck.atomic_files import require_new, require_writable, written_aside
from forestql.duck.clock import now

__all__ = ["ROW_GROUP", "declared_type", "in_pieces", "now", "require_new", "require_writable", "written_aside"]
