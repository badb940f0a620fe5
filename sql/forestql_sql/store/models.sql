-- The models in this store. A score is the output's intercept plus tree_weight times the sum of the leaf values.
-- Grain: one row for each model.
-- Columns:
--   model: The name it was added under.
--   library: The library that fitted it.
--   library_version: The version of the library that it was checked against.
--   estimator: Its class in that library.
--   task: binary, multiclass or regression.
--   scale: What scores and contributions measure: probability, log_odds, target, log, sqrt or raw.
--   link: What turns a score into a prediction: identity, logistic, softmax, exp, softplus or square.
--   n_trees: Number of trees.
--   n_nodes: Number of nodes, leaves included.
--   n_features: Number of features.
--   n_outputs: Number of outputs.
--   n_inputs: Number of columns it was fitted on, with any that a Pipeline drops.
--   is_boosted: Whether its trees were fitted to gradients, as in XGBoost and LightGBM, and not to the target.
--   tree_weight: One over the number of trees where they are averaged, and 1 where they are summed.
--   model_id: Changes whenever the model is replaced.
--   added_at: When it was added, in UTC.
--   absent_is_missing: Whether an entry that a sparse matrix leaves out is a missing value, as in XGBoost, or zero.
--       NULL if it is neither, and sparse matrices are refused.
--   rounds_integer_arrays: Whether the library reads a NumPy array of integers as float32, as LightGBM does.
--   arrow_precision: What a Pipeline scales the float32 columns of a polars frame or Arrow table in: double or float32.
--       NULL if it has no scaler, or if it uses both and such columns are refused.

create table fql.models (
    model varchar collate "binary" not null,
    library varchar not null,
    library_version varchar not null,
    estimator varchar not null,
    task varchar not null,
    scale varchar not null,
    link varchar not null,
    n_trees integer not null,
    n_nodes bigint not null,
    n_features integer not null,
    n_outputs integer not null,
    n_inputs integer not null,
    is_boosted boolean not null,
    tree_weight double not null,
    model_id varchar not null,
    added_at timestamp not null,
    absent_is_missing boolean,
    rounds_integer_arrays boolean not null,
    arrow_precision varchar
);
