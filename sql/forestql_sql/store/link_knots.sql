-- The curves of fql.link_steps, such as those of isotonic calibration. A curve is straight between its knots, and flat
-- beyond the first and the last.
-- Grain: one row per model, step, member, output and knot.
-- Columns:
--   model: The model's name.
--   step: The step's number in fql.link_steps.
--   member: The member's number within that step.
--   output: The class or target.
--   x: The number that the curve is given.
--   y: The number that it returns.

create table fql.link_knots (
    model varchar collate "binary" not null,
    step integer not null,
    member integer not null,
    output varchar collate "binary" not null,
    x double not null,
    y double not null
);
