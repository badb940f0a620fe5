-- Every model that has been added, even if it has since been replaced or removed. Results name one by its model_id.
-- Grain: one row per model and version.
-- Columns:
--   model: The model's name.
--   version: 1 for the first model that was added under this name, 2 for the next, and so on.
--   model_id: The id that it had in fql.models.
--   estimator: The model's class in its library.
--   task: As in fql.models.
--   target: The name of the predicted column. NULL if there are several.
--   tags: As in fql.models.
--   cutoffs: The outputs that have a cutoff in fql.outputs, as a JSON list. NULL if none has.
--   added_at: When it was added, in UTC.
--   retired_at: When it was replaced or removed, in UTC. NULL if it is still in the store.

create table fql.versions (
    model varchar collate "binary" not null,
    version integer not null,
    model_id varchar not null,
    estimator varchar not null,
    task varchar not null,
    target varchar collate "binary",
    tags varchar,
    cutoffs varchar,
    added_at timestamp not null,
    retired_at timestamp
);
