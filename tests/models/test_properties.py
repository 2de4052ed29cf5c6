"""What must hold for every model, on seeded random tables."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax

import bayesrule as br

MODELS = ["auto", "naive", "tan", "aode", "lda", "qda", "neighbors"]
KINDS = {
    "u": "kernel",
    "v": "binned",
    "count": "poisson",
    "often": "counts",
    "rare": "counts",
    "mark": "binary",
    "note": "text",
}
EVERY = [{"model": model} for model in MODELS] + [{"model": "naive", "kinds": KINDS}]
PURE = [options for options in EVERY if options["model"] not in ("auto", "tan", "aode")] + [
    {"model": model, "ignore": ["u", "v", "w", "count", "often", "rare", "mark"]}
    for model in ("tan", "aode")
]


def seeds(test):
    """Each of the four orders of classes that `table` makes."""
    drawn = given(seed=st.integers(0, 2**28).map(lambda k: 4 * k + 3))
    return drawn(example(seed=4)(example(seed=5)(example(seed=6)(test))))


pytestmark = pytest.mark.usefixtures("both_ways")
few = settings(max_examples=1)


def table(seed, rows=150):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % 3)
    if rows > 100:  # By the seed, the classes are mixed or sorted, or the last is rare or late.
        rare = np.where(np.arange(rows) % (rows // 3) == 9, 2, y % 2)
        y = [y, np.sort(y), rare, np.where(np.arange(rows) < rows - 5, y % 2, 2)][seed % 4]
    frame = pd.DataFrame(
        {
            **{
                name: (rng.normal(size=rows) + y).astype(np.float32).astype(float) for name in "uvw"
            },
            **{name: rng.poisson(1 + y) * 1.0 for name in ("count", "often", "rare", "mark")},
            "colour": np.array(["red", "green", "blue", "grey"])[rng.binomial(3, 0.2 + 0.3 * y)],
            "shape": np.array(["round", "flat"])[rng.binomial(1, 0.3 + 0.2 * y)],
            "note": np.array(["one two", "two three", "three one"])[
                (y + rng.binomial(1, 0.4, rows)) % 3
            ],
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.05).assign(y=np.array(list("abc"))[y])


def same(ours, theirs, tolerance=1e-8):
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


@pytest.mark.parametrize("model", MODELS)
@few
@seeds
def test_units_names_order_and_storage_change_no_posterior(model, seed):
    train, test = table(seed), table(seed + 1, 30)
    expected = br.fit(train, "y", model=model).predict_proba(test)
    for change, order in [
        (lambda t: t.assign(u=t.u * 1e-7, v=t.v * 3e8, w=t.w + 1e4), [0, 1, 2]),
        (lambda t: t.replace({"red": "赤", "blue": "amber", "flat": "thin"}), [0, 1, 2]),
        (lambda t: t.replace({"y": {"a": "z"}}), [2, 0, 1]),
        (lambda t: t[t.columns[::-1]], [0, 1, 2]),
        (lambda t: t.astype(dict.fromkeys("uvw", np.float32)), [0, 1, 2]),
        (lambda t: t.astype({"colour": "category", "shape": object, "count": "Int64"}), [0, 1, 2]),
        (
            lambda t: pl.DataFrame(t.astype(object).where(t.notna(), None).to_dict("list")),
            [0, 1, 2],
        ),
    ]:
        found = br.fit(change(train), "y", model=model).predict_proba(change(test))
        same(found[:, order], expected, 1e-4 if model == "auto" else 1e-8)


@pytest.mark.parametrize(
    "estimator", [br.BayesClassifier(), br.NaiveBayes(kinds="gaussian"), br.QDAClassifier()]
)
def test_sparse_and_dense_agree(estimator):
    frame = table(0)
    X = frame.select_dtypes("number").fillna(0).to_numpy()
    expected = estimator.fit(X, frame.y).predict_proba(X)
    same(estimator.fit(sparse.csc_matrix(X), frame.y).predict_proba(sparse.coo_array(X)), expected)


@pytest.mark.parametrize("options", EVERY)
@few
@seeds
def test_saving_pickling_and_predicting_change_nothing(options, tmp_path, seed):
    model, test = br.fit(table(seed), **options), table(seed + 1, 30)
    model.save(tmp_path / "first.json")
    expected = model.predict_proba(test)
    loaded = br.load(tmp_path / "first.json")
    for copy in (model, loaded, pickle.loads(pickle.dumps(model)), br.fit(table(seed), **options)):
        same(copy.predict_proba(test), expected, 1e-13)
        copy.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_bytes() == (tmp_path / "first.json").read_bytes()


@pytest.mark.parametrize("options", PURE)
@few
@seeds
def test_any_pieces_in_any_order_give_one_fit(options, seed):
    frame, test = table(seed), table(seed + 1, 30)
    whole = br.fit(frame, **options)
    options = options | {"kinds": whole.columns}
    shards = [shard.sample(frac=1, axis=1, random_state=ord(y)) for y, shard in frame.groupby("y")]
    merged = br.merge(br.fit(shard, "y", **options) for shard in reversed(shards))
    updated = br.fit(frame[:1], **options)
    for start, stop in [(1, 2), (2, 3), (3, 40), (40, 150)]:
        updated = updated.update(frame[start:stop])
    for model in (merged, updated):
        assert model.counts == whole.counts
        same(model.predict_proba(test), whole.predict_proba(test))


@pytest.mark.parametrize("options", PURE)
@few
@seeds
def test_a_weight_is_a_number_of_copies(options, seed):
    frame, test = table(seed), table(seed + 1, 30)
    weights = np.random.default_rng(seed).integers(4, size=len(frame))
    copied = br.fit(frame.loc[frame.index.repeat(weights)], **options)
    same(
        br.fit(frame.assign(n=weights), "y", weight="n", **options).predict_proba(test),
        copied.predict_proba(test),
    )


@pytest.mark.parametrize("model", ["auto", "naive", "qda"])
def test_batches_and_threads_change_nothing(model, monkeypatch):
    frame = table(0, 3000)
    monkeypatch.setattr("bayesrule.base.sizes.SAMPLE_ROWS", 1000)
    expected = br.fit(frame, model=model).predict_proba(frame)
    monkeypatch.setattr("bayesrule.base.sizes.BATCH_CELLS", 100)
    for threads in ("1", "5"):
        monkeypatch.setenv("BAYESRULE_THREADS", threads)
        same(br.fit(frame, model=model).predict_proba(frame), expected, 1e-5)


@few
@seeds
def test_in_naive_a_gap_an_unseen_level_and_a_constant_are_no_evidence(seed):
    frame, test = table(seed), table(seed + 1, 10)
    expected = br.fit(frame, model="naive", ignore=["u", "colour"]).predict_proba(test)
    model = br.fit(frame.assign(one=0.1, same="k"), "y", model="naive")
    same(model.predict_proba(test.assign(u=np.nan, colour="mauve", one=5.0, same="k")), expected)


@pytest.mark.parametrize("options", EVERY)
@few
@seeds
def test_posteriors_decisions_and_explanations_agree(options, seed):
    model, test = br.fit(table(seed), **options), table(seed + 1, 30)
    test.loc[0, "u"], test.loc[1, test.columns[:-1]] = 1e200, np.nan
    explanation = model.explain(test, prior={"a": 0.1})
    posterior = explanation.posterior
    same(posterior.sum(axis=1), 1)
    assert (
        posterior[range(30), explanation.decisions.choice] >= posterior.max(axis=1) - 1e-9
    ).all()
    total = np.log(explanation.prior) + explanation.baseline + explanation.evidence.sum(axis=1)
    same(softmax(total[1:], axis=1), posterior[1:])
    story = explanation.story(5, most=3)
    a, b = (model.classes.index(label) for label in (story.leader, story.rival))
    assert story.reasons[-1].log_odds == pytest.approx(np.log(posterior[5, a] / posterior[5, b]))
    assert model.predict_proba(test[:0]).shape == (0, 3)
    assert len(model.decide(test[:0]).to_frame()) == 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("strays", [1, 12])
def test_a_class_whose_rows_are_all_held_out_is_learned(model, strays, tmp_path):
    """So few rows are held that they stay in their batches, at weight 0."""
    y = np.zeros(6000, int)
    y[3000:][:: 3000 // strays] = 1
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(8.0 * y), "y": y})
    frame.to_csv(tmp_path / "table.csv", index=False)
    for data in (frame, tmp_path / "table.csv"):
        fitted = br.fit(data, model=model)
        assert list(fitted.counts.values()) == [6000 - strays, strays]
        assert list(fitted.update(frame[1:].assign(x=frame.x + 0.01)).counts.values()) == [
            11_999 - 2 * strays,
            2 * strays,
        ]
        assert br.evaluate(data, model=model).error < 0.01
