-- The error message if a model's predictions cannot be compared with an outcome, or else NULL. The arguments are columns
-- of fql.models.

create or replace macro fql_private.review_error(model_name, estimator, link, scale) as
case
    when contains(estimator, 'IsolationForest')
        then concat('Model ''', model_name, ''' finds outliers, and has no target to be measured against.')
    when link = 'identity' and scale = 'log_odds'
        then concat('Model ''', model_name, ''' predicts log-odds, and a classifier is measured by its probabilities.')
end;
