-- The results that were stored with into=.
-- Grain: one row for each stored table.
-- Columns:
--   table_name: The table, in the main schema.
--   model: The model's name.
--   model_id: The model's id at the time. If fql.models has another, the model has since been replaced.
--   kind: What made it, such as explain or predict.
--   method: How contributions were computed: path, shap or interventional_shap; otherwise the same as kind.
--   scale: What its scores or contributions measure: the model's scale, rescaled_probability or rescaled_target.
--   source: The table or file name that the rows came from, or the type of the object.
--   n_rows: Number of rows that went in.
--   created_at: When it was stored, in UTC.
--   key: What row_key holds: the name of the key column, (index) for a DataFrame's unnamed index, or (position) for
--       the row's position from 0. NULL if it is not known, or if the result has no row_key.

create table fql.runs (
    table_name varchar not null,
    model varchar collate "binary" not null,
    model_id varchar not null,
    kind varchar not null,
    method varchar not null,
    scale varchar not null,
    source varchar,
    n_rows bigint,
    created_at timestamp not null,
    key varchar
);
