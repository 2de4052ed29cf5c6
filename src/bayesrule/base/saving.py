"""Writing a file whole or not at all, and never over an input."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesrule.base.errors import InputError
from bayesrule.base.types import FilePath


@contextmanager
def atomic_write(path: FilePath) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A device or a pipe must be written to, not replaced.
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    draft = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def protect_inputs(output: FilePath | None, inputs: Iterable[FilePath | None]) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    if output is None or not Path(output).is_file():
        return
    for source in inputs:
        if source is not None and Path(source).exists() and Path(source).samefile(output):
            raise InputError(f"{output} is also an input, and would be lost. Choose another name.")
