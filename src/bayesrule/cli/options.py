"""The groups of options that several commands share, and the decorator that spreads them."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from bayesrule.base.errors import InputError
from bayesrule.base.names import matches

if TYPE_CHECKING:
    from bayesrule.data.options import ReadOptions
    from bayesrule.decision.policy import Options


def option(panel: str, help: str, *names: str, metavar: str = " ") -> Any:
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


def cells(texts: list[str], names: Sequence[str]) -> dict[str, str]:
    """Each NAME=VALUE as a cell. Either may hold '=', as in level=>=7.5: a known name decides."""
    found: dict[str, str] = {}
    for text in texts:
        splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark in "=＝"]
        if not splits:
            raise InputError(f"A cell is written NAME=VALUE, which {text!r} is not.")
        name, value = next((pair for pair in splits if matches(pair[0], names)), splits[0])
        if name in found:
            raise InputError(f"{name!r} is given twice.")
        found[name] = value.strip()
    return found


def items(values: list[str] | None) -> list[str]:
    """`a,b` as a list."""
    return [
        part.strip() for text in values or [] for part in re.split("[,，]", text) if part.strip()
    ]


def columns(values: list[str] | None, names: Sequence[str]) -> list[str]:
    """`a,b` as a list, unless a column has that very name."""
    return [name for text in values or [] for name in ([text] if text in names else items([text]))]


Tables: TypeAlias = Annotated[
    list[Path],
    typer.Argument(
        help="CSV, xlsx or Parquet files with the same columns; - for a pipe.",
        metavar="FILE",
        show_default=False,
    ),
]
ModelFile: TypeAlias = Annotated[
    Path, typer.Argument(help="A file that `fit` wrote.", metavar="MODEL", show_default=False)
]
Scheduler: TypeAlias = Annotated[
    str | None, option("Reading files", "Work on this Dask cluster.", metavar="ADDRESS")
]
AsJson: TypeAlias = Annotated[bool, option("Output", "Print one JSON object.", "--json")]

_decision = functools.partial(option, "Decision")
_learning = functools.partial(option, "Learning")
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
class LearningFlags:
    target: Annotated[
        str | None,
        _learning(
            "The column of classes, by name or number from 1. The last by default.",
            metavar="COLUMN",
        ),
    ] = None
    model: Annotated[
        str,
        _learning("auto (the default), naive, tan, aode, lda, qda or neighbors.", metavar="NAME"),
    ] = "auto"
    kind: Annotated[
        list[str] | None,
        _learning(
            "gaussian, categorical, binned, kernel, poisson, counts, binary, text or ignore.",
            metavar="COLUMN=KIND",
        ),
    ] = None
    ignore: Annotated[list[str] | None, _learning("Columns to leave out.", metavar="COLUMN")] = None
    weight: Annotated[str | None, _learning("A column of row weights.", metavar="COLUMN")] = None
    m: Annotated[
        float | None,
        _learning("The m of the m-estimate. Add-one smoothing by default.", "--m", metavar="ROWS"),
    ] = None
    p: Annotated[
        list[str] | None,
        _learning("Its p: one number, or LEVEL=P. 1/levels by default.", "--p", metavar="P"),
    ] = None
    k: Annotated[
        int | None, _learning("How many neighbors to count; 15 by default.", "--k", metavar="N")
    ] = None
    radius: Annotated[
        float | None, _learning("Count the neighbors within this distance instead.", metavar="R")
    ] = None
    exact_labels: Annotated[
        bool, _learning("Keep apart classes that differ only in case or spacing.", "--exact-labels")
    ] = False

    def named(self) -> list[str]:
        """The columns that are given by name, which show where a file's header is."""
        given = [self.target, self.weight, *items(self.ignore)]
        return [name for name in given if name and not name.isdecimal()]

    def options(self, names: Sequence[str]) -> dict[str, Any]:
        def named(values: list[str] | None, flag: str) -> Any:
            alone = values and len(values) == 1 and "=" not in values[0]
            return values[0] if values and alone else assignments(values, flag) or None

        return {
            "model": self.model,
            "kinds": named(self.kind, "--kind"),
            "ignore": columns(self.ignore, names),
            "weight": self.weight,
            "m": self.m,
            "p": named(self.p, "--p"),
            "k": self.k,
            "radius": self.radius,
            "exact_labels": self.exact_labels,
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

    def settings(self) -> "ReadOptions":
        from bayesrule.data.options import ReadOptions

        missing = None if self.missing is None else tuple(items(self.missing))
        given: dict[str, Any] = dataclasses.asdict(self) | {"missing": missing}
        return ReadOptions(**given)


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
