"""Format 2, field by field. These names and tags are the format: the live classes' are not.

A struct stands for the live class that `conversion.LIVE` pairs it with, and has its fields. Only
the model's reference and a user's bandwidths may be left out, so a file states every constant
that shapes a probability.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

import msgspec

from bayesrule.base.types import Array, Label

Columns: TypeAlias = tuple[int, ...]
Names: TypeAlias = tuple[str, ...]


class Saved(msgspec.Struct, forbid_unknown_fields=True):
    """The base of every struct."""


class Moments(Saved, tag="moments"):
    weight: Array
    mean: Array
    squares: Array


class Scatter(Saved, tag="scatter"):
    weight: Array
    mean: Array
    products: Array


class Sums(Saved, tag="sums"):
    total: Array


class Tables(Saved, tag="tables"):
    levels: tuple[Names, ...]
    scopes: tuple[Columns, ...]
    counts: Array


class Histogram(Saved):
    dropped: int
    keys: Array
    counts: Array


class Histograms(Saved, tag="histograms"):
    columns: tuple[Histogram, ...]


class Points(Saved, tag="points"):
    values: Array
    truth: Array
    weights: Array
    class_count: int


class Summary(Saved):
    classes: tuple[Label, ...]
    class_weight: Array
    rows: int
    statistics: dict[str, Moments | Scatter | Sums | Tables | Histograms | Points]


class Smoothing(Saved):
    m: float | None
    p: float | dict[str, float] | None


class Tokenizer(Saved):
    pattern: str
    lowercase: bool
    pairs: Literal["unspaced", "all"]


class Family(Saved):
    columns: Columns


class Normal(Family, tag="gaussian"): ...


class KernelDensity(Family, tag="kernel", omit_defaults=True):
    bandwidths: tuple[float | None, ...] = ()


class Poisson(Family, tag="poisson"): ...


class Categorical(Family, tag="categorical"):
    smoothing: tuple[Smoothing, ...]


class Binned(Family, tag="binned"):
    smoothing: tuple[Smoothing, ...]


class Multinomial(Family, tag="counts"):
    smoothing: Smoothing


class Bernoulli(Family, tag="binary"):
    smoothing: Smoothing


class Text(Family, tag="text"):
    smoothing: Smoothing
    tokenizer: Tokenizer


class OneDependence(Family, tag="pairs"):
    binned: Columns
    cuts: tuple[tuple[float, ...], ...]
    smoothing: tuple[Smoothing, ...]
    tree: bool


class Discriminant(Family, tag="discriminant"):
    shared: bool


class Neighbors(Family, tag="neighbors"):
    k: int
    radius: float | None


class Constants(Saved):
    reach: float
    ample_rows: float
    least_eigenvalue: float
    cut_position: float
    bandwidth_factor: float
    bandwidth_steps: int
    neighbor_pseudo_count: float


NaiveFamily: TypeAlias = Normal | KernelDensity | Poisson | Categorical | Binned | Bernoulli | Text
JointFamily: TypeAlias = Multinomial | OneDependence | Discriminant | Neighbors


class Product(Saved, tag="product"):
    families: dict[str, NaiveFamily | JointFamily]
    constants: Constants


class Discretizer(Saved):
    numeric: Columns
    cuts: tuple[Array, ...]
    limits: Array
    nominal: Columns
    levels: tuple[Names, ...]
    hashed: tuple[tuple[int, int], ...]


class CountTables(Saved, tag="count-tables"):
    sources: Array
    maps: tuple[Array, ...]
    tables: Array
    terms: Array
    groups: tuple[int, ...]
    m: float | None
    pseudo_count: float
    pair_pseudo_count: float
    least_pseudo_count: float


class StudentT(Saved, tag="student-t"):
    variables: Array
    trimmed: Array
    regression: Array | None
    degrees_of_freedom: float
    ridge: float
    pooling: float


class Forest(Saved, tag="forest"):
    nodes: Array
    starts: Array
    out_of_bag_only: bool
    floor: float
    pseudo_count: float
    linear_scale: float


class Projections(Saved):
    variables: Array
    trimmed: Array
    matrix: Array
    cuts: tuple[Array, ...]


class Inputs(Saved):
    variables: Array
    projections: Projections


class BoostedTrees(Saved, tag="boosted-trees"):
    nodes: Array
    starts: Array
    inputs: Inputs
    leaf_weight: Array


class BagOfWords(Saved, tag="words"):
    columns: Columns
    tokenizer: Tokenizer | None
    words: Names
    root_length: float
    gaps: int
    pseudo_counts: tuple[float, ...]
    scales: tuple[float, ...]


class Stage(Saved):
    number: int
    discretizer: Discretizer
    learners: dict[str, CountTables | StudentT | Forest | BoostedTrees | BagOfWords]


class GapSettings(Saved):
    usual: int
    familiar_rows: float
    familiar_share: float
    draws: tuple[int, int]
    sure: float
    pseudo_count: float
    evidence_pseudo_count: float


class Waiting(Saved):
    prior_weight: dict[str, float]
    derivatives: dict[str, tuple[float, float]]


class Ensemble(Saved, tag="ensemble"):
    stages: tuple[Stage, ...]
    unit: float
    coefficients: dict[str, Array]
    intercepts: dict[str, float]
    gaps: GapSettings
    waiting: Waiting | None


class ColumnFormat(Saved):
    types: tuple[Literal["number", "date", "time", "boolean", "string"], ...]
    decimal: Literal["", ".", ",", ".,"]
    date_order: Literal["day-first", "month-first"] | None
    unit: str
    missing: Names | None
    levels: Names


class Schema(Saved):
    names: Names
    kinds: Names
    named: bool
    target: str | None
    target_at: int | None
    weight: str | None
    exact_labels: bool
    formats: dict[str, ColumnFormat]
    group: str | None
    missing: Names | None


class HeldOut(Saved):
    log_likelihood: Array
    truth: Array
    groups: Array | None
    allowance: Array | None


class Checksum(Saved):
    rows: int
    value: int


class RowDigest(Saved):
    rows: int
    least_hashes: Array
    tables: tuple[Checksum, ...]


class Coverage(Saved):
    rows: int
    low: Array
    high: Array
    complete: tuple[bool, ...]
    open_ended: Columns


class Marginals(Saved):
    columns: tuple[int, ...]
    tests: tuple[float | str, ...]
    low: Array
    high: Array


class Events(Saved):
    columns: Array
    kinds: Array
    cuts: Array
    terms: Names


class Reference(Saved):
    events: Events
    shares: Array
    low: Array
    high: Array
    effective: Array
    weight: float
    rows: int
    group_rows: float
    distinct: bool
    slack: float


class Model(Saved, rename={"name": "model", "scores": "held_out", "reference_shares": "reference"}):
    name: str
    schema: Schema
    learner: Product | Ensemble
    summary: Summary
    scores: HeldOut | None
    seen: Names
    coverage: Coverage | None
    learned: RowDigest | None
    marginals: Marginals | None
    reference_shares: Reference | None = None
