"""Files of cases, in which a row of bare separators is a case with nothing observed."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from bayesrule.table.batch import Batch
from bayesrule.table.source import Selection, Source
from bayesrule.table.stored import Conversion, FileSource


def case_parts(source: Source, selection: Selection) -> Iterable[Callable[[], Batch]]:
    if not isinstance(source, FileSource):
        return source.parts(selection)
    convert = Conversion(source.names, selection)
    parts = source.table.parts(replace(convert.request(), empty_rows=True))
    return (partial(lambda read: convert(read()), part) for part in parts)
