"""The groups of options that several commands share, and the decorator that spreads them."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesrule.base.errors import InputError

if TYPE_CHECKING:
    from bayesrule.decision.policy import Options
    from bayesrule.table.reading import Reading


def option(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter. Typer sees its fields."""
    signature = inspect.signature(function, eval_str=True)
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in signature.parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(function)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
        function(**values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    spread.__signature__ = signature.replace(parameters=keywords)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return spread


def assignments(values: list[str] | None, flag: str) -> dict[str, str]:
    """`a=1,b=2` as a dict. A name may hold '=' and ',': a value ends where a comma follows it."""
    found: dict[str, str] = {}
    for text in values or []:
        pieces = re.split(r"([,，])", text.strip().rstrip(",，"))
        pending = ""
        for piece, comma in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            name, equals, value = (pending + piece).replace("＝", "=").rpartition("=")
            if not (equals and name.strip() and value.strip()) or re.search("[,，]", value):
                pending += piece + comma
                continue
            if name.strip() in found:
                raise InputError(f"{flag} names {name.strip()!r} twice.")
            found[name.strip()], pending = value.strip().replace("％", "%"), ""
        if pending or not text.strip(" ,，"):
            raise InputError(f"{flag} takes NAME=VALUE, which {pending or text!r} is not.")
    return found


def items(values: list[str] | None) -> list[str]:
    """`a,b` as a list."""
    return [
        part.strip() for text in values or [] for part in re.split("[,，]", text) if part.strip()
    ]


_decision = functools.partial(option, "Decision")
_reading = functools.partial(option, "Reading files")
_output = functools.partial(option, "Output")


@dataclasses.dataclass(frozen=True)
class DecisionFlags:
    prior: Annotated[
        list[str] | None,
        _decision("Class shares, as a=0.9,b=0.1 or a=2%; or 'estimate'.", metavar="CLASS=SHARE"),
    ] = None
    cost: Annotated[
        list[str] | None,
        _decision(
            "a=20: any error on a true a costs 20. a:b=20: only deciding b does. Others cost 1.",
            metavar="CLASS=COST",
        ),
    ] = None
    review: Annotated[
        str | None, _decision("The cost of handing a row to a person.", metavar="COST")
    ] = None
    recall: Annotated[
        list[str] | None, _decision("Catch this share of a class, as a=98%.", metavar="CLASS=SHARE")
    ] = None
    confidence: Annotated[
        str, _decision("How surely a learned recall holds; 95% unless given.", metavar="SHARE")
    ] = "95%"
    minimax: Annotated[bool, _decision("The least cost under the worst prior.", "--minimax")] = (
        False
    )

    def options(self) -> "Options":
        estimate = self.prior == ["estimate"]
        return {
            "prior": "estimate" if estimate else assignments(self.prior, "--prior") or None,
            "costs": assignments(self.cost, "--cost") or None,
            "review": self.review,
            "recall": assignments(self.recall, "--recall") or None,
            "confidence": self.confidence,
            "minimax": self.minimax,
        }


@dataclasses.dataclass(frozen=True)
class ReadingFlags:
    encoding: Annotated[str | None, _reading("Such as utf-8 or gbk.", metavar="NAME")] = None
    separator: Annotated[
        str | None, _reading("One character, 'tab' or 'spaces'.", metavar="MARK")
    ] = None
    has_header: Annotated[
        bool | None, _reading("Whether a row names the columns.", "--has-header/--no-header")
    ] = None
    skip: Annotated[int | None, _reading("Title lines above the table.", metavar="N")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,", metavar="MARK")] = None
    dates: Annotated[
        str | None, _reading("How to read 01/02/2024: day-first or month-first.", metavar="ORDER")
    ] = None
    missing: Annotated[
        list[str] | None, _reading("What marks a missing cell, such as -999.", metavar="TEXT")
    ] = None
    sheet: Annotated[str | None, _reading("The sheet of a workbook.", metavar="NAME")] = None

    def settings(self) -> "Reading":
        from bayesrule.table.reading import Reading

        missing = None if self.missing is None else tuple(items(self.missing))
        return Reading(**dataclasses.asdict(self) | {"missing": missing})


@dataclasses.dataclass(frozen=True)
class OutputFlags:
    output: Annotated[
        Path | None,
        _output("A .csv, .tsv, .txt, .parquet or .xlsx file.", "-o", "--output", metavar="FILE"),
    ] = None
    keep: Annotated[
        list[str] | None, _output("Input columns to copy to the output.", metavar="COLUMN")
    ] = None
    details: Annotated[bool, _output("Add each row's risk and note.", "--details")] = False
    header: Annotated[
        list[str] | None, _output("New names for the output's columns.", metavar="NAMES")
    ] = None
