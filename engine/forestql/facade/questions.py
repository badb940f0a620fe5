"""An analyst's questions."""

from forestql.facade.base import StoredModel


class Questions(StoredModel):
    pass
