import pytest

from bayesrule.data.batch import Coded
from bayesrule.data.source import Selection


@pytest.fixture(scope="session")
def select():
    """A selection of a source's columns by name: numbers, then strings, then verbatim ones."""

    def select(source, numbers=(), strings=(), verbatim=(), **more):
        forms = {"number": numbers, "string": strings, "verbatim": verbatim}
        chosen = [(source.names.index(n), form) for form, names in forms.items() for n in names]
        return Selection(*zip(*chosen, strict=True), **more)

    return select


@pytest.fixture(scope="session")
def whole(select):
    """Those columns as one batch of every row."""
    return lambda source, *names, **more: source.sample(select(source, *names, **more), 10**9)[0]


@pytest.fixture(scope="session")
def rows_in():
    """The rows of some batches as tuples, with None for a missing cell."""

    def values(column):
        if isinstance(column, Coded):
            return [column.levels[code - 1] if code else None for code in column.codes.tolist()]
        return [x if x == x else None for x in column.tolist()]

    return lambda *batches: [r for b in batches for r in zip(*map(values, b.cells), strict=True)]
