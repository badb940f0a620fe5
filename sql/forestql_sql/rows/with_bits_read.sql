-- A row's numbers, with each BIT column read by its digits, as text is. A cast takes a BIT for a double's own bits.
-- The three lists have an entry for each feature.

create or replace macro fql_private.with_bits_read(numbers, texts, types) as
case
    when not list_contains(types, 'BIT') then numbers
    else list_transform(
        numbers,
        lambda number, i: case when types[i] = 'BIT' then try_cast(texts[i] as double) else number end  -- noqa: LT01
    )
end;
