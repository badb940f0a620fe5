-- What a scale measures. A forest's probabilities and a booster's rescaled ones can be read together.

create or replace macro fql_private.plain_scale(scale) as replace(scale, 'rescaled_', '');
