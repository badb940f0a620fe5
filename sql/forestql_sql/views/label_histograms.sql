-- The threshold histogram's counterpart for categories. Each split's gain is shared evenly among the labels on
-- the side with the higher value, as `towards`, and again among those on the other side, as `away`.
-- Grain: one row for each model, output, category and label.
-- Columns:
--   model: The model's name.
--   output: The class or target.
--   feature: The category's column.
--   label: The label. NULL on the line for splits that set only gaps apart.
--   towards: Its share of the gain of the splits at which it raises the output.
--   away: Its share of the gain of those at which it lowers the output.
--   net: towards less away.

create or replace view fql.label_histograms as
select
    model,
    output,
    feature,
    label,
    towards,
    away,
    net
from fql_private.stored_label_histograms;
