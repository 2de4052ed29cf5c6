"""Between the live classes and the file's structs."""

from typing import Any

from bayesrule.data.formats import ColumnFormat
from bayesrule.data.schema import Schema
from bayesrule.decision.held_out import HeldOut
from bayesrule.models import family, fitted, marginals, novelty, product
from bayesrule.models.ensemble import (
    bag_of_words,
    boosted_trees,
    count_tables,
    discretizer,
    forest,
    learner,
    projections,
    stage,
)
from bayesrule.models.ensemble.class_mix import Waiting
from bayesrule.models.ensemble.likelihood import GapSettings
from bayesrule.models.ensemble.student_t import StudentT
from bayesrule.models.families import counts, discrete, discriminant, gaussian, neighbors, pairs
from bayesrule.models.families.kernel_density import KernelDensity
from bayesrule.models.families.smoothing import Smoothing
from bayesrule.models.reference.events import Events
from bayesrule.models.reference.reference import Reference
from bayesrule.persist import structs as saved
from bayesrule.stats import (
    digest,
    histogram,
    moments,
    points,
    scatter,
    summary,
    sums,
    tables,
    words,
)

LIVE: dict[type[saved.Saved], type] = {
    saved.Moments: moments.Moments,
    saved.Scatter: scatter.Scatter,
    saved.Sums: sums.Sums,
    saved.Tables: tables.Tables,
    saved.Histogram: histogram.Histogram,
    saved.Histograms: histogram.Histograms,
    saved.Points: points.Points,
    saved.Summary: summary.Summary,
    saved.Smoothing: Smoothing,
    saved.Tokenizer: words.Tokenizer,
    saved.Normal: gaussian.Normal,
    saved.KernelDensity: KernelDensity,
    saved.Poisson: counts.Poisson,
    saved.Categorical: discrete.Categorical,
    saved.Binned: discrete.Binned,
    saved.Multinomial: counts.Multinomial,
    saved.Bernoulli: counts.Bernoulli,
    saved.Text: counts.Text,
    saved.OneDependence: pairs.OneDependence,
    saved.Discriminant: discriminant.Discriminant,
    saved.Neighbors: neighbors.Neighbors,
    saved.Constants: family.Constants,
    saved.Product: product.Product,
    saved.Discretizer: discretizer.Discretizer,
    saved.CountTables: count_tables.CountTables,
    saved.StudentT: StudentT,
    saved.Forest: forest.Forest,
    saved.Projections: projections.Projections,
    saved.Inputs: boosted_trees.Inputs,
    saved.BoostedTrees: boosted_trees.BoostedTrees,
    saved.BagOfWords: bag_of_words.BagOfWords,
    saved.Stage: stage.Stage,
    saved.Ensemble: learner.Ensemble,
    saved.GapSettings: GapSettings,
    saved.Marginals: marginals.Marginals,
    saved.Coverage: novelty.Coverage,
    saved.Events: Events,
    saved.Reference: Reference,
    saved.Checksum: digest.Checksum,
    saved.RowDigest: digest.RowDigest,
    saved.Waiting: Waiting,
    saved.ColumnFormat: ColumnFormat,
    saved.Schema: Schema,
    saved.HeldOut: HeldOut,
    saved.Model: fitted.FittedModel,
}
SAVED = {live: struct for struct, live in LIVE.items()}


def convert(value: Any, counterparts: dict[Any, Any]) -> Any:
    """A copy in which each object is its counterpart by `LIVE` or `SAVED`, field by field."""
    if isinstance(value, dict):
        return {name: convert(own, counterparts) for name, own in value.items()}
    if isinstance(value, tuple) and value and type(value[0]) in counterparts:
        return tuple(convert(own, counterparts) for own in value)
    if (other := counterparts.get(type(value))) is None:
        return value
    names = (value if isinstance(value, saved.Saved) else other).__struct_fields__
    return other(**{name: convert(getattr(value, name), counterparts) for name in names})
