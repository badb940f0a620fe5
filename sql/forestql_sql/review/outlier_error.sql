-- The error message if a model has no target to be measured against, or else NULL.

create or replace macro fql_private.outlier_error(model_name, estimator) as
case
    when contains(estimator, 'IsolationForest')
        then concat('Model ''', model_name, ''' finds outliers, and has no target to be measured against.')
end;
