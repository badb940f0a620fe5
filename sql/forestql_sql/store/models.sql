-- The models in this store. A score is the output's intercept plus tree_weight times the sum of the leaf values,
-- unless the model has several members.
-- Grain: one row per model.
-- Columns:
--   model: The name under which the model was added.
--   library: The library that fitted the model.
--   library_version: The version of the library that the model was checked against.
--   estimator: The model's class, with the classes of any models inside it in parentheses.
--   task: The kind of prediction: binary, multiclass or regression.
--   scale: The scale of scores and contributions: probability, log_odds, target, log, log1p, sqrt,
--       transformed_target, uncalibrated_probability, uncalibrated_log_odds, path_length or raw. With several members,
--       it is rescaled_probability or rescaled_target.
--   link: The function that turns a score into a prediction: identity, logistic, softmax, exp, softplus or square.
--       It is composite if it takes the steps in fql.link_steps.
--   n_trees: The number of trees.
--   n_nodes: The number of nodes, including leaves.
--   n_features: The number of features.
--   n_outputs: The number of outputs.
--   n_inputs: The number of columns that the model was fitted on, including any that a Pipeline drops.
--   is_boosted: Whether the trees were fitted to gradients, as in XGBoost and LightGBM, rather than to the target.
--   tree_weight: The weight of each tree: 1 / n_trees if the trees are averaged, and 1 if they are summed.
--   model_id: An identifier that changes whenever the model is replaced.
--   added_at: When the model was added, in UTC.
--   absent_is_missing: True if an entry that a sparse matrix omits is a missing value, as in XGBoost, and false if it
--       is zero. NULL if it is neither, in which case sparse matrices are refused.
--   rounds_integer_arrays: Whether the library reads a NumPy array of integers as float32, as LightGBM does.
--   arrow_precision: The precision in which a Pipeline scales the float32 columns of a polars frame or Arrow table:
--       double or float32. NULL if it has no scaler, or if it uses both precisions, in which case such columns are
--       refused.
--   tags: What the user recorded about the model, such as the run that trained it, as a JSON object of texts.
--       NULL if there is nothing.
--   n_members: The number of models inside this one whose trees do not add up on one scale, or 1. If there are several,
--       the score is the prediction.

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
    arrow_precision varchar,
    tags varchar,
    n_members integer not null default 1
);
