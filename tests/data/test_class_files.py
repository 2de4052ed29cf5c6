"""One file, or one folder, for each class."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import bayesrule as br

RNG = np.random.default_rng(0)
MALE = RNG.normal([174, 67], [6, 8], (150, 2)).round()
FEMALE = RNG.normal([162, 53], [5, 6], (130, 2)).round(1)


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows, mark="\t", header="", encoding="utf-8"):
    lines = [header] * bool(header) + [mark.join(f"{x:g}" for x in row) for row in rows]
    data = "\n".join([*lines, ""]).encode(encoding)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({}, {"mark": "  "}, ("column_1", "column_2")),
        ({"header": "h\tw"}, {}, ("h", "w")),
        ({}, {"header": "h,w", "mark": ","}, ("h", "w")),
    ],
)
def test_the_files_are_one_clean_table(first, second, names, both_ways):
    files = [write("男.txt", MALE, **first), write("女.csv.gz", FEMALE, **second)]
    model = br.fit(files, class_per_file=True, model="qda")
    own = model.gaussians()
    assert (model.counts, own.columns) == ({"女": 130, "男": 150}, names)
    assert own.means == approx(np.array([FEMALE.mean(axis=0), MALE.mean(axis=0)]))
    assert model.predict(write("new.txt", [[185, 80], [155, 45]])).tolist() == ["男", "女"]


def test_levels_in_files_with_and_without_a_header():
    Path("a.csv").write_text("red,big\nred,small\nblue,big\nred,big\n")
    Path("b.csv").write_text("colour,size\nblue,small\nblue,big\nred,small\nblue,small\n")
    for files in ["a.csv", "b.csv"], ["b.csv", "a.csv"]:
        assert br.fit(files, class_per_file=True, model="naive").counts == {"a": 4, "b": 4}


def test_a_bad_cell_in_the_first_row_makes_no_header():
    files = [write("m.txt", MALE, header="172\tabout 66"), write("f.txt", FEMALE)]
    with pytest.warns(br.BayesruleWarning, match="about 66"):
        assert br.fit(files, class_per_file=True, model="lda").counts == {"f": 130, "m": 151}


def test_every_command_takes_them(run):
    old = write("male.txt", MALE[:100]), write("female.txt", FEMALE[:100]), "--class-per-file"
    new = write("new/male.txt", MALE[100:]), write("new/female.txt", FEMALE[100:]), old[2]
    tested = run("evaluate", *old, "--model", "auto,lda", "--json")
    assert (tested.code, "Warning" in tested.err) == (0, False)
    assert run("fit", *old, "-o", "m.json").code == 0
    record = json.loads(run("evaluate", "m.json", *new, "--json").out)
    assert record["classes"] == {"female": 30, "male": 50}
    assert run("monitor", "m.json", *new).code == 0
    assert run("plot", "m.json", "new", old[2], "-o", "f.svg", "--cost", "male=3").code == 0
    updated = run("update", "m.json", new[0], old[2], "-o", "n.json", "--json")
    assert json.loads(updated.out)["classes"] == {"female": 100, "male": 150}
    Path("test.txt").write_text("181 77 male\n158 47 female\n160 50 male\n")
    assert json.loads(run("evaluate", "m.json", "test.txt", "--json").out)["error"] == approx(1 / 3)
    assert "--class-per-file" in run("fit", *old[:2]).err


def test_files_of_one_stem_are_one_class():
    files = [write("1/m.txt", MALE[:50]), write("2/m.txt", MALE[50:]), write("f.txt", FEMALE)]
    model = br.fit(files, class_per_file=True, model="lda")
    assert model.counts == {"f": 130, "m": 150}
    assert "Files of one name are one class: 'm'." in model.notes
    with pytest.raises(br.InputError, match="only one class, 'm'"):
        br.fit(files[:2], class_per_file=True)
    with pytest.raises(br.InputError, match="Drop `target=`"):
        br.fit(files, 2, class_per_file=True)
    with pytest.raises(br.InputError, match="paths of files"):
        br.fit(MALE, class_per_file=True)


def test_a_file_without_rows_is_named(run):
    files = write("m.txt", MALE), write("f.txt", [], header="h\tw")
    assert "f.txt has no rows" in run("fit", *files, "--class-per-file").err
    assert "no file absent.txt" in run("fit", files[0], "absent.txt", "--class-per-file").err


def test_a_folder_of_tables_for_each_class():
    write("d/m/1.txt", MALE[:50]), write("d/m/2.txt", MALE[50:]), write("d/f/1.txt", FEMALE)
    assert br.fit("d", class_per_file=True, model="lda").counts == {"f": 130, "m": 150}


def test_a_folder_of_documents_for_each_class(run, both_ways):
    texts = {"spam": "Win cash, now!\n\nFree prize {}", "ham": 'See you at "home",\nlove {}'}
    for label, text in texts.items():
        Path("mail", label).mkdir(parents=True)
        for k in range(12):
            Path("mail", label, f"{k}.txt").write_text(text.format("x" * (k + 2)))
    Path("mail/README").write_text("About these.")
    model = br.fit("mail", class_per_file=True, model="naive")
    assert model.counts == {"ham": 12, "spam": 12}
    assert model.columns == {"file_name": "ignore", "document": "text"}
    model.save("m.json")
    Path("inbox").mkdir()
    Path("inbox/a.txt").write_text("A free prize,\nand cash")
    Path("inbox/b.txt").write_text("home")
    assert model.predict("inbox").tolist() == ["spam", "ham"]
    assert model.predict({"document": "cash"}).tolist() == ["spam"]
    assert "a.txt" in run("predict", "m.json", "inbox/a.txt", "--keep", "file_name").out
