"""Models made of other models: one followed by a function, a mean of several, or several side by side.

Whatever is linear is folded into the leaves and intercepts. The rest becomes the steps of a composite link.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from forestql.errors import ForestQLError
from forestql.importers.merging import merged, with_one_output_per_tree, with_total_gain
from forestql.model.ensemble import Ensemble, Output, with_intercepts
from forestql.model.links import COMPOSITE, PLAIN_LINKS, Step, Term, rescaled_name

Names = Sequence[str] | None


def wrapped_in(ensemble: Ensemble, wrapper: object) -> Ensemble:
    return replace(ensemble, estimator=f"{type(wrapper).__name__}({ensemble.estimator})")


def followed_by(ensemble: Ensemble, *rows: Sequence[Term]) -> Ensemble:
    """The model whose predictions go on through these steps, each a term for every output. Its scale is unchanged."""
    steps = (*ensemble.steps, *(Step(tuple(terms)) for terms in rows))
    return _simplified(replace(ensemble, link=COMPOSITE, composite_steps=steps))


def mean_of(members: Sequence[Ensemble], weights: Sequence[float] | None, names: Names) -> Ensemble:
    """The weighted mean of the predictions of models with the same outputs."""
    if len(members) == 1:
        return members[0]
    given = np.ones(len(members)) if weights is None else np.array(weights, float)
    if len({member.tree_outputs is None for member in members}) > 1:
        members = [with_one_output_per_tree(member) for member in members]
    members = [with_total_gain(member, share) for member, share in zip(members, given / given.sum(), strict=True)]
    if any(member.steps for member in members):
        return _pooled(members, given / given.sum(), names)
    # In a mean of forests of one size, the leaves then keep their values.
    sizes = np.array([round(1 / member.tree_weight) for member in members])
    size = sizes.sum() if not any(member.is_boosted for member in members) else 1
    factors = given * size / (given.sum() * sizes)
    mean = merged([_times(member, factor) for member, factor in zip(members, factors, strict=True)], names)
    intercepts = np.average([_intercepts(member) for member in members], axis=0, weights=given)
    scale = mean.scale if all(member.scale == mean.scale for member in members) else "target"
    return replace(mean, outputs=with_intercepts(mean.outputs, intercepts), tree_weight=1 / size, scale=scale)


def side_by_side(parts: Sequence[Ensemble], names: Names) -> Ensemble:
    """One model with the outputs of them all."""
    first, widths = parts[0], [len(part.outputs) for part in parts]
    shifted = []
    for part, start in zip(map(with_one_output_per_tree, parts), np.cumsum([0, *widths]), strict=False):
        part = with_total_gain(_times(part, part.tree_weight / first.tree_weight), 1 / len(parts))
        shifted.append(replace(part, tree_outputs=part.tree_outputs + start))
    steps = []
    if len({tuple(step.next_members for step in part.steps if step.pools) for part in parts}) > 1:
        raise ForestQLError(
            "The models for the targets are made of different numbers of models. Add each of estimators_ under a name "
            "of its own: each then gives its target's predictions."
        )
    for own in _aligned(parts):
        by_member = [np.arange(len(step.terms)).reshape(-1, width) for step, width in zip(own, widths, strict=True)]
        terms = [
            step.terms[position]
            for member in range(len(own[0].next_members))
            for step, positions in zip(own, by_member, strict=True)
            for position in positions[member]
        ]
        steps.append(Step(tuple(terms), own[0].next_members))
    scale = first.scale
    if any(part.scale != scale for part in parts):
        scale = "transformed_target" if first.task == "regression" else "raw"
    whole = replace(
        merged(shifted, names),
        outputs=[output for part in parts for output in part.outputs],
        scale=scale,
        link=COMPOSITE,
        composite_steps=tuple(steps),
        tree_members=None if first.n_members == 1 else np.concatenate([part.tree_members for part in shifted]),
    )
    return _simplified(whole)


def with_other_class(ensemble: Ensemble) -> Ensemble:
    """A binary classifier, as a model of the class that its output is not."""
    (output,) = ensemble.outputs
    # The other class has 1 - probability, and the negative of the log-odds.
    whole = 0.0 if ensemble.is_boosted else 1.0
    other = Output(output.target, output.other_label, output.label, -output.intercept + 0.0)
    if output.cutoff is not None:
        other = replace(other, cutoff=1 - output.cutoff, cutoff_is_inclusive=not output.cutoff_is_inclusive)
    flipped = replace(
        ensemble,
        outputs=[other],
        nodes=replace(ensemble.nodes, value=whole - ensemble.nodes.value),
        predict=lambda rows: 1 - ensemble.predict(rows),
    )
    if ensemble.link != COMPOSITE:
        return flipped
    # The steps stay as they are, between one that gives them their old sums and one that turns the result around.
    totals = ensemble.summed(np.full((len(ensemble.nodes.roots), 1), whole)) - output.intercept
    steps = _after_line(ensemble.steps, np.full(len(totals), -1.0), totals)
    return replace(flipped, composite_steps=(*steps, Step((Term(factor=-1.0, shift=1.0),))))


def _pooled(members: Sequence[Ensemble], shares: np.ndarray, names: Names) -> Ensemble:
    """A mean of models that have links. Each keeps its own sums, and the last step adds up their predictions."""
    n_outputs, steps = len(members[0].outputs), []
    for own in _aligned(members):
        starts = np.cumsum([0, *(max(step.next_members) + 1 for step in own)]).tolist()
        next_members = [start + each for step, start in zip(own, starts, strict=False) for each in step.next_members]
        steps.append(Step(tuple(term for step in own for term in step.terms), tuple(next_members)))
    steps.append(Step(tuple(Term(weight=share) for share in shares.repeat(n_outputs).tolist()), (0,) * len(members)))
    factors = np.concatenate([np.full(each.n_members * n_outputs, each.tree_weight) for each in members])
    shifts = np.concatenate([np.tile(_intercepts(each), each.n_members) for each in members])
    starts = np.cumsum([0, *(each.n_members for each in members)]).tolist()
    tree_members = [
        start + (np.zeros(len(each.nodes.roots), np.int64) if each.tree_members is None else each.tree_members)
        for each, start in zip(members, starts, strict=False)
    ]
    return replace(
        merged(members, names),
        outputs=with_intercepts(members[0].outputs, np.zeros(n_outputs)),
        scale=rescaled_name(members[0].task),
        link=COMPOSITE,
        composite_steps=_after_line(steps, factors, shifts),
        tree_members=np.concatenate(tree_members),
        tree_weight=1.0,
    )


def _aligned(models: Sequence[Ensemble]) -> list[list[Step]]:
    """The models' steps, to be taken together. A model that is about to pool waits for the others to get there."""
    waiting, sizes = [list(model.steps) for model in models], [model.n_members for model in models]
    aligned = []
    while any(waiting):
        pooling = all(steps[0].pools for steps in waiting if steps)
        aligned.append(
            [
                steps.pop(0)
                if steps and steps[0].pools == pooling
                else Step((Term(),) * size * len(model.outputs), tuple(range(size)))
                for model, steps, size in zip(models, waiting, sizes, strict=True)
            ]
        )
        sizes = [max(step.next_members) + 1 for step in aligned[-1]]
    return aligned


