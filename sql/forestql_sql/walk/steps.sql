-- A model's fql_private.stored_steps, for rows whose features at the positions `floats` are scaled in float32.
-- Grain: one row for each split and output that its tree feeds.

create or replace macro fql_private.steps(model, floats) as table
    with fql_given as (
        select floats as positions
    )

    select
        s.step,
        s.output_position,
        s.feature_position,
        s.left_labels,
        s.left_step,
        s.right_step,
        s.left_change,
        s.right_change,
        s.float_boundary is not null and list_contains(given.positions, s.feature_position) as is_float,
        case when is_float then s.float_boundary else s.boundary end as boundary,
        case when is_float then s.float_gap_goes_left else s.gap_goes_left end as gap_goes_left,
        case when is_float then s.float_special_goes_left else s.special_goes_left end as special_goes_left
    from fql_private.stored_steps as s
    cross join fql_given as given
    where s.model = model;
