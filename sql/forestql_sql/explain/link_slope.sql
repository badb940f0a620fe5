-- How much a prediction moves for each unit of score, between two scores. Over a stretch shorter than 1e-5, rounding
-- would swamp the slope, so that is the least that is measured.

create or replace macro fql_private.link_slope(link, one, other) as
(
    fql_private.link(link, (one + other + greatest(abs(one - other), 1e-5)) / 2)
    - fql_private.link(link, (one + other - greatest(abs(one - other), 1e-5)) / 2)
) / greatest(abs(one - other), 1e-5);
