"""Results go to standard output. Notes and progress go to standard error."""

import codecs
import io
import json
import sys
from collections.abc import Iterable
from typing import Any

from rich.console import Console, RenderableType

from bayesrule.cli.flags import with_flags
from bayesrule.display.terminal import plain

_PIPE_WIDTH = 200


def tolerate_any_text() -> None:
    """Let both streams write what their encoding lacks: bars as '#', and all else as escapes."""

    def in_ascii(error: Any) -> tuple[str, int]:
        lacking = error.object[error.start : error.end].replace("█", "#")
        return lacking.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("bayesrule", in_ascii)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bayesrule")


def show(*parts: RenderableType) -> None:
    """Print results. Strings are printed as they are, never as markup."""
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    for part in parts:
        console.print(plain(part) if isinstance(part, str) else part)


def note(lines: str | Iterable[str], style: str = "dim") -> None:
    """Print notes, warnings or errors, in which the library's keywords become flags."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    for line in [lines] if isinstance(lines, str) else lines:
        console.print(plain(with_flags(line), style))


def show_json(record: object) -> None:
    print(json.dumps(record, ensure_ascii=not sys.stdout.isatty()))
