"""The work of a request, which runs on a thread: one call of a service, and its output."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from bayesrule.base import limits
from bayesrule.base.errors import BayesruleWarning, InputError
from bayesrule.base.language import _
from bayesrule.base.names import label_text
from bayesrule.base.numerals import percent
from bayesrule.base.translation import translate
from bayesrule.data.losses import read_losses
from bayesrule.data.options import INFERRED, ReadOptions
from bayesrule.data.writers import write_table
from bayesrule.decision.notes import Note
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import UNDECIDED, action_name
from bayesrule.persist.file import load
from bayesrule.server.messages import Answer, Chance, Options, Request, Row, Step, Story
from bayesrule.server.service import ModelService, Service
from bayesrule.training.explanation import Explanation, reasons_of

FORMATS = ("csv", "xlsx", "tsv", "parquet")
FILE_ROWS = 1_000_000
_STEPS = 8
_NETWORKS = {".bif", ".bifxml", ".xmlbif", ".xml", ".xdsl", ".net"}

_caller = threading.local()


def open_service(
    path: Path, policy: Policy, reading: ReadOptions = INFERRED, variable: str | None = None
) -> Service:
    """Read a model or a network, and refuse defaults that no request could be decided under."""
    if policy.prior == "estimate":
        raise InputError("One case cannot show how common the classes are. State `prior=`.")
    if isinstance(policy.loss, str | Path):  # Read once, since the file may change later.
        policy = replace(policy, loss=read_losses(policy.loss))
    service: Service
    if _NETWORKS.intersection(map(str.lower, path.suffixes[-2:])) and path.suffix != ".json":
        from bayesrule.network.formats import read_network
        from bayesrule.network.graph import Graph
        from bayesrule.server.networks import NetworkService

        service = NetworkService(
            Graph(*read_network(path, None)), path.name, policy, reading, variable
        )
    else:
        service = ModelService(load(path), path.name, policy, reading)
    service.target(variable)
    _warm_up(service)
    return service


def _warm_up(service: Service) -> None:
    """Decide a made-up row and a blank one, so that no caller waits for a kernel to compile."""
    policy, target = service.policy, service.target(None)
    costs = dict.fromkeys(policy.cost_columns, 1)
    fields = [field for field in service.fields(Policy()) if field.name != target]
    usual = {field.name: (*field.levels[:1], *(field.usual or ()), None)[0] for field in fields}
    with warnings.catch_warnings(action="ignore"):
        service.explain([service.read([costs], policy)], policy, None)
        with suppress(InputError):
            service.explain([service.read([usual], Policy())], Policy(), None).reasons()


@contextmanager
def warnings_to_callers() -> Iterator[None]:
    """A warning may quote a row, so it goes to the request that caused it, and to no log."""

    def collect(message: Any, category: type[Warning], *others: Any, **more: Any) -> None:
        if category is BayesruleWarning:
            getattr(_caller, "warnings", []).append(str(translate(message.args[0])))

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = collect
        yield


@contextmanager
def _collected(said: list[str]) -> Iterator[list[str]]:
    _caller.warnings = said
    try:
        yield said
    finally:
        del _caller.warnings


def _policy(service: Service, options: Options) -> Policy:
    service.target(options.variable)
    return options.policy(service.default_policy(options.variable))


def decide_requests(service: Service, requests: Sequence[Request]) -> list[Answer | Exception]:
    """What each would get by itself. Those of one kind share a call, unless that call fails."""
    kinds, outcomes = defaultdict(list), dict[int, Answer | Exception]()
    for request in requests:
        kinds[request.kind].append(request)
    groups = list(kinds.values())
    while groups:
        group = groups.pop()
        try:
            outcomes.update(zip(map(id, group), _answers(service, group), strict=True))
        except Exception as error:
            if half := len(group) // 2:
                groups += group[:half], group[half:]
            else:
                outcomes[id(group[0])] = error
    return [outcomes[id(request)] for request in requests]


def _answers(service: Service, requests: Sequence[Request]) -> list[Answer]:
    """Each request is read by itself, since one cell can show how the others are written."""
    first, answers, parts = requests[0], [Answer([]) for request in requests], []
    policy = _policy(service, first)
    if not first.rows:
        service.rule(policy, first.variable)
        return answers
    for request, answer in zip(requests, answers, strict=True):
        with _collected(answer.warnings):
            parts.append(service.read(request.rows, policy))
    why = service.explain(parts, policy, first.variable)
    rows, start = _rows(why, first, policy), 0
    for request, answer, part in zip(requests, answers, parts, strict=True):
        own = slice(start, start := start + len(request.rows))
        answer.rows, notes = rows[own], why.decisions.flags[own]
        if notes.max() > Note.TIE:
            with _collected(answer.warnings):
                service.warn_of(part, notes)
    return answers


def _rows(why: Explanation, request: Request, policy: Policy) -> list[Row]:
    decisions, labels = why.decisions, [label_text(label) for label in why.classes]
    reasons = reasons_of(why, request.reasons).tolist() if request.reasons else [()] * len(why)
    columns = decisions.posterior.tolist(), decisions.decision, decisions.risk.tolist()
    rows = [
        Row(
            dict(zip(labels, posterior, strict=True)),
            None if decision is None else label_text(decision),
            risk,
            note,
            [*filter(None, own)],
        )
        for posterior, decision, risk, note, own in zip(
            *columns, decisions.note, reasons, strict=True
        )
    ]
    for number, row in enumerate(rows) if request.story else ():
        row.story = _story(why, number, policy)
    return rows


def _story(why: Explanation, row: int, policy: Policy) -> Story:
    decisions, story = why.decisions, why.story(row, _STEPS)
    choice, risk = decisions.choice[row], float(decisions.risk[row])
    decision, cost = (
        action_name(decisions.rule, choice),
        _("Expected cost: {cost}", cost=_figure(risk)),
    )
    if choice == UNDECIDED:
        decision, cost = _("No decision"), ""
    elif choice >= len(decisions.rule.choices):
        cost = _("A person should decide this case.")
    elif not policy.costs and policy.loss is None:
        cost = _("Chance that this is wrong: {chance}", chance=percent(risk))
    shares = zip(why.classes, why.prior.tolist(), why.posterior[row].tolist(), strict=True)
    return Story(
        _shown(decision),
        _shown(story.verdict),
        _shown(cost),
        [Chance(label_text(label), prior, p, _shown(percent(p))) for label, prior, p in shares],
        label_text(story.leader),
        label_text(story.rival),
        [
            Step(_shown(step.name), _shown(step.value), _shown(step.effect), step.log_factor)
            for step in story.reasons
            if choice != UNDECIDED and (step.value, step.effect) != (_("missing"), _("neither"))
        ],
        [_shown(remark) for remark in decisions.rule.remarks],
    )


def _figure(cost: float) -> str:
    return f"{cost:,.0f}" if 1000 <= abs(cost) < 1e15 else f"{cost:.4g}"


def _shown(text: object) -> str:
    return label_text(translate(text))


def decide_file(
    service: Service, path: Path, name: str, ending: str, options: Options
) -> tuple[bytes, list[str]]:
    """The decisions as a file, and any warnings, which call the file at `path` by its `name`."""
    policy, output = _policy(service, options), path.with_name(f"decisions.{ending}")

    def named(text: str) -> str:
        return text.replace(str(path), _shown(name))

    with _collected([]) as said:
        try:
            frames = service.frames(path, policy, options.variable, options.reasons)
            write_table(_bounded(frames), output)
        except InputError as error:
            raise InputError(named(_shown(error.args[0]))) from None
    # The last warnings sum up the whole file.
    return output.read_bytes(), [*map(named, reversed(said))]


def _bounded(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    rows = 0
    for frame in frames:
        rows += frame.height
        limits.require_within(rows, FILE_ROWS, "rows in one file", "Use `bayesrule predict`.")
        yield frame
