"""The flags that several commands share. Each is named as the library's keyword."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesrule.base.saving import FIGURE_ENDINGS, PAGE_ENDINGS, TABLE_ENDINGS
from bayesrule.cli.flags import FlagGroup, argument, assignments, column_names, comma_list, flag
from bayesrule.data.options import ReadOptions
from bayesrule.decision.policy import ByLabel, Prior

FILES = argument(
    "Tables with the same columns, such as CSV, xlsx or Parquet; - for a pipe.", "FILE"
)
MODEL = argument("A file that `fit` wrote.", "MODEL")
CLASS_PER_FILE = flag(
    "Each file, or folder of text files, holds one class and gives its name.",
    panel="Reading files",
)
PLOT = flag("Draw to an .svg, .png or .pdf file.", "FILE", endings=FIGURE_ENDINGS)
SCHEDULER = flag("Work on this Dask cluster.", "ADDRESS", panel="Reading files")
JSON = flag("Print one JSON object.", names="--json")
REPORT = flag("Also write one HTML page.", "FILE", endings=PAGE_ENDINGS)
LANG = flag("The page's language: en or zh.", "CODE", default="en")


def _prior(texts: list[str], name: str) -> Prior:
    return "estimate" if texts == ["estimate"] else assignments(texts, name)


def _one_or_by_name(texts: list[str], name: str) -> str | dict[str, str]:
    return texts[0] if len(texts) == 1 and "=" not in texts[0] else assignments(texts, name)


@dataclass(frozen=True)
class DecisionFlags(FlagGroup):
    panel = "Decision"
    prior: Prior = flag(
        "Class shares, as a=0.9,b=0.1 or a=2%; or 'estimate'.", "CLASS=SHARE", parse=_prior
    )
    costs: ByLabel = flag(
        "a=20: any error on a true a costs 20. a:b=20: only deciding b does. Others cost 1. "
        "a=amount takes it from a column.",
        "CLASS=COST",
        "--cost",
        parse=assignments,
    )
    review: str | None = flag("The cost of handing a row to a person.", "COST")
    recall: ByLabel = flag(
        "Catch this share of a class, as a=98%.", "CLASS=SHARE", parse=assignments
    )
    confidence: str | None = flag("How surely a learned recall holds; 95% unless given.", "SHARE")
    minimax: bool = flag("The least cost under the worst prior.")
    loss: Path | None = flag(
        "Your own actions: a row for each, with its loss under each class.", "FILE"
    )
    capacity: str | None = flag(
        "Review at most this share, as 5%: the rows where it saves most.", "SHARE"
    )


@dataclass(frozen=True)
class LearningFlags(FlagGroup):
    panel = "Learning"
    target: str | None = flag(
        "The column of classes, by name or number from 1. The last by default.", "COLUMN"
    )
    model: str | None = flag(
        "auto (the default), naive, tan, aode, lda, qda or neighbors. evaluate compares a,b,c.",
        "NAME",
    )
    kinds: str | ByLabel = flag(
        "gaussian, categorical, binned, kernel, poisson, counts, binary, text or ignore.",
        "COLUMN=KIND",
        "--kind",
        parse=_one_or_by_name,
    )
    ignore: list[str] | None = flag("Columns to leave out.", "COLUMN")
    weight: str | None = flag("A column of row weights.", "COLUMN")
    group: str | None = flag("A column whose equal values mark one subject; or 'none'.", "COLUMN")
    m: float | None = flag("The m of the m-estimate. Add-one smoothing by default.", "ROWS")
    p: str | ByLabel = flag(
        "Its p: one number, or LEVEL=P. 1/levels by default.", "P", parse=_one_or_by_name
    )
    k: int | None = flag("How many neighbors to count; 15 by default.", "N")
    radius: float | None = flag("Count the neighbors within this distance instead.", "R")
    bandwidth: str | ByLabel = flag(
        "The Parzen window of --kind kernel: one number, or COLUMN=H.", "H", parse=_one_or_by_name
    )
    exact_labels: bool = flag("Keep apart classes that differ only in case or spacing.")

    def named(self) -> list[str]:
        """The columns that are given by name, which show where a file's header is."""
        given = [self.target, self.weight, self.group, *comma_list(self.ignore)]
        return [name for name in given if name and not name.isdecimal()]

    def options(self, names: Sequence[str] = ()) -> dict[str, Any]:
        """The keywords for a table whose columns have these `names`."""
        group = False if self.group == "none" and "none" not in names else self.group
        return super().options() | {"ignore": column_names(self.ignore, names), "group": group}


@dataclass(frozen=True)
class ReadingFlags(FlagGroup):
    panel = "Reading files"
    encoding: str | None = flag("Such as utf-8 or gbk.", "NAME")
    separator: str | None = flag("One character, 'tab' or 'spaces'.", "MARK")
    has_header: bool | None = flag(
        "Whether a row names the columns.", names="--has-header/--no-header"
    )
    skip: int | None = flag("Title lines above the table.", "N")
    decimal: str | None = flag("The decimal mark: . or ,", "MARK")
    dates: str | None = flag("How to read 01/02/2024: day-first or month-first.", "ORDER")
    missing: tuple[str, ...] | None = flag(
        "What marks a missing cell, such as -999.", "TEXT", parse=comma_list
    )
    sheet: str | None = flag("The sheet of a workbook.", "NAME")

    def settings(self) -> ReadOptions:
        return ReadOptions(**self.options())


@dataclass(frozen=True)
class OutputFlags(FlagGroup):
    panel = "Output"
    output: Path | None = flag(
        "A .csv, .tsv, .txt, .parquet or .xlsx file.", "FILE", "-o --output", endings=TABLE_ENDINGS
    )
    keep: list[str] | None = flag("Input columns to copy to the output.", "COLUMN")
    details: bool = flag("Add each row's risk and note.")
    header: list[str] | None = flag("New names for the output's columns.", "NAMES")
