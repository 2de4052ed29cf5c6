"""Separators, headers, titles, footers and quotes, as people and programs write them."""

import contextlib
import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesrule.base.errors import InputError
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions

BODY = "1,2.5,a\n2,3.5,b\n3,4.5,a\n"
PLAIN = "x,y,label\n" + BODY


@pytest.fixture(scope="module")
def read(tmp_path_factory, whole, rows_in):
    """The names and the rows of a text, with each row as its cells joined by bars."""
    path = tmp_path_factory.mktemp("layout") / "t.csv"

    def read(text, expected=(), **options):
        path.write_bytes(text.encode())
        source = FileSource([path], ReadOptions(**options), expected)
        numeric = [n for n, c in zip(source.names, source.contents(), strict=True) if c != "string"]
        rows = rows_in(whole(source, numeric, verbatim=source.names))
        names = "|".join(source.names) if source.named else None
        return [names, *("|".join(cell or "" for cell in row[len(numeric) :]) for row in rows)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        *(PLAIN.replace(",", mark) for mark in (";", "\t", "|", "，", " ", "   ", ", ", " \t")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", ",,\r\n", "\n \n")),
        PLAIN.replace("a\n", "a,\n"),
        PLAIN.replace(",a", ', "a"'),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Study of 2024\n\n" + PLAIN,
        "Study, first part\n" + PLAIN.replace(",", ";"),
        "Study,,\n,,\n" + PLAIN,
        "Date:,2024-01-31,\nBy:,lab,\n,,\n" + PLAIN,
        "# a comment, with a comma\n" + PLAIN,
        "# " + PLAIN.replace(",", " "),
        "Size,Size,Result\n" + PLAIN,
        "Size,,Result\n" + PLAIN,
        "x,y,label\nmm,kg,\n" + BODY,
        "x,y,label\n,(kg),\n" + BODY,
        "x,y,label\n-,-,\n" + BODY,
        "```csv\n" + PLAIN + "```\n",
        PLAIN + "Total,10.5,\n",
        PLAIN + "合计,10.5,\n\nSource: the lab\n",
        PLAIN + ",,\n,,\n",
        PLAIN.replace("2,3.5", "x,y,label\n2,3.5"),
        "".join(f",{line}\n" for line in PLAIN.split()),
    ],
)
def test_one_table_written_many_ways(read, text):
    expected = ["x|y|label", "1|2.5|a", "2|3.5|b", "3|4.5|a"]
    assert read(text) == read(text, ["label"]) == read(text, ["x", "y"]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 0.2 0.3\n0.3 0.2 0.1\n", [None, "0.1|0.2|0.3", "0.3|0.2|0.1"]),
        ("0,1 0,25\n0,3 0,2\n", [None, "0,1|0,25", "0,3|0,2"]),
        ("1,5;2,5\n3,5;4,5\n", [None, "1,5|2,5", "3,5|4,5"]),
        ("甲\u3000乙\n１\u3000２\n", ["甲|乙", "１|２"]),
        ("Readings of 2 cells\n.1 .2\n.3 .4\n", [None, ".1|.2", ".3|.4"]),
        ("By:,lab\nSite:,north\n\nx,y\n1,a\n", ["x|y", "1|a"]),
        ("By,lab\nSite,north\n\nx,y\n1,a\n2,b\n", ["x|y", "1|a", "2|b"]),
        ("| x | y |\n|---|---|\n| 1 | a |\n| 2 | b |\n", ["x|y", "1|a", "2|b"]),
        ("text,y\ngood,1\nbad,0\ntotal,1\n", ["text|y", "good|1", "bad|0", "total|1"]),
        ("1,2,3\n", [None, "1|2|3"]),
        ("1,2,3\n4,5,6\n", [None, "1|2|3", "4|5|6"]),
        ("a,b\n", ["a|b"]),
        ("x\n1\n\n3\n\n", ["x", "1", "", "3"]),
        ("x\n1,5\n2,5\n", ["x", "1,5", "2,5"]),
        ("x\n12 kg\n13 kg\n", ["x", "12 kg", "13 kg"]),
        ("city\nNew York\nSan Jose\n", ["city", "New York", "San Jose"]),
        ("text\nhi, you\nso long\nbye\n", ["text", "hi, you", "so long", "bye"]),
        ("New York,1\nSan Jose,2\n", [None, "New York|1", "San Jose|2"]),
        ("hue,ok\nred,yes\nred,no\n", ["hue|ok", "red|yes", "red|no"]),
        ("red,yes\nred,no\nblue,yes\n", [None, "red|yes", "red|no", "blue|yes"]),
        ("?,1,a\n2,3,b\n4,5,a\n", [None, "?|1|a", "2|3|b", "4|5|a"]),
        ("low,1,a\n2,3,b\n4,5,a\n", [None, "low|1|a", "2|3|b", "4|5|a"]),
        (",,1\n2,3,4\n4,5,6\n", [None, "||1", "2|3|4", "4|5|6"]),
        ("0,1,2\n.5,.1,.2\n.3,.2,.7\n", ["0|1|2", ".5|.1|.2", ".3|.2|.7"]),
        ("town,2019,2020\na,5,6\nb,7,8\n", ["town|2019|2020", "a|5|6", "b|7|8"]),
        (",x\n0,5\n1,6\n", ["column_1|x", "0|5", "1|6"]),
        ("x,x,x_2\n1,2,3\n", ["x|x_3|x_2", "1|2|3"]),
        ("x,y\nlow,a\n2,a\n3,b\n", ["x|y", "low|a", "2|a", "3|b"]),
        ("x,y\n1,sum\n2,mean\n", ["x|y", "1|sum", "2|mean"]),
        ('x,y\n1,5" disk\n2,3" disk\n', ["x|y", '1|5" disk', '2|3" disk']),
        ('x,y\n1,"open\n2,b\n', ["x|y", '1|"open', "2|b"]),
        ('1\t"open\n2\tclosed"\n', [None, '1|"open', '2|closed"']),
        ('x,y\n1,"a\nb, c"\n2,5" d\n', ["x|y", "1|a\nb, c", '2|5" d']),
        ('x y\n1 "a b"\n2 c\n', ["x|y", "1|a b", "2|c"]),
        ("x,y\nx^2,1\nb,2\n", ["x|y", "x^2|1", "b|2"]),
    ],
)
def test_layouts(read, text, expected):
    assert read(text) == expected


