"""What SQL makes of the arguments of `flips`: the decision, and the values to try.

These queries take far longer than searching a few rows, so each model keeps its latest answers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import pyarrow as pa

from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.explanations.flip_arguments import Arguments
from forestql.model.compiled import CompiledModel

Answer = TypeVar("Answer")

MAX_KEPT_ANSWERS = 16
TERMS = "map($4::varchar[], $5::varchar[]), map($6::varchar[], $7::varchar[])"  # directions and costs.
ERROR = f"""
    select fql_private.flip_error(
        $1, $8::varchar, $9::double, $2::varchar[], map($10::varchar[], $10::varchar[]), $3::varchar[], {TERMS}, $11
    )
"""
RULE = "from fql_private.decision_rule(?, ?::varchar, ?::double) order by position asc"
ALLOWED = """
    from fql_private.allowed_values($1, map($2::varchar[], list_transform($4::varchar[][], lambda given, i: case
        when ($3::boolean[])[i] then {'min': given[1], 'max': given[2]}::varchar else given::varchar
    end)))
"""
TRIED = f"""
    from fql_private.flip_values($1, 'fql_types', $8::integer[], $2::varchar[], $9::varchar, $3::varchar[])
    inner join fql_private.flip_terms($1, {TERMS}) using (position)
    order by value_index asc
"""

_kept: WeakKeyDictionary[CompiledModel, dict[Any, Any]] = WeakKeyDictionary()


class Checked(NamedTuple):
    arguments: Arguments
    rule: pa.Table  # From fql_private.decision_rule.
    allowed: pa.Table | None  # From fql_private.allowed_values.


def checked(context: Context, given: Arguments) -> Checked:
    """Invalid arguments are refused."""
    return _remembered(context.model, repr(given), lambda: _check(context.session, given))


def values_to_try(job: Job, plan: Checked, types: pa.Table) -> pa.Table:
    """fql_private.flip_values with each feature's terms, for columns of these types."""
    inputs = {} if plan.allowed is None else {"fql_allowed_values": plan.allowed}

    def query() -> pa.Table:
        with job.session.exposing(fql_types=types, **inputs):
            return job.session.arrow(TRIED, *_shared(plan.arguments), list(job.model.floats), next(iter(inputs), None))

    return _remembered(job.model, (repr(plan.arguments), types.schema.serialize().to_pybytes()), query)


def _check(session: Session, given: Arguments) -> Checked:
    limited = given.allowed[0]
    if error := session.run(ERROR, *_shared(given), given.output, given.cutoff, limited, given.max_changes)[0][0]:
        raise ForestQLError(error)
    allowed = session.arrow(ALLOWED, given.model, *given.allowed) if limited else None
    if allowed is not None and (errors := allowed["error_message"].drop_null().to_pylist()):
        raise ForestQLError(min(errors))
    return Checked(given, session.arrow(RULE, given.model, given.output, given.cutoff), allowed)


def _shared(given: Arguments) -> tuple[Any, ...]:
    """The first seven parameters of ERROR and TRIED."""
    return given.model, given.features, given.integers, *given.directions, *given.costs


def _remembered(model: CompiledModel, key: Any, compute: Callable[[], Answer]) -> Answer:
    answers = _kept.setdefault(model, {})
    answer: Answer = answers.pop(key) if key in answers else compute()
    answers[key] = answer
    if len(answers) > MAX_KEPT_ANSWERS:
        del answers[next(iter(answers))]
    return answer
