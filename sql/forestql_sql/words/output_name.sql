-- What to call an output whose class has no title of its own. `title` is the target's, and `task` and `target` are as in
-- fql.versions. A model whose target was never named calls it target. Warehouses use this too.

create or replace macro fql_private.output_name(output, task, target, title) as
case
    when task = 'regression' then coalesce(case when target is not null then title end, output)
    when task = 'binary' and title is not null then title
    when coalesce(title, nullif(target, 'target')) is not null then coalesce(title, target) || ' = ' || output
    else '"' || output || '"'
end;
