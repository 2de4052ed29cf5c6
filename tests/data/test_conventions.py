"""Delimited text as R, Spark, Weka, Orange and spreadsheets write it, and in legacy encodings."""

import csv
import io

import pytest

from bayesrule.base.errors import InputError
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions


@pytest.fixture
def read(tmp_path, whole, rows_in):
    """The names and the rows of a text, with each row as its cells joined by bars."""

    def read(text, **options):
        (tmp_path / "t").write_bytes(text.encode() if isinstance(text, str) else text)
        source = FileSource([tmp_path / "t"], ReadOptions(**options))
        rows = rows_in(whole(source, verbatim=source.names))
        return ["|".join(cell or "" for cell in row) for row in [source.names, *rows]]

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '"x" "y"\n"1" 6.8 "a, b"\n"2" 5 "c \\"d\\""\n',
            ["column_1|x|y", "1|6.8|a, b", '2|5|c "d"'],
        ),
        ('"x" "y"\n"7" 6.8 "a"\n', ["column_1|x|y", "7|6.8|a"]),
        ('"x" "y"\n"p" "u" "a"\n"q" "v" "a"\n', ["column_1|x|y", "p|u|a", "q|v|a"]),
        ("x\ty\ng1\t1\ta\ng2\t2\tb\ng3\t3\ta\n", ["column_1|x|y", "g1|1|a", "g2|2|b", "g3|3|a"]),
        ('"Study","one"\n"n","x","y"\n1,2,"a"\n2,3,"b"\n', ["n|x|y", "1|2|a", "2|3|b"]),
        ('x,y\n"lid \\"off\\", worn",1\n"C:\\\\",\\N\n', ["x|y", 'lid "off", worn|1', "C:\\|\\N"]),
        ('x,y\n"C:\\a\\",1\n"D:\\",2\n', ["x|y", "C:\\a\\|1", "D:\\|2"]),
        ("x,y\n'a, b',1\nc,2\n'it\\'s 5\\%',3\n", ["x|y", "a, b|1", "c|2", "it's 5%|3"]),
        ("'the x',y\na,1\nb,2\n", ["the x|y", "a|1", "b|2"]),
        ("x,y\n'tis,1\nthe dogs',2\n", ["x|y", "'tis|1", "the dogs'|2"]),
        ("x,y\n\"a, b\",1\n'c',2\n", ["x|y", "a, b|1", "'c'|2"]),
        ("x\ty\nc\td\n\tclass\n1\ta\n2\tb\n", ["x|y", "1|a", "2|b"]),
        ("x\ty\ncontinuous\ta b\n\t\n1\ta\n2\tb\n", ["x|y", "1|a", "2|b"]),
        ("x\ty\nd\td\nclass\nd\ta\ne\td\n", ["x|y", "d|a", "e|d"]),
        ("x,y\nc,s\nm,w\nc,t\nm,s\n", ["x|y", "c|s", "m|w", "c|t", "m|s"]),
    ],
)
def test_conventions(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize("quote", "\"'")
@pytest.mark.parametrize("filler", [0, 40_000])
def test_escaped_quotes_are_found_however_late(read, quote, filler):
    cells = ["a"] * filler + [f"say {quote}hi{quote}, twice", f"two\nlines{quote}", "b, c"] * 3
    text = io.StringIO()
    writer = csv.writer(text, quotechar=quote, doublequote=False, escapechar="\\")
    writer.writerows([("text", "n"), *((cell, 1) for cell in cells)])
    assert read(text.getvalue()) == ["text|n", *(f"{cell}|1" for cell in cells)]


def test_orange_declares_levels_and_roles(tmp_path):
    (tmp_path / "t").write_text("y\tgrade\tx\nd\td\tc\nclass\t\t\na\t1\t5\nb\t2\t6\n")
    source = FileSource([tmp_path / "t"])
    assert source.contents() == ["string", "string", "number"]
    assert any("'y' for `target=`" in note for note in source.notes)


@pytest.mark.parametrize(
    "subtotal", ["Subtotal,3,", "north Total,3,", "Subtotal north,3,", "小计,3,", "n,Total,"]
)
def test_subtotals_are_not_data(read, subtotal):
    rows = ["n,1,a", "n,2,b", "s,4,a", "s,5,b"]
    text = "\n".join(["site,x,y", *rows[:2], subtotal, *rows[2:], subtotal, *rows])
    assert read(text) == ["site|x|y", *(row.replace(",", "|") for row in rows * 2)]


def test_a_level_named_total_is_data(read):
    rows = ["surgery,x,y", "total,1,a", "subtotal,2,b", "total,3,", *["none,4,a"] * 20]
    assert read("\n".join(rows)) == [row.replace(",", "|") for row in rows]


@pytest.mark.parametrize("rows", [2, 300])
@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *(("gbk", pair) for pair in ("是 否", "男 女", "猫 狗", "良性 恶性", "违约 正常")),
        ("cp1252", "£3 5°C"),
        ("cp1252", "niño año"),
        ("cp1251", "да нет"),
        ("big5", "正常 異常"),
    ],
)
def test_few_labels_are_read_right_or_not_at_all(read, encoding, labels, rows):
    lines = ["sepal length,species", *(f"{i},{labels.split()[i % 2]}" for i in range(rows))]
    data, expected = "\n".join(lines).encode(encoding), [line.replace(",", "|") for line in lines]
    assert read(data, encoding=encoding) == expected
    try:
        assert read(data) == expected
    except InputError as error:
        assert "`encoding=" in str(error)


@pytest.mark.parametrize("label", ["é", "是", "\x01é\x02\x03", "<meta charset=gbk>é"])
def test_utf8_is_never_in_doubt(read, label):
    assert read(f"x,y\n1,{label}\n2,a\n") == ["x|y", f"1|{label}", "2|a"]
