import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayesrule import BayesruleWarning, InputError, Network

FIRST, SECOND, NEITHER = [9 / 11, 2 / 11], [1 / 9, 8 / 9], [1 / 2, 1 / 2]


def sign_with(states):
    return Network(
        {"Cause": ["a", "b"], "Sign": states},
        {"Sign": ["Cause"]},
        {"Cause": [0.5, 0.5], "Sign": [[0.9, 0.1], [0.2, 0.8]]},
    )


@pytest.mark.parametrize(
    "states", [("None", "NA"), ("TRUE", "FALSE"), ("0", "1"), ("01", "1"), ("<=50K", "正常")]
)
def test_states_are_read_from_a_file_as_written(tmp_path, states):
    path = tmp_path / "cases.csv"
    path.write_text("Cause,Sign\n,{}\n,{}\n,?\n,\n".format(*states), "utf-8")
    expected = np.array([FIRST, SECOND, NEITHER, NEITHER])
    assert sign_with(states).query("Cause", path) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("states", "cells"),
    [
        (("TRUE", "FALSE"), [True, False, None]),
        (("0", "1"), [0.0, 1.0, np.nan]),
        (("7", "3"), [7, 3, None]),
        (("None", "Mild"), ["None", " mild", None]),
        (("yes", "no"), ["yes", "no", "NA"]),
    ],
)
def test_states_in_whatever_type_a_frame_gave_them(states, cells):
    net, columns = sign_with(states), {"Sign": cells}
    frame = pd.DataFrame(columns)
    rows = [{"Sign": cell} for cell in cells]
    tables = [frame, frame.astype(object), frame.astype("category"), frame.convert_dtypes()]
    for table in [*tables, pl.DataFrame(columns), columns, rows]:
        assert net.query("Cause", table) == pytest.approx(np.array([FIRST, SECOND, NEITHER]))
    assert net.query("Cause", rows[1]) == pytest.approx(SECOND)
    assert net.query("Cause", rows[2]) == pytest.approx(NEITHER)
    assert net.query("Cause", frame.iloc[0]) == pytest.approx(FIRST)


def test_an_unknown_state_is_named_with_its_row(pump):
    with pytest.raises(InputError, match=r"row 2: .* 'hgih' of 'Heat'. The nearest is 'high'"):
        pump.query("Bearing", pd.DataFrame({"Heat": ["high", "hgih"]}))


def test_an_unused_category_is_no_fault(pump):
    heat = pd.Categorical(["high"], categories=["high", "boiling"])
    assert pump.query("Bearing", pd.DataFrame({"Heat": heat}))[0, 1] == pytest.approx(7 / 16)


def test_other_columns_are_left_out_with_a_warning(pump):
    with pytest.warns(BayesruleWarning, match="Left out.*'id'"):
        posterior = pump.query("Bearing", pl.DataFrame({"id": [1], "heat": ["high"]}))
    assert posterior[0, 1] == pytest.approx(7 / 16)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"Noize": "hum"}, "The nearest is 'Noise'"),
        ({"Heat": "high", "heat": "normal"}, "'Heat' twice"),
        ({"Heat": ["high"], "Noize": ["hum"]}, "The nearest is 'Noise'"),
        ({"Heat": ["high"], "HEAT": ["high"]}, "name one variable"),
        ({"id": [1]}, "No column"),
    ],
)
def test_evidence_is_never_lost_to_a_wrong_name(pump, evidence, message):
    with pytest.raises(InputError, match=message):
        pump.query("Bearing", evidence)


def test_parts_keep_their_order_and_their_row_numbers(pump, monkeypatch):
    monkeypatch.setattr("bayesrule.network.evidence._PART_CELLS", 14)
    cells = ["high", None, "normal", None, "high"]
    worn = pump.decide("Bearing", {"Heat": cells}).posterior[:, 1]
    assert worn == pytest.approx([7 / 16, 0.1, 3 / 84, 0.1, 7 / 16])
    with pytest.raises(InputError, match="row 6"):
        pump.query("Bearing", {"Heat": [*cells, "warm"]})


def test_no_rows_give_no_answers(pump):
    empty = pump.sample(0)
    assert pump.query("Noise", empty).shape == (0, 3)
    assert len(pump.decide("Noise", empty)) == len(pump.next_test("Noise", empty).best) == 0
