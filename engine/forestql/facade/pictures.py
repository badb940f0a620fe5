"""Charts and the report."""

from forestql.facade.base import StoredModel


class Pictures(StoredModel):
    pass