def _after_line(steps: Sequence[Step], factors: np.ndarray, shifts: np.ndarray) -> tuple[Step, ...]:
    """The same steps, for sums that must first be multiplied and shifted."""
    terms = tuple(
        term._replace(factor=term.factor * factor, shift=term.shift + term.factor * shift)
        for term, factor, shift in zip(steps[0].terms, factors.tolist(), shifts.tolist(), strict=True)
    )
    return (steps[0]._replace(terms=terms), *steps[1:])


def _simplified(ensemble: Ensemble) -> Ensemble:
    """With a plain link, if its steps amount to a line followed by one."""
    steps = [step for step in ensemble.steps if step.pools or set(step.terms) != {Term()}]
    ensemble = replace(ensemble, composite_steps=tuple(steps))
    if not steps:
        return replace(ensemble, link="identity")
    link, *others = {term.function for term in steps[0].terms}
    mixes_targets = link == "softmax" and len({output.target for output in ensemble.outputs}) > 1
    # A forest's leaves stay shares of its classes, which majority_side counts on.
    holds_shares = ensemble.task != "regression" and not ensemble.is_boosted
    is_plain = link in PLAIN_LINKS and not others and all(term.weight == 1 for term in steps[0].terms)
    if len(steps) > 1 or not is_plain or mixes_targets or holds_shares:
        return ensemble
    factors, shifts = np.array([(term.factor, term.shift) for term in steps[0].terms]).T
    intercepts = factors * _intercepts(ensemble)
    if ensemble.is_boosted:
        intercepts, shifts = intercepts + shifts, np.zeros_like(shifts)
    nodes = ensemble.nodes
    output = slice(None) if ensemble.tree_outputs is None else ensemble.tree_outputs[nodes.tree, np.newaxis]
    # Averaged trees take the shift themselves, so that their nodes hold means of the target.
    n_trees = ensemble.summed(np.ones((len(nodes.roots), nodes.value.shape[1]))) - _intercepts(ensemble)
    return replace(
        ensemble,
        link=link,
        composite_steps=(),
        outputs=with_intercepts(ensemble.outputs, intercepts),
        nodes=replace(nodes, value=nodes.value * factors[output] + (shifts / n_trees)[output]),
    )


def _times(ensemble: Ensemble, factor: float) -> Ensemble:
    return replace(ensemble, nodes=replace(ensemble.nodes, value=ensemble.nodes.value * factor))


def _intercepts(ensemble: Ensemble) -> np.ndarray:
    return np.array([output.intercept for output in ensemble.outputs])
