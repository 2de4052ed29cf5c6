"""Cells as numbers, however they were typed."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.data.readers.dates import DAY, read_dates

TRIMMED = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = ("?", "？", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", r"\N", *_ERRORS)
NO_NUMBER = frozenset(("", *MISSING, "na", "None", "none", "NaT", "-", "--", "–", "—", ".", "/"))

_CURRENCY = "[$€£¥₹₩₽]"


@dataclass(frozen=True)
class Style:
    """How one column writes its numbers.

    marks: the decimal marks that its cells prove: none, '.', ',' or both.
    order: 'day-first' or 'month-first', if its dates prove one.
    unit: what follows every number, as in '12 kg'.
    plain: whether Polars can parse every cell seen with no help.
    """

    marks: str = ""
    dates: bool = False
    order: str | None = None
    unit: str = ""
    plain: bool = False


class AmbiguousCell(InputError):
    """A cell with two readings. `row` is its position among the cells given."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def read_numbers(
    cells: pl.Series, style: Style, missing: Sequence[str]
) -> tuple[pl.Series, pl.Series]:
    """The values and the mask of stray cells. `missing` adds markers, such as -999."""
    strays = pl.repeat(False, len(cells), eager=True)
    if not is_text(cells.dtype):
        values = _typed(cells)
    else:
        cells = cells.cast(pl.String)
        values = _quickly(cells, style)
        if values.null_count() > cells.null_count():
            rows = (values.is_null() & cells.is_not_null()).arg_true()
            rest = cells[rows].str.strip_chars(TRIMMED)
            rows, rest = (s.filter(~rest.is_in([*NO_NUMBER, *missing])) for s in (rows, rest))
            if len(rest):
                found = _carefully(rest, rows, style)
                values, strays = values.scatter(rows, found), strays.scatter(rows, found.is_null())
    if (
        codes := pl.Series(missing, dtype=pl.String)
        .cast(pl.Float64, strict=False)
        .drop_nulls()
        .to_list()
    ):
        values = values.set(values.is_in(codes), None)
    return (values.fill_nan(None) if values.is_nan().any() else values).alias(cells.name), strays


def _typed(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Time:
        return cells.to_physical() / (DAY * 1e9)
    if isinstance(cells.dtype, pl.Datetime | pl.Duration):
        return cells.to_physical() / (
            DAY * {"ms": 1e3, "us": 1e6, "ns": 1e9}[cells.dtype.time_unit]
        )
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise InputError(f"Column {cells.name!r} holds {cells.dtype}, not numbers. Leave it out.")
    return (cells.to_physical() if cells.dtype == pl.Date else cells).cast(pl.Float64)


def _quickly(cells: pl.Series, style: Style) -> pl.Series:
    """The cells that need no pattern, with null for the rest."""
    if style.dates:
        full = cells.set(cells.str.len_bytes() < len("2024-01-31"), None)
        timed = (full.head(20).str.len_bytes() > len("2024-01-31")).any()
        form = "%Y-%m-%d" + f"{'T' if full.head(20).str.contains('T').any() else ' '}%T%.f" * timed
        return _typed(full.str.to_datetime(form, time_unit="us", strict=False))
    if "," in style.marks:
        cells = cells.set(cells.str.contains(".", literal=True).fill_null(False), None)
    if style.marks == ",":
        cells = cells.str.replace(",", ".", literal=True)
    return cells.str.strip_chars_start(" ").cast(pl.Float64, strict=False)


def _carefully(cells: pl.Series, rows: pl.Series, style: Style) -> pl.Series:
    distinct = cells.unique(maintain_order=True)
    if style.dates:
        first, second = read_dates(narrow(distinct))
        chosen = {"day-first": first, "month-first": second}.get(style.order or "")
        question = "may have the day or the month first. Give --dates day-first or month-first."
    else:
        bare = distinct.str.strip_suffix(style.unit).str.strip_chars(TRIMMED)
        first, second = read_figures(bare)
        chosen = {".": first, ",": second}.get(style.marks)
        question = "may have a decimal mark or a thousands mark. Give --decimal . or --decimal ,"
    if chosen is None:
        if len(unsure := distinct.filter(first != second)):
            raise AmbiguousCell(f"{unsure[0]!r} {question}", rows.filter(cells == unsure[0])[0])
        chosen = first.fill_null(second)
    return cells.replace_strict(distinct, chosen, return_dtype=pl.Float64)


def narrow(cells: pl.Series) -> pl.Series:
    """Full-width digits and signs as ASCII. Raised digits stay, for 10² is not 102."""
    raised = cells.str.contains("[²³¹⁰-₉①-⒛]")
    return cells.set(raised, None).str.normalize("NFKC").str.replace_all("[−–]", "-")


def read_figures(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value if the decimal mark is a `point`, and if it is a `comma`."""
    text = pl.col("text")
    signed = (
        text.str.replace(rf"^([-+(]?) ?{_CURRENCY} ?| ?{_CURRENCY}$", "${1}")
        .str.replace(r"^\(([0-9.,].*)\)$|^([0-9.,].*)-$", "-${1}${2}")
        .str.replace(r"^([^eE]*?) ?%$", "${1}e-2")
    )

    def value(mark: str, grouping: str) -> pl.Expr:
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{2,3}})*[{grouping}][0-9]{{3}}"
        lakhs = rf"[. '’][0-9]{{2}}[{grouping}]"  # Only commas group by two, as in 1,00,000.
        shape = (
            rf"^[-+]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$|^[-+]?(?i:inf)$"
        )
        digits = text.str.replace_all(f"[{grouping}]", "").str.replace(",", ".", literal=True)
        fitting = text.str.contains(shape) & ~text.str.contains(lakhs)
        return pl.when(fitting).then(digits).cast(pl.Float64, strict=False)

    frame = pl.DataFrame({"text": narrow(cells)}).select(signed)
    return frame.select(point=value(".", ", '’"), comma=value(",", ". '’"))