def test_expected_names_are_evidence(read):
    assert read("1,2\n3,4\n", ["1", "2"]) == ["1|2", "3|4"]
    assert read("1,2\n3,4\n", ["2"]) == [None, "1|2", "3|4"]
    assert read("a,.1,.2\nb,.3,.4\n", ["a", "b"]) == [None, "a|.1|.2", "b|.3|.4"]
    assert read("a,y\na,p\nb,q\na,p\n", ["y"])[0] == "a|y"
    assert read("id,1,2,y\nu,5,6,p\nv,8,9,q\n", ["y"])[0] == "id|1|2|y"
    assert read("red,suv\n", ["column_1", "column_2"]) == [None, "red|suv"]
    assert read("my text\nso long\n", ["my text"]) == ["my text", "so long"]


def test_options_override(read):
    assert read("a,b\n1,2\n", has_header=False) == [None, "a|b", "1|2"]
    assert read("5,7\n1,2\n", has_header=True) == ["5|7", "1|2"]
    assert read("p,q\na,b\n1,2\n", skip=1) == ["a|b", "1|2"]
    assert read("a:b\n1:2\n", separator=":") == ["a|b", "1|2"]
    assert read("a b\n1 2\n", separator="none") == ["a b", "1 2"]


@pytest.mark.parametrize("filler", [0, 40_000])
@pytest.mark.parametrize(
    ("rows", "found"),
    [("4,b\n", 2), ("4,5,6,b\n", 4), ("4,b\n4,5,6,b\n", 2), ('4,"b,c"\n', 2), ("4\n", 1)],
)
def test_ragged_rows_are_refused_by_line(read, filler, rows, found):
    with pytest.raises(InputError, match=f"line {5 + filler} has {found} cell"):
        read(PLAIN + "1,2,a\n" * filler + rows + BODY)


def test_a_header_that_lacks_a_name_is_refused(read):
    with pytest.raises(InputError, match="line 2 has '3' outside"):
        read("x,y\n1,2,3\n2,4,5\n")


def test_a_short_line_of_numbers_is_refused(read):
    with pytest.raises(InputError, match="line 2 has 2 cells"):
        read("0.1 0.2 0.3\n0.3 0.2\n")
    with pytest.raises(InputError, match="line 1 has 2 cells"):
        read("0.1 0.2\n0.3 0.2 0.1\n")


@settings(max_examples=60)
@given(
    st.lists(st.text('ab ,;"\n\t中', max_size=6), min_size=1, max_size=6),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(read, cells, separator, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([("n", "text", "k"), *((i, cell, 7) for i, cell in enumerate(cells))])
    rows = [f"{i}|{cell.strip()}|7" for i, cell in enumerate(cells)]
    assert read(text.getvalue()) == ["n|text|k", *rows]


PIECES = [*',,;\t "\n\n\n\r#?，', "1", "2.5", "1,234", "a", "b", "Total", "01/02/2024", '""', "\0"]


@settings(max_examples=120)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from([(), ("a",)]))
def test_any_text_is_read_or_refused_in_words(read, text, expected):
    with contextlib.suppress(InputError):
        assert len(read(text, expected)) - 1 <= len(text.splitlines())


@pytest.mark.parametrize("spare", [2, 3])
@pytest.mark.parametrize("at", [1, 10, 21])
@pytest.mark.parametrize("title", ["", "Messages of May\n"])
def test_one_row_that_fills_spare_columns_makes_no_titles_of_the_others(read, title, at, spare):
    rows = [[f"text {k}", "ab"[k % 2], *[""] * spare] for k in range(21)]
    rows.insert(at, ["so", "and", *["more"] * spare])
    text = "".join(",".join(row) + "\n" for row in [["v1", "v2", *[""] * spare], *rows])
    names, *found = read(title + text)
    assert names.startswith("v1|v2|")
    assert found == ["|".join(row) for row in rows]
