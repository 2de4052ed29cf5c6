"""A discrete `naive` or `tan` model as a Bayesian network with the same posteriors."""

from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.models.families.discrete import TableLikelihood
from bayesrule.models.families.pairs import TreeLikelihood
from bayesrule.models.fitted import FittedModel
from bayesrule.network.network import Network


def as_network(model: FittedModel) -> Network:
    """The class is a parent of every column. A binned column's states are its bins."""
    names, target = model.schema.used_names, model.schema.target or "class"
    states: dict[str, Any] = {target: [label_text(label) for label in model.classes]}
    parents: dict[str, list[str]] = {}
    tables: dict[str, Any] = {target: model.summary.shares}
    for part in model.classifier.parts:
        if not isinstance(part, TableLikelihood | TreeLikelihood):
            raise InputError(
                "Only a naive or tan model whose columns are categorical or binned is a discrete "
                "network. Fit one of those, and give each numeric column the kind binned."
            )
        alone = part.alone if isinstance(part, TreeLikelihood) else part
        above = (
            {child: parent for parent, child in part.links}
            if isinstance(part, TreeLikelihood)
            else {}
        )
        for v, (column, levels) in enumerate(zip(alone.columns, alone.tables.levels, strict=True)):
            if not levels:
                continue
            name, table = names[column], alone.probabilities(v)
            states[name], parents[name] = levels, [target]
            if isinstance(part, TreeLikelihood) and v in above:
                parents[name].append(names[alone.columns[above[v]]])
                table = part.conditional(above[v], v)
            tables[name] = np.moveaxis(table, -1, 0)
    return Network(states, parents, tables)
