"""Writing a file whole or not at all, under a name that fits it, and never over an input."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bayesrule.base.errors import InputError
from bayesrule.base.types import FilePath

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
PAGE_ENDINGS = (".html", ".htm")
FIGURE_ENDINGS = (".svg", ".png", ".pdf")
_KNOWN_ENDINGS = {
    *(*TABLE_ENDINGS, *PAGE_ENDINGS, *FIGURE_ENDINGS),
    *(".json", ".xml", ".yaml", ".yml", ".toml", ".md", ".docx", ".xls", ".arrow", ".feather"),
    *(".onnx", ".pmml", ".pkl", ".pickle", ".joblib", ".skops", ".npy", ".npz", ".mat", ".rds"),
    *(".h5", ".hdf5", ".keras", ".pb", ".pt", ".pth", ".safetensors", ".tflite", ".mlmodel"),
    *(".bif", ".xmlbif", ".bifxml", ".xdsl", ".net", ".dsc", ".dne", ".uai", ".dot"),
    *(".sql", ".db", ".sqlite", ".py", ".js", ".c", ".cpp", ".java", ".r"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".tar"),
} - {".txt"}


def require_ending(path: FilePath, endings: Sequence[str], strict: bool = False) -> None:
    """Refuse a name that promises another format. If `strict`, any other extension does that."""
    ending = Path(path).suffix.lower()
    if ending not in ("", *endings) and (strict or ending in _KNOWN_ENDINGS):
        choices = " or ".join(", ".join(endings).rsplit(", ", 1))
        raise InputError(
            f"Cannot write {path}: {ending} is not a format of this output. "
            f"End the name in {choices}."
        )


def descriptor_of(path: FilePath) -> int | None:
    """The open descriptor behind `path`: standard output or error under any name, or /dev/fd/N."""
    folder, name = os.path.split(path)
    if name.isdecimal() and Path(folder).resolve() == Path("/dev/fd").resolve():
        return int(name)
    return next((descriptor for descriptor in (1, 2) if _is_behind(path, descriptor)), None)


def _is_behind(path: FilePath, descriptor: int) -> bool:
    with suppress(OSError):  # There is no such file, or the descriptor is closed.
        return os.path.samestat(Path(path).stat(), os.fstat(descriptor))
    return False


@contextmanager
def atomic_write(path: FilePath) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A device or a pipe must be written to, not replaced.
        return
    if (descriptor := descriptor_of(path)) is not None:
        # The shell has opened this file, perhaps to append. To replace it would lose its content.
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, Path(path).name))
            sys.stdout.flush()
            with draft.open("rb") as whole, open(descriptor, "wb", closefd=False) as stream:
                shutil.copyfileobj(whole, stream)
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
    """Refuse an output that is one of the inputs under any name, or is standard input."""
    if output is None or not Path(output).is_file():
        return
    files = (Path(source) for source in inputs if source is not None)
    if _is_behind(output, 0) or any(file.exists() and file.samefile(output) for file in files):
        raise InputError(f"{output} is also an input, and would be lost. Choose another name.")
