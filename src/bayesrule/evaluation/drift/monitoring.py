"""Monitoring, from a model and a source of new rows to a `Drift`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from bayesrule.base.errors import InputError, warn
from bayesrule.base.names import label_text, listing
from bayesrule.base.types import Array
from bayesrule.data.source import Source
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import Rule
from bayesrule.evaluation.drift import new_rows
from bayesrule.evaluation.drift.columns import Shares
from bayesrule.evaluation.drift.impact import impacts
from bayesrule.evaluation.drift.outputs import Expected, Worth
from bayesrule.evaluation.drift.result import Change, Drift, NewLevels, Performance, Posteriors
from bayesrule.evaluation.drift.totals import Totals, focus_of, total
from bayesrule.models.fitted import FittedModel
from bayesrule.models.reference.events import TARGET, Event
from bayesrule.training.prediction import find_rule

__all__ = ["Drift", "monitor"]


def monitor(model: FittedModel, source: Source, policy: Policy) -> Drift:
    if (reference := model.reference) is None:
        raise InputError(
            "This model keeps no reference of its training rows, so new rows cannot be compared "
            "with them. It comes from an earlier release or an estimator. Fit it again."
        )
    if columns := policy.cost_columns:
        raise InputError(
            f"A model keeps no amounts of {listing(columns)}, so it cannot say what cost to expect "
            "with them. Give each cost as a number, or evaluate the model on labelled rows."
        )
    schema, events = model.schema, reference.events
    selection, rule = new_rows.select(schema, source), find_rule(model, policy, source)
    sample = new_rows.sample(reference, schema, source, selection)
    totals = source.total(partial(total, model, events, rule), selection)
    notes = [*totals.notes.values(), *totals.unreadable.notes(totals.rows)]
    for note in notes:
        warn(note)
    shares = Shares(reference, schema, events.shares(totals.hits, totals.weight), sample.effective)
    moved = shares.moved()
    each, together = impacts(model, reference, rule, sample.rows, [c.position for c in moved])
    # A prior cannot reweight rows that lack one of its classes.
    complete = (totals.outputs.labelled[:-1, 0] > 0)[rule.prior > 0].all()
    stated = rule.prior if isinstance(policy.prior, Mapping) and complete else None
    expected = Expected.of(model, reference, rule, stated)
    worth = Worth.of_sample(model, rule, sample, totals.outputs.balance(stated))
    return Drift(
        rows=totals.rows,
        columns=tuple(replace(column, impact=each.get(column.position)) for column in moved),
        impact=together,
        detectable=shares.detectable,
        new_levels=_new_levels(shares, totals),
        new_gaps={schema.used_names[j]: rows for j, rows in totals.gaps.most_common()},
        posteriors=_posteriors(model, rule, expected, totals, worth),
        performance=_performance(rule, stated, expected, totals, shares, worth),
        rule=rule,
        notes=(*schema.notes(source), *notes, *rule.remarks),
        shares=shares,
        paths=tuple(map(Path, getattr(source, "paths", ()))),
    )


def _new_levels(shares: Shares, totals: Totals) -> dict[str, NewLevels]:
    reference = shares.reference
    return {
        shares.schema.used_names[j]: NewLevels(
            rows,
            totals.rows * float(reference.high[reference.events.span(j, Event.OTHER)].sum()),
            label_text(totals.examples.get(j, "")),
        )
        for j, rows in totals.unseen.most_common()
    }


def _posteriors(
    model: FittedModel, rule: Rule, expected: Expected | None, totals: Totals, worth: Worth
) -> Posteriors:
    def changes(name: str) -> list[Change]:
        now = (getattr(totals.outputs, name) / totals.weight).tolist()
        before = getattr(expected.usual, name).tolist() if expected else [None] * len(now)
        return [*map(Change, before, now)]

    (*means, doubt), focus = changes("posterior"), focus_of(model)
    now = totals.outputs.posterior / totals.weight
    return Posteriors(
        dict(zip(rule.classes, means, strict=True)),
        doubt,
        dict(zip(rule.actions, changes("actions"), strict=False)),
        None if focus is None else rule.classes[focus],
        tuple(changes("histogram")),
        expected.posterior_p_value(now, worth) if expected else None,
    )


def _performance(
    rule: Rule,
    stated: Array | None,
    expected: Expected | None,
    totals: Totals,
    shares: Shares,
    worth: Worth,
) -> Performance | None:
    if not (outputs := totals.outputs).labelled.any():
        return None
    reference, events = shares.reference, shares.reference.events
    error, cost = (now := outputs.mean_losses(stated)).tolist()
    levels, other = events.span(TARGET, Event.LEVEL), events.span(TARGET, Event.OTHER)
    changes = map(Change, reference.shares[levels].tolist(), shares.now[levels].tolist())
    return Performance(
        totals.labelled_rows,
        dict(zip(events.names[levels], changes, strict=True)),
        float(shares.now[other].sum()),
        float(shares.p_values[events.columns == TARGET].min()),
        Change(float(expected.claimed[0]) if expected else None, error),
        Change(1000 * float(expected.claimed[1]) if expected else None, 1000 * cost),
        expected.performance_p_value(now, rule, worth) if expected else None,
    )
