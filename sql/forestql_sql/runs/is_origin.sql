-- Whether some columns say what produced a row. Results of release 0.1.0 do not, though they may have a kept column
-- with one of these names, such as a method of payment.

create or replace macro fql_private.is_origin(model_id, method, scale) as
model_id is not null and scale is not null or method::varchar in ('path', 'shap', 'interventional_shap');
