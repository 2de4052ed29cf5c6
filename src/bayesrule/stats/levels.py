"""The levels of discrete columns: finding them in a batch, and coding a batch by known ones."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayesrule.base.kernel import kernel
from bayesrule.base.names import label_text, normalise_name
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch, Coded, Positions
from bayesrule.stats.tables import Levels

_REMEMBERED = 2**15
_SMALL = 255
_SMALL_NAMES = tuple(map(str, range(_SMALL)))


def with_text_levels(column: Coded) -> Coded:
    """The column with its levels as text."""
    if set(map(type, column.levels)) <= {str}:
        return column
    return column.renamed([label_text(level) for level in column.levels])


def find_levels(batch: Batch, columns: Positions) -> tuple[Levels, Array]:
    """The levels of some columns, and their codes: rows x columns, int32, 0 for missing."""
    if (small := _small_numbers(batch, columns)) is not None:
        codes, tops = small
        return tuple(_SMALL_NAMES[:top] for top in tops.tolist()), codes
    coded = [with_text_levels(batch.coded(column)).in_order() for column in columns]
    return tuple(tuple(map(str, c.levels)) for c in coded), stack_columns(
        [c.codes for c in coded], len(batch)
    )


def stack_columns(columns: Sequence[Array], rows: int) -> Array:
    return np.array(columns, np.int32).reshape(len(columns), rows).T.copy()


def _small_numbers(batch: Batch, columns: Positions) -> tuple[Array, Array] | None:
    """Where a matrix holds small whole numbers, each is its own code, less one."""
    if isinstance(batch.cells, list):
        return None
    values = np.ascontiguousarray(batch.numbers(columns))
    codes, tops = np.empty(values.shape, np.int32), np.zeros(len(columns), np.int32)
    return (codes, tops) if _code_small(values, codes, tops) else None


@kernel
def _code_small(values: Array, codes: Array, tops: Array) -> bool:
    cells, flat = values.reshape(-1), codes.reshape(-1)
    fits = True
    for k in range(len(cells)):
        x = cells[k]
        whole = np.int32(x) if (x >= 0) & (x < _SMALL) else np.int32(-1)
        fits &= (x != x) | ((whole == x) & (whole >= 0))
        flat[k] = whole + 1
    # Many rows at a time, so that even a narrow table fills the vector registers.
    span = (256 // max(len(tops), 1) + 1) * len(tops)
    highest = np.zeros(span, np.int32)
    for start in range(0, len(flat), max(span, 1)):
        stretch = flat[start : start + span]
        for k in range(len(stretch)):
            highest[k] = max(highest[k], stretch[k])
    for k in range(span):
        tops[k % len(tops)] = max(tops[k % len(tops)], highest[k])
    return fits


class LevelEncoder:
    """Codes columns by known levels. A level matches as written, or else once normalised."""

    def __init__(self, levels: Levels) -> None:
        self.levels = levels
        self._loose: dict[int, dict[str, int]] = {}
        self._met: dict[int, dict[Label, int]] = {}  # Other spellings, and unseen levels as 0.

    @cached_property
    def _exact(self) -> list[dict[str, int]]:
        return [{name: k + 1 for k, name in enumerate(names)} for names in self.levels]

    def codes(self, batch: Batch, columns: Positions, unseen: int = 0) -> Array:
        """Rows x columns, int32: 0 for missing, and `unseen` for a level that is not known."""
        if (small := _small_numbers(batch, columns)) is not None:
            if unseen or (small[1] > self._own_codes).any():
                _translate(small[0], self._small_codes, unseen)
            return small[0]
        coded = [batch.coded(column) for column in columns]
        recoded = [c.recoded(self.find(v, c.levels, unseen)) for v, c in enumerate(coded)]
        return stack_columns(recoded, len(batch))

    def unseen(self, batch: Batch, columns: Positions) -> tuple[Positions, Array]:
        """The columns that may have levels that are not known, and rows x those: which cells do."""
        if not isinstance(batch.cells, list):
            return columns, self.codes(batch, columns, unseen=-1) < 0
        marked = {}
        for v, j in enumerate(columns):
            column = batch.coded(j)
            if not all(codes := self.find(v, column.levels, 0)):
                marked[j] = column.recoded(np.equal(codes, 0))
        return list(marked), stack_columns(list(marked.values()), len(batch)) > 0

    def find(self, variable: int, names: Sequence[Label], unseen: int) -> list[int]:
        exact, met = self._exact[variable], self._met.setdefault(variable, {})
        if len(met) > _REMEMBERED:
            met.clear()

        def search(name: Label) -> int:
            code = exact.get(label_text(name)) or self._near(variable, name)
            if type(name) is str:  # As keys, True and 1 would be one.
                met[name] = code
            return code

        known = (exact.get(name) or met.get(name) for name in names)  # type: ignore[arg-type]
        pairs = zip(names, known, strict=True)
        return [(search(name) if code is None else code) or unseen for name, code in pairs]

    def _near(self, variable: int, name: Label) -> int:
        if variable not in self._loose:
            loose: dict[str, int] = {}
            for level, code in self._exact[variable].items():
                loose[normalise_name(level)] = 0 if normalise_name(level) in loose else code
            self._loose[variable] = loose
        return self._loose[variable].get(normalise_name(name), 0)

    @cached_property
    def _small_codes(self) -> Array:
        """Variables x (1 + small number): the known code of each, or -1."""
        table = np.full((len(self.levels), _SMALL + 1), -1, np.int32)
        table[:, 0] = 0
        position = {name: k + 1 for k, name in enumerate(_SMALL_NAMES)}
        for v, names in enumerate(self.levels):
            for name in names:
                if k := position.get(name) or position.get(normalise_name(name)):
                    table[v, k] = self.find(v, [k - 1], -1)[0]
        return table

    @cached_property
    def _own_codes(self) -> Array:
        """For each variable, up to which code the small numbers need no translation."""
        same = self._small_codes == np.arange(_SMALL + 1)
        reach: Array = same.cumprod(axis=1).sum(axis=1) - 1
        return reach


@kernel
def _translate(codes: Array, table: Array, unseen: int) -> None:
    for i in range(len(codes)):
        for v in range(codes.shape[1]):
            code = table[v, np.uint32(codes[i, v])]
            codes[i, v] = unseen if code < 0 else code
