-- How sums of trees become predictions, for the models whose link is composite. Each member starts with one value for
-- each output: the intercept plus tree_weight times the sum of its trees' leaf values. A step turns a value into
-- `weight * function(factor * value + shift)` and adds that to next_member. The last step leaves the prediction.
-- Grain: one row per model, step, member and output.
-- Columns:
--   model: The model's name.
--   step: The step's number, starting from 0.
--   member: The member's number within the step, starting from 0. In step 0, it is as in fql.trees.
--   output: The class or target.
--   function: One of identity, logistic, exp, softplus, square (which keeps the sign), plain_square, log, logit, curve
--       (see fql.link_knots), softmax and normalize. The last two make the member's classes of one target add up to 1.
--   factor: What the value is multiplied by before the function.
--   shift: What is then added to it.
--   weight: What the function's result is multiplied by.
--   epsilon: The smallest number that log and logit take the logarithm of. It stands in for any smaller one.
--   next_member: The member of the next step that the result is added to.

create table fql.link_steps (
    model varchar collate "binary" not null,
    step integer not null,
    member integer not null,
    output varchar collate "binary" not null,
    function varchar not null,
    factor double not null,
    shift double not null,
    weight double not null,
    epsilon double not null,
    next_member integer not null
);
