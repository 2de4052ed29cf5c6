"""Results go to standard output. Notes and progress go to standard error."""

import json
import sys
from collections.abc import Iterable

from rich.console import Console, RenderableType

from bayesrule.cli.flags import with_flags
from bayesrule.display.terminal import plain

_PIPE_WIDTH = 200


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
