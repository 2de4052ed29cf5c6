"""Updates by class, and tables that were partly learned before."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import bayesrule as br

pytestmark = pytest.mark.filterwarnings("ignore::bayesrule.BayesruleWarning")


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.35).astype(int)
    values = rng.normal(size=(rows, 5)) * (1 + y[:, None] / 2) + 0.7 * y[:, None]
    return pd.DataFrame(values).add_prefix("x").assign(y=y)


TEST = draw(10_000, 99)


def loss(model):
    return log_loss(TEST.y, model.predict_proba(TEST))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_no_class_alone_makes_a_model_worse(order, tmp_path):
    first, later = br.fit(draw(300, 0)), draw(5000, 1)
    halfway = first.update(later[later.y == order[0]])
    assert "prior stays" in halfway.notes[0]
    np.testing.assert_allclose(halfway.rule().prior, first.rule().prior)
    assert loss(halfway) < 1.05 * loss(first)
    halfway.save(tmp_path / "model.json")
    last = br.load(tmp_path / "model.json").update(later[later.y == order[1]])
    np.testing.assert_allclose(last.rule().prior * 5300, list(last.counts.values()))
    assert loss(last) < loss(first)


def test_many_small_updates_do_not_wear_a_model_down():
    model = first = br.fit(draw(400, 0))
    for seed in range(1, 41):
        model = model.update(draw(5, seed))
    assert loss(model) < 1.01 * loss(first)


GROWN = {
    "appended": lambda old, new: pd.concat([old, new]),
    "newest first": lambda old, new: pd.concat([new, old]),
    "columns moved": lambda old, new: pd.concat([old, new]).iloc[:, ::-1],
}


@pytest.mark.parametrize("model", ["auto", "naive"])
@pytest.mark.parametrize("grow", GROWN)
def test_a_grown_file_adds_only_its_new_rows(grow, model, both_ways, tmp_path):
    table, path = draw(550, 0), tmp_path / "table.csv"
    table.to_csv(path, index=False)
    fitted = br.fit(path, model=model)
    for seed, rows in ((1, 10), (2, 200)):
        table = GROWN[grow](table, draw(rows, seed))
        table.to_csv(path, index=False)
        fitted.save(tmp_path / "model.json")
        fitted = br.load(tmp_path / "model.json").update(path)
        assert list(fitted.counts.values()) == np.bincount(table.y).tolist()
        assert f"Left out {len(table) - rows} rows" in " ".join(fitted.notes)
    with pytest.raises(br.InputError, match="count twice"):
        fitted.update(table)


def test_old_rows_in_another_order_are_left_out_or_refused(both_ways):
    old, new = draw(550, 0), draw(50, 1)
    model, mixed = br.fit(old, model="naive"), pd.concat([old[100:], new]).sort_values("x0")
    if both_ways == "whole":
        assert sum(model.update(mixed).counts.values()) == 600
    else:
        with pytest.raises(br.InputError, match="learned before"):
            model.update(mixed)
    with pytest.raises(br.InputError, match="count twice"):
        br.merge([model, br.fit(mixed, model="naive")])


def test_equal_rows_of_a_table_of_few_levels_are_new_unless_the_table_is_there_whole():
    def levels(rows, seed):
        return (draw(rows, seed) > 0.5).replace({True: "high", False: "low"})

    model = br.fit(levels(300, 0), model="naive")
    assert sum(model.update(levels(400, 1)).counts.values()) == 700
    assert sum(model.update(pd.concat([levels(300, 0), levels(9, 1)])).counts.values()) == 309
