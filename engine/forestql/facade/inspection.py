"""How features and rows relate in a model."""

from forestql.facade.base import StoredModel


class Inspection(StoredModel):
    pass
