"""Workbooks as spreadsheets save them."""

import pickle
from datetime import date, time, timedelta

import openpyxl
import pytest
from odf import opendocument, table
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from bayesrule.base.errors import InputError
from bayesrule.data.cluster import ClusterFiles
from bayesrule.data.files import FileSource
from bayesrule.data.options import ReadOptions


def open_file(path, options=None, expected=()):
    return FileSource([path], options, expected)


@pytest.fixture
def save(tmp_path):
    def save(merge=None, far=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
        if far:
            sheet[far] = 1
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def test_cells_keep_their_values(save, select, rows_in):
    rows = [[12, 1e-20, date(1970, 1, 11), "007"], [13, 0.1234567890123456, None, "#DIV/0!"]]
    source = ClusterFiles([save(data=[["n", "x", "day", "code"], *rows])])
    selection = select(source, ["x", "day"], verbatim=["n", "day", "code"])
    (task,) = pickle.loads(pickle.dumps(list(source.tasks(selection))))
    for batch in source.sample(selection, 10)[0], *task():
        assert rows_in(batch) == [
            (1e-20, 10, "12", "1970-01-11", "007"),
            (0.1234567890123456, None, "13", None, "#DIV/0!"),
        ]


def test_a_late_word_is_named_by_its_row(save, whole, rows_in):
    rows = [[], ["Study"], [], ["x", "y"], *([i, "a\nb"] for i in range(2000)), [], ["low", "b"]]
    batch = whole(open_file(save(data=rows)), ["x"])
    assert [x for (x,) in rows_in(batch)] == [*range(2000), None]
    assert "row 2006, column 'x': 'low'" in batch.unreadable.notes(len(batch))[0]


def test_a_merged_cell_fills_its_rows(save, whole, rows_in):
    rows = [[None, "x", "y"], [None, 1, "a"], [None, 2], [None, 3, "b"]]
    batch = whole(open_file(save(data=rows, merge="C2:C3")), verbatim=["y"])
    assert rows_in(batch) == [("a",), ("a",), ("b",)]


def test_the_choice_of_sheet(save):
    path = save(notes=[["Read me"]], empty=[], a=[["x", "y"], [1, 2]], b=[["u", "v"], [1, 2]])
    assert open_file(path).names == ("x", "y")
    assert open_file(path, expected=["V"]).names == ("u", "v")
    assert open_file(path, ReadOptions(sheet="B")).names == ("u", "v")
    with pytest.raises(InputError, match="no sheet 'c'"):
        open_file(path, ReadOptions(sheet="c"))
    with pytest.raises(InputError, match="is empty"):
        open_file(path, ReadOptions(sheet="empty"))


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(save):
    with pytest.raises(InputError, match="far from the table"):
        open_file(save(data=[["x"], [1]], far="XFD1048576"))


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_times_and_durations_are_in_days(tmp_path, whole, rows_in, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["spent", "at", "day", "clock"])
    book.active.append([timedelta(hours=30), time(6), date(1970, 1, 3), 1.25])
    book.active.append([timedelta(days=200), time(0), date(1969, 12, 31), 0.5])
    book.active["D2"].number_format = book.active["D3"].number_format = "h:mm"
    book.save(tmp_path / "t.xlsx")
    source = open_file(tmp_path / "t.xlsx")
    assert source.contents() == ["time", "time", "date", "time"]
    assert rows_in(whole(source, source.names)) == [(1.25, 0.25, 2, 1.25), (200, 0, -1, 0.5)]


def test_ods_repeats_and_merges(tmp_path, whole, rows_in):
    def save(*rows):
        book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="data")
        book.spreadsheet.addElement(sheet)
        for repeats, *cells in rows:
            sheet.addElement(row := table.TableRow(numberrowsrepeated=repeats))
            for cell in cells:
                row.addElement(table.TableCell(**cell))
        book.save(tmp_path / "t.ods")
        return tmp_path / "t.ods"

    one, seven = ({"valuetype": "float", "value": value} for value in (1, 7))
    unused = {"numbercolumnsrepeated": 1000}
    rows = (2, seven, one, unused), (1, one, seven | {"numberrowsspanned": 2}), (1, one)
    source = open_file(save(*rows, (1_000_000, unused)))
    assert rows_in(whole(source, source.names)) == [(7, 1), (7, 1), (1, 7), (1, 7)]
    with pytest.raises(InputError, match="far from the table"):
        open_file(save(*rows, (1_000_000, unused), (1, unused, one)))
