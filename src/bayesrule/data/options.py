"""How a table is written: what the user says about it, and what is inferred for each column."""

from dataclasses import dataclass

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing

WHITESPACE = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = ("?", "？", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", r"\N", *_ERRORS)
MISSING_NUMBER = ("", *MISSING, "na", "None", "none", "NaT", "-", "--", "–", "—", ".", "/")
DATE_ORDERS = ("day-first", "month-first")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is inferred from the file itself."""

    encoding: str | None = None
    separator: str | None = None
    has_header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in ("decimal", (".", ",")), ("dates", DATE_ORDERS):
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"`{name}=` takes one of {listing(choices)}, not {value!r}.")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"`skip=` takes a number of lines, 0 or more, not {self.skip}.")

    @property
    def markers(self) -> tuple[str, ...]:
        """The words that mark a missing cell in a column of strings."""
        return MISSING if self.missing is None else self.missing


@dataclass(frozen=True)
class NumberFormat:
    """How one column writes its numbers or dates."""

    decimal: str = ""  # The decimal marks that its cells prove: none, '.', ',' or both.
    is_date: bool = False
    date_order: str | None = None
    unit: str = ""  # What follows every number, as in '12 kg'.
    plain: bool = False  # Whether Polars' own float parser reads every cell that was sampled.
