-- The equivalent of the threshold histogram for categorical features. Each split's gain is divided evenly among the
-- labels on the side with the higher value (`towards`), and again among those on the other side (`away`). Labels that
-- the model treats exactly like an unseen label receive their share, but are not listed.
-- Grain: one row per model, output, categorical feature and label that the model distinguishes from an unseen label.
-- Columns:
--   model: The model's name.
--   output: The class or target.
--   feature: The name of the categorical feature.
--   label: The label. NULL in the row for splits that separate only missing values.
--   towards: The label's part of the gain of the splits at which it raises the output.
--   away: The label's part of the gain of the splits at which it lowers the output.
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
