"""Type names shared by the whole package."""

from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Label: TypeAlias = str | int | float | bool
FilePath: TypeAlias = str | PathLike[str]
