"""What a user may say about a file, and what a caller may ask of it."""

from dataclasses import dataclass

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is found from the file itself."""

    encoding: str | None = None
    separator: str | None = None
    has_header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in ("decimal", (".", ",")), ("dates", ("day-first", "month-first")):
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name} takes one of {listing(choices)}, not {value!r}.")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"--skip takes a number of lines, 0 or more, not {self.skip}.")


@dataclass(frozen=True)
class Request:
    """Which columns to read, and as what. `verbatim` may overlap the other two."""

    numbers: tuple[str, ...] = ()  # Float64, and dates as days since 1970; null if missing
    strings: tuple[str, ...] = ()  # trimmed; null if empty or a missing marker
    verbatim: tuple[str, ...] = ()  # trimmed, as written; null only if empty
    empty_rows: bool = False  # whether a row of bare separators is a row, with every cell missing
