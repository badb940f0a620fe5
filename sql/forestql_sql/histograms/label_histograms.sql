-- The threshold histogram's counterpart for categories. Each split's gain is shared evenly among the labels on
-- the side with the higher value, as `towards`, and again among those on the other side, as `away`. Labels
-- that the model treats exactly as it treats an unseen one take their shares, but are not listed.
-- Grain: one row for each model, output, category and label that the model tells apart from an unseen one.
-- Columns:
--   model: The model's name.
--   output: The class or target.
--   feature: The category's column.
--   label: The label. NULL on the row for splits that set only missing values apart.
--   towards: Its share of the gain of the splits at which it raises the output.
--   away: Its share of the gain of those at which it lowers the output.
--   net: `towards - away`.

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
