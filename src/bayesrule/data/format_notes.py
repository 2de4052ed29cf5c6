"""Notes on how the numbers and dates of a file's columns were read."""

from collections.abc import Callable, Mapping

from bayesrule.base.language import _
from bayesrule.base.names import listing
from bayesrule.data.columns import ColumnProfile
from bayesrule.data.formats import ASSUMED_POINT


def format_notes(profiles: Mapping[str, ColumnProfile]) -> list[str]:
    def those(holds: Callable[[ColumnProfile], object]) -> str:
        return listing((n for n, p in profiles.items() if holds(p) and p.content != "string"), 4)

    notes: list[str] = []
    if names := those(lambda p: p.format.decimal == "," and not p.format.is_date):
        notes.append(_("The decimal mark is a comma in {names}.", names=names))
    if names := those(lambda p: p.point_assumed):
        notes.append(_("{assumption} in {names}.", assumption=ASSUMED_POINT, names=names))
    if names := those(lambda p: p.content == "date"):
        notes.append(
            _("There are dates in {names}. As numbers, they are days since 1970.", names=names)
        )
    if names := those(lambda p: p.content == "time"):
        notes.append(
            _("There are times or durations in {names}. As numbers, they are days.", names=names)
        )
    if names := those(lambda p: p.format.unit.strip("%")):
        notes.append(_("The unit of each number is left out in {names}.", names=names))
    return notes
