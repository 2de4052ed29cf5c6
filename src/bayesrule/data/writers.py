"""Results as CSV, tab-separated text, Parquet or xlsx, written part by part."""

import errno
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from bayesrule.base.errors import InputError
from bayesrule.base.limits import require_within
from bayesrule.base.names import listing
from bayesrule.base.saving import atomic_write, descriptor_of
from bayesrule.base.types import FilePath
from bayesrule.data.parsing import is_text

_FORMULA = r"^\s*[=@]|^\s*[-+]."
_HARMLESS = r"^[-+](?:[-+]*|[0-9.,]+(?:[eE][-+]?[0-9]+)?%?|inf)$"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_575, 16_384, 32_767


def write_table(frames: Iterable[pl.DataFrame], path: FilePath) -> None:
    """Write one or more frames with the same columns, whole or not at all."""
    writers: dict[str, Callable[[Iterable[pl.DataFrame], Path], None]] = {
        ".csv": partial(_write_text, separator=","),
        ".tsv": partial(_write_text, separator="\t"),
        ".txt": lambda frames, draft: _write_text(map(_six_digits, frames), draft, "\t"),
        ".parquet": _write_parquet,
        ".xlsx": _write_workbook,
    }
    device = Path(path).exists() and not (Path(path).is_file() and descriptor_of(path) is None)
    suffix = Path(path).suffix.lower() or ".csv" * device
    if suffix not in writers:
        raise InputError(f"Cannot tell the format of {path}. End it in one of {listing(writers)}.")
    with atomic_write(path) as draft:
        writers[suffix](frames, draft)


def with_kept(kept: pl.DataFrame | None, results: pl.DataFrame) -> pl.DataFrame:
    """The kept columns, then the results. A kept 'decision' becomes 'input_decision'."""
    if kept is None:
        return results
    names = kept.columns
    for i, name in enumerate(kept.columns):
        while name in results.columns or name in names[:i] + names[i + 1 :]:
            name = names[i] = f"input_{name}"
    return pl.DataFrame([*map(pl.Series.alias, kept, names), *results])


def as_text(frames: Iterable[pl.DataFrame], separator: str = ",") -> Iterator[bytes]:
    """Yield delimited UTF-8 in which no cell runs as a formula when a spreadsheet opens it."""
    for number, frame in enumerate(frames):
        text = io.BytesIO()
        write = partial(
            pl.DataFrame.write_csv, file=text, include_header=False, separator=separator
        )
        if number == 0:
            write(pl.DataFrame([[name] for name in _escape_formulas(pl.Series(frame.columns))]))
        write(pl.DataFrame([_escape_formulas(column) for column in frame]))
        yield text.getvalue()


def _escape_formulas(column: pl.Series) -> pl.Series:
    """Put an apostrophe before each text that would be a formula, but not a signed number."""
    if not is_text(column.dtype):
        return column
    strings = column.alias("")  # Polars would take a name like ^a$ for a pattern.
    levels = strings.unique().cast(pl.String)
    risky = levels.filter(levels.str.contains(_FORMULA) & ~levels.str.contains(_HARMLESS))
    return (
        strings.cast(pl.String).replace(risky, "'" + risky).alias(column.name)
        if len(risky)
        else column
    )


def _six_digits(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        pl.Series(column.name, [x if x is None else f"{x:g}" for x in column], pl.String)
        for column in frame
        if column.dtype.is_float()
    )


def _write_text(frames: Iterable[pl.DataFrame], path: Path, separator: str) -> None:
    # Python does the writing, so that a full disk is an ordinary OSError.
    with path.open("wb") as file:
        file.writelines(as_text(frames, separator))


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Parts wait on disk, so that whatever makes them never runs inside Polars' engine."""
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(Path(folder, str(number)))
            plain = frame.cast({pl.selectors.enum() | pl.selectors.categorical(): pl.String})
            parts[-1].write_bytes(plain.write_ipc(None, compression="lz4").getvalue())
        try:
            pl.scan_ipc(parts, glob=False).sink_parquet(path)
        except pl.exceptions.PolarsError as error:
            raise OSError(errno.EIO, str(error).partition("\n")[0]) from None


def _write_workbook(frames: Iterable[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    # A sheet is small enough to hold, and so is refused before the slow writing starts.
    parts, rows, remedy = [], 0, "Write a .csv or .parquet file."
    for frame in frames:
        parts.append(frame)
        rows += frame.height
        require_within(rows, _SHEET_ROWS, "rows for a sheet", remedy)
        require_within(frame.width, _SHEET_COLUMNS, "columns for a sheet", remedy)
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True}
        try:
            with xlsxwriter.Workbook(packed, options) as book:
                sheet = book.add_worksheet()
                sheet.freeze_panes(1, 0)
                for i, row in enumerate(
                    chain([parts[0].columns], *map(pl.DataFrame.iter_rows, parts))
                ):
                    for j, cell in enumerate(row):
                        if isinstance(cell, str):
                            require_within(
                                len(cell), _SHEET_CHARACTERS, "characters in a cell", remedy
                            )
                            sheet.write_string(i, j, cell)
                        elif cell == cell:
                            sheet.write(i, j, cell)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(packed.getvalue())
