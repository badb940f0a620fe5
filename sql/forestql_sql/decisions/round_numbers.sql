-- A list of round numbers from low to high: 100 to 1,000 even steps, and the numbers with two significant digits in the
-- four highest powers of ten. They are made from text, so that each is the double that a person would type.

create or replace macro fql_private.round_numbers(low, high) as
list_filter(
    flatten(list_transform([floor(log10(high - low))::integer - 2], lambda power: list_transform(
        range(floor(low / 10 ** power)::bigint, ceil(high / 10 ** power)::bigint + 1),
        lambda steps: (steps || 'e' || power)::double
    )))
    || flatten(list_transform(
        list_transform(range(-4, 0), lambda below: floor(log10(greatest(abs(low), abs(high))))::integer + below),
        lambda power: list_transform(range(-99, 100), lambda digits: (digits || 'e' || power)::double)
    )),
    lambda number: number between low and high
);
