"""Numbers and dates as people type them."""

from datetime import UTC, date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayesrule.base.errors import InputError
from bayesrule.data.columns import profile_columns
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions
from bayesrule.data.parsing import parse_numbers

LAST_OF_JANUARY = (date(2024, 1, 31) - date(1970, 1, 1)).days


def to_numbers(cells):
    values, words = parse_numbers(cells, profile_columns([cells])[0].format, (), str)
    return pl.Series(values, nan_to_null=True), pl.Series([i in words for i in range(len(cells))])


def holds_numbers(cells):
    return profile_columns([cells])[0].content != "string"


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        **dict.fromkeys(["1,234.5", "1.234,5", "1 234,5", "1\u202f234.5", "1'234.5"], 1234.5),
        **dict.fromkeys(["(12)", "−12", "12-", "-$12", "$-12", "($12)", "－１２"], -12),
        **dict.fromkeys(["12%", "12 %", "１２％", "0,12", "€0.12", "0,12 €", " .12 "], 0.12),
        "1.234": 1.234,
        "1,00,000": 1e5,
        "1,5e3": 1500,
        "inf": float("inf"),
        "12 kg": 12,
    }.items(),
)
def test_numbers(cell, value):
    values, strays = to_numbers(pl.Series([cell, None, "NA", "-", "nan"]))
    assert values.to_list() == [value, None, None, None, None]
    assert not strays.any()


@pytest.mark.parametrize("cell", ["low", "1-2", "1.2.3", "<", "<x", "10²", "5k", "1 2", "%"])
def test_strays(cell):
    values, strays = to_numbers(pl.Series(["1", "2", cell]))
    assert (values.to_list(), strays.to_list()) == ([1, 2, None], [False, False, True])


@pytest.mark.parametrize(
    ("cell", "hours"),
    {
        **dict.fromkeys(["2024-01-31", "2024/1/31", "2024年1月31日", "31/01/2024", "1/31/24"], 0),
        **dict.fromkeys(["31.01.2024", "31 Jan 2024", "31-Jan-24", "January 31, 2024"], 0),
        **dict.fromkeys(["2024-01-31 18:00:00", "2024-01-31T18:00Z", "1/31/2024 6:00 PM"], 18),
        "2024-01-31T18:00:00+08:00": 10,
    }.items(),
)
def test_dates(cell, hours):
    assert to_numbers(pl.Series([cell]))[0][0] == pytest.approx(LAST_OF_JANUARY + hours / 24, 1e-12)


def test_typed_series():
    noon = datetime(2024, 1, 31, 12, tzinfo=UTC)
    cells = [noon.date(), noon, time(6), True, float("nan")]
    values = [to_numbers(pl.Series([cell]))[0][0] for cell in cells]
    assert values == [LAST_OF_JANUARY, LAST_OF_JANUARY + 0.5, 0.25, 1, None]


def test_which_columns_hold_numbers():
    assert holds_numbers(pl.Series(["1", "2", "oops", "?"]))
    assert not holds_numbers(pl.Series(["1", "2", "3", "4+"] * 10))
    assert not holds_numbers(pl.Series(["1st", "2nd", "3rd"]))
    assert not holds_numbers(pl.Series(["5 kg", "300 g"]))
    assert not holds_numbers(pl.Series([None], dtype=pl.String))


@pytest.mark.parametrize(
    ("cells", "in_file", "in_frame"),
    [
        ([f"{i}.5" for i in range(20)], "number", "string"),
        ([f"{i}.5" for i in range(21)], "number", "number"),
        ([f"{i:03}" for i in range(50)], "number", "string"),
        ([f"2024-01-{i:02}" for i in range(1, 30)], "date", "date"),
        ([f"{i}.5" if i % 2 else f"{i}-x-" for i in range(50)], "string", "string"),
    ],
)
def test_strings_in_a_frame_need_more_evidence(cells, in_file, in_frame):
    assert profile_columns([pl.Series(cells)])[0].content == in_file
    for column in pl.Series(cells), pd.Series(cells), np.array(cells):
        assert profile_columns([column], trust_strings=True)[0].content == in_frame


@pytest.fixture
def column(tmp_path, whole):
    def column(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return whole(FileSource([tmp_path / "t.csv"], ReadOptions(**options)), ["x"]).cells[0]

    return column


def test_two_readings_need_evidence_or_an_option(column):
    with pytest.raises(InputError, match=r"line 3, column 'x': '1,234' .* `decimal="):
        column("x;y\n5;a\n1,234;b\n")
    assert column("x;y\n1,234;a\n", decimal=",")[0] == 1.234
    assert column("x;y\n1,234;0,5\n")[0] == 1.234
    assert column("x;y\n1,234;0.5\n")[0] == 1234
    assert column("x;y\n1.234;a\n2,5;b\n")[0] == 1234
    with pytest.raises(InputError, match="`decimal="):
        column("x;y\n" + "1.234;a\n" * 9 + "2,5;b\n")
    with pytest.raises(InputError, match=r"line 2, column 'x': '01/02/1970' .* `dates="):
        column("x;y\n01/02/1970;a\n")
    assert column("x;y\n01/02/1970;a\n", dates="month-first")[0] == 1
    assert column("x;y\n01/02/1970;a\n13/02/1970;b\n")[0] == 31
