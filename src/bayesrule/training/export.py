"""A discrete `naive` or `tan` model as a Bayesian network with the same posteriors."""

from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text, listing
from bayesrule.models.families.discrete import BinnedLikelihood, TableLikelihood
from bayesrule.models.families.pairs import TreeLikelihood
from bayesrule.models.fitted import FittedModel
from bayesrule.network.coding import Coding
from bayesrule.network.network import Network

_DISCRETE = {"categorical", "binned"}


def as_network(model: FittedModel) -> Network:
    """The class is a parent of every column. A binned column keeps its bins, as its states."""
    schema = model.schema
    names, target = schema.used_names, schema.target or "class"
    states: dict[str, Any] = {target: [label_text(label) for label in model.classes]}
    parents: dict[str, list[str]] = {}
    tables: dict[str, Any] = {target: model.summary.shares}
    bins = {target: Coding(missing=schema.missing)}
    for part in model.classifier.parts:
        if not isinstance(part, TableLikelihood | TreeLikelihood):
            others = [j for kind in schema.by_kind.keys() - _DISCRETE for j in schema.by_kind[kind]]
            remedy = f"Leave out {listing(names[j] for j in sorted(others))}, or give such a kind."
            raise InputError(
                "Only a naive or tan model whose columns are categorical or binned is a discrete "
                f"network. {remedy if others else 'Fit one of those.'}"
            )
        alone = part.alone if isinstance(part, TreeLikelihood) else part
        above = (
            {child: parent for parent, child in part.links}
            if isinstance(part, TreeLikelihood)
            else {}
        )
        cuts = _cuts(part)
        for v, (column, levels) in enumerate(zip(alone.columns, alone.tables.levels, strict=True)):
            if not levels:
                continue
            name, table = names[column], alone.probabilities(v)
            states[name], parents[name] = levels, [target]
            if isinstance(part, TreeLikelihood) and v in above:
                parents[name].append(names[alone.columns[above[v]]])
                table = part.conditional(above[v], v)
            tables[name] = np.moveaxis(table, -1, 0)
            bins[name] = Coding.of(cuts.get(column), schema.formats.get(name), schema.missing)
    return Network(states, parents, tables, bins)


def _cuts(part: TableLikelihood | TreeLikelihood) -> dict[int, Any]:
    """The cuts of each binned column."""
    if isinstance(part, TreeLikelihood):
        return dict(zip(part.family.binned, part.family.cuts, strict=True))
    if isinstance(part, BinnedLikelihood):
        return dict(zip(part.columns, part.binner.cuts, strict=True))
    return {}
