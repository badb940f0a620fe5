-- A share or a probability as text. It keeps two significant digits of its distance from 0% or from 100%, whichever is
-- nearer, as in 0.13%, 23% and 99.5%.

create or replace macro fql_private.percent(share) as
regexp_replace(
    format(
        '{:.4f}',
        round(abs(100 * share), least(1 - floor(log10(greatest(100 * least(share, 1 - share), 1e-9))), 4)::integer)
    ),
    '[.]?0+$',
    ''
) || '%';
