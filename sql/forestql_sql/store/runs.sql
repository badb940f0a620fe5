-- The results that were stored with into=.
-- Grain: one row per stored table and period.
-- Columns:
--   table_name: The name of the result's table, which is in the main schema.
--   model: The model's name.
--   model_id: The model's id when the result was stored. fql.versions says which version that was.
--   kind: The method that made the result, such as explain or predict.
--   method: How contributions were computed: path, shap or interventional_shap. For other results, the same as kind.
--   scale: The scale of the scores or contributions: the model's own scale, rescaled_probability or rescaled_target.
--   source: The name of the table or file that the rows came from, or the type of the Python object.
--   n_rows: The number of input rows.
--   created_at: When the rows were stored, or last added to, in UTC.
--   key: What row_key holds: the name of the key column, (index) for a DataFrame's unnamed index, or (position) for the
--       row's position from 0. NULL if it is not known, or if the result has no row_key.
--   period: The period, as text. NULL if the result has none.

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
    key varchar,
    period varchar collate "binary"
);
