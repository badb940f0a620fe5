"""Why a Pipeline cannot be folded into its splits, in the user's terms."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sklearn.utils import get_tags

from forestql.errors import ForestQLError, listed
from forestql.importers.pipelines.columns import InputColumn, Step

MAX_NAMED_OUTPUTS = 10
PASS_ROWS = "Pass rows=, a sample of the rows that the Pipeline takes"


class Unfoldable(ForestQLError):
    """A refusal to which the advice on explaining the estimator alone is added."""

    output_names: tuple[Any, list[str]] | None = None  # A step that mixes columns, and what it called its outputs.


class Derives(Unfoldable):
    """A step has outputs that only derived= can give. `outputs` has their names, by index."""

    def __init__(self, step: Step, names: list[str], inputs: dict[int, list[str]]) -> None:
        """`names` are those of all its outputs, and `inputs` has the columns that each such output is made from."""
        self.step, self.output_names = step, (step.fitted, names)
        self.outputs = {index: names[index] for index in inputs}
        super().__init__(_message(step, _derivations({names[index]: own for index, own in inputs.items()})))


def refuse_free_text(step: Step, names: Sequence[str]) -> None:
    """Refuse a step that says it takes documents, as vectorisers do."""
    with suppress(AttributeError):  # A user's own class may have no tags.
        tags = get_tags(step.fitted).input_tags
        if tags.string and not tags.two_d_array:
            raise _refusal(step, f"it reads {listed(names)} as free text.")


def cannot_run(step: Step | None, names: Sequence[str], error: Exception, has_sample: bool) -> ForestQLError:
    if has_sample:
        return _refusal(step, f"it fails on a row of {listed(names)} from rows=, with numbers as doubles ({error}).")
    return ForestQLError(
        f"forestql must try the Pipeline's {step} on {listed(names)}, and could not make up a row that it takes "
        f"({error}). {PASS_ROWS}."
    )


def fails_on_combinations(step: Step | None, names: Sequence[str], error: Exception) -> ForestQLError:
    return _refusal(step, f"it takes values of {listed(names)} one at a time that it refuses together ({error}).")


def reads_other_rows(step: Step, names: Sequence[str]) -> ForestQLError:
    return _refusal(
        step,
        f"what it makes of {listed(names)} in one row depends on the other rows that it is given. Have it learn what "
        "it needs in fit.",
    )


def not_monotone(step: Step | None, name: str, has_sample: bool) -> ForestQLError:
    return _refusal(
        step,
        f"what it makes of {name!r} is not monotone: it both rises and falls. If it turns only outside the values "
        "that you use, clip the column before it."
        + ("" if has_sample else " If the column holds labels or dates, pass rows=, a sample that shows this."),
    )


def hides_labels(source: InputColumn, has_sample: bool) -> ForestQLError:
    reason = f"it computes with the labels of {source.name!r}, so only real rows can tell which there are."
    return _refusal(source.changed_by, f"{reason} {_more_rows(has_sample)}")


def never_changes(step: Step | None, names: Sequence[str], has_sample: bool) -> ForestQLError:
    reason = f"the trees split on an output of it that no value tried in {listed(names)} has changed."
    return _refusal(step, f"{reason} {_more_rows(has_sample)}")


def too_many_copies(step: Step | None, names: Sequence[str]) -> ForestQLError:
    return _refusal(
        step,
        f"splits on separate ranges of {listed(names)}, such as one-hot bins, would make the trees too large. Encode "
        "bins as ordinal numbers, or limit the trees' depth.",
    )


def output_names(step: Any, output: Any) -> list[str]:
    """What a step calls its outputs."""
    if hasattr(output, "columns"):
        return [str(name) for name in output.columns]
    with suppress(Exception):  # Many steps cannot name them.
        return [str(name) for name in step.get_feature_names_out()]
    return [f"output_{index}" for index in range(output.shape[1] if output.ndim > 1 else 1)]


def _more_rows(has_sample: bool) -> str:
    return "Pass more rows in rows=, such as the training rows." if has_sample else f"{PASS_ROWS}, with every label."


def _derivations(inputs: dict[str, list[str]]) -> str:
    named = [f"{name!r} from {listed(own)}" for name, own in inputs.items()][:MAX_NAMED_OUTPUTS]
    if len(inputs) > len(named):
        return f"it derives {'; '.join(named)}; and {len(inputs) - len(named)} more."
    blanks = {name: f"<SQL over {', '.join(own)}>" for name, own in inputs.items()}
    return (
        f"it derives {'; '.join(named)}. If SQL can compute each from one row, complete this call:\n\n"
        f"    db.add(model, rows=sample, derived={json.dumps(blanks, ensure_ascii=False)})"
    )


def _refusal(step: Step | None, reason: str) -> Unfoldable:
    return Unfoldable(_message(step, reason))


def _message(step: Step | None, reason: str) -> str:
    return f"The Pipeline's {step} cannot be folded into the splits: {reason}"
