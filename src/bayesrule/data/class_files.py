"""Files or folders that each hold the rows of one class, which is named after them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.data.options import ReadOptions
from bayesrule.data.readers.documents import holds_documents
from bayesrule.data.readers.folder import files_in
from bayesrule.data.readers.text import is_pipe

_PACKED = re.compile(r"(?i)\.(gz|bz2|xz|zst|zip)$")


class ClassFiles(NamedTuple):
    """`labels` has the class of each path."""

    paths: list[str]
    labels: list[str]
    notes: list[str]


def class_files(paths: Sequence[str], options: ReadOptions) -> ClassFiles:
    """A lone folder stands for its subfolders, or without any for its tables."""
    paths, notes = list(paths), []
    for path in paths:
        if path == "-" or (Path(path).exists() and is_pipe(path)):
            raise InputError(
                f"`class_per_file=` names a class after its file, and {path} is a pipe."
            )
    if len(paths) == 1 and (root := Path(paths[0])).is_dir():
        inside = [*dict.fromkeys(root / f.relative_to(root).parts[0] for f in files_in(paths[0]))]
        if folders := [entry for entry in inside if entry.is_dir()]:
            paths = [*map(str, folders)]
            if loose := [entry.name for entry in inside if entry not in folders]:
                notes.append(_("Left out {files}, in no class's folder.", files=listing(loose, 3)))
        elif inside and not holds_documents(paths[0], options):
            paths = [*map(str, inside)]
    labels = [*map(_label, paths)]
    notes.append(_("The files give the classes {names}.", names=listing(dict.fromkeys(labels))))
    if repeated := [label for label in dict.fromkeys(labels) if labels.count(label) > 1]:
        notes.append(_("Files of one name are one class: {names}.", names=listing(repeated)))
    return ClassFiles(paths, labels, notes)


def _label(path: str) -> str:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - A link keeps its own name.
    return whole.name if whole.is_dir() else Path(_PACKED.sub("", whole.name)).stem
