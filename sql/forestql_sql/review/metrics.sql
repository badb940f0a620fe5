-- The metrics of fql.performance and of permutation importance.
--   task: Which models have it: classifiers, regression or any.
--   level: In a target with more than two classes, whether each class has it, the target as a whole, or both. With both,
--       the target's is the mean over its classes.
--   best: Which values are better: high, low or zero. NULL if none are.
--   other_names: What scikit-learn calls it. Those that end in _macro are only for more than two classes.
-- Grain: one row per metric.

create or replace view fql_private.metrics as
select * from (
    values
        (1, 'r2', 'regression', 'class', 'high', false, ['r2_score']),
        (2, 'mae', 'regression', 'class', 'low', false, ['mean_absolute_error', 'neg_mean_absolute_error']),
        (3, 'mse', 'regression', 'class', 'low', false, ['mean_squared_error', 'neg_mean_squared_error']),
        (4, 'rmse', 'regression', 'class', 'low', false, ['root_mean_squared_error', 'neg_root_mean_squared_error']),
        (5, 'auc', 'classifiers', 'both', 'high', false, ['roc_auc', 'roc_auc_score', 'roc_auc_ovr']),
        (6, 'average_precision', 'classifiers', 'both', 'high', false, ['average_precision_score']),
        (7, 'log_loss', 'classifiers', 'target', 'low', false, ['neg_log_loss']),
        (8, 'brier', 'classifiers', 'target', 'low', false, ['brier_score', 'brier_score_loss', 'neg_brier_score']),
        (9, 'calibration_error', 'classifiers', 'both', 'low', false, ['calibration']),
        (10, 'accuracy', 'classifiers', 'target', 'high', true, ['accuracy_score']),
        (11, 'balanced_accuracy', 'classifiers', 'target', 'high', true, ['balanced_accuracy_score']),
        (12, 'precision', 'classifiers', 'both', 'high', true, ['precision_score', 'precision_macro']),
        (13, 'recall', 'classifiers', 'both', 'high', true, ['recall_score', 'recall_macro']),
        (14, 'f1', 'classifiers', 'both', 'high', true, ['f1_score', 'f1_macro']),
        (15, 'false_positive_rate', 'classifiers', 'class', 'low', true, []),
        (16, 'selection_rate', 'classifiers', 'class', null, true, []),
        (17, 'selection_ratio', 'classifiers', 'class', null, true, []),
        (18, 'mean_prediction', 'any', 'class', null, false, []),
        (19, 'target_mean', 'any', 'class', null, false, []),
        (20, 'bias', 'any', 'class', 'zero', false, []),
        (21, 'calibration_curve', 'any', 'class', null, false, [])
) as metrics (position, metric, task, level, best, needs_decision, other_names);
