-- Whether these are the options of fql_private.summarise_histograms, so that the stored histograms can answer.

create or replace macro fql_private.is_default_histogram(bins, rule, low, high) as
coalesce(bins = 20 and rule = 'rate', false) and low is null and high is null;
