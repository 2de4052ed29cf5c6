"""How a table is written: what the user says about it, and what is inferred for each column."""

from collections.abc import Collection
from dataclasses import dataclass

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing

WHITESPACE = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = ("?", "？", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", r"\N", *_ERRORS)
MISSING_NUMBER = ("", *MISSING, "na", "None", "none", "NaT", "-", "--", "–", "—", ".", "/")
DATE_ORDERS = ("day-first", "month-first")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is left as None is as in the fit, or else inferred."""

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
        if self.missing is not None:
            given = self.missing if isinstance(self.missing, Collection) else [self.missing]
            markers = map(label_text, [given] if isinstance(given, str) else given)
            object.__setattr__(self, "missing", tuple(m.strip(WHITESPACE) for m in markers))
        if self.skip is not None and self.skip < 0:
            raise InputError(f"`skip=` takes a number of lines, 0 or more, not {self.skip}.")

    @property
    def markers(self) -> tuple[str, ...]:
        """The words that mark a missing cell in a column of strings."""
        return MISSING if self.missing is None else self.missing


INFERRED = ReadOptions()


def reading_options() -> None:
    """Hold the one description of the keywords, which public functions borrow.

    Parameters
    ----------
    encoding : str, default None
        A text file's encoding, such as "gbk". Like the options below, it is found if not given.
    separator : str, default None
        One character, or "tab", "spaces" or "none".
    has_header : bool, default None
        Whether a row names the columns.
    skip : int, default None
        The number of lines above the table.
    decimal : str, default None
        The decimal mark: "." or ",". A model reuses that of its fit, unless a file proves another.
    dates : str, default None
        How to read 01/02/2024: "day-first" or "month-first". A model reuses that of its fit.
    missing : sequence of str, default None
        What marks a missing cell, such as "-999". A model reuses the markers of its fit.
    sheet : str, default None
        A workbook's sheet, by name or by number from 1.
    """


@dataclass(frozen=True)
class NumberFormat:
    """How one column writes its numbers or dates."""

    decimal: str = ""  # The decimal marks that its cells prove: none, '.', ',' or both.
    is_date: bool = False  # Or a time, or a duration.
    is_boolean: bool = False
    date_order: str | None = None
    unit: str = ""  # What goes with every number, as in '12 kg' or '$12'.
    plain: bool = False  # Whether Polars' own float parser reads every cell that was sampled.
