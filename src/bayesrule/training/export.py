"""A discrete `naive` or `tan` model as a Bayesian network with the same posteriors."""

from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import label_text
from bayesrule.models.families.discrete import Frequencies
from bayesrule.models.families.pairs import Tree
from bayesrule.network.network import Network
from bayesrule.stats.summary import Summary
from bayesrule.training.scoring import Scorer


def as_network(scorer: Scorer, summary: Summary) -> Network:
    """The class is a parent of every column. A binned column's states are its bins."""
    names, target = scorer.schema.used_names, scorer.schema.target or "class"
    states: dict[str, Any] = {target: [label_text(label) for label in summary.classes]}
    parents: dict[str, list[str]] = {}
    tables: dict[str, Any] = {target: summary.shares}
    for part in scorer.classifier.parts:
        if not isinstance(part, Frequencies | Tree):
            raise InputError(
                "Only a naive or tan model whose columns are categorical or binned is a discrete "
                "network. Fit one of those, and give each numeric column the kind binned."
            )
        alone = part.alone if isinstance(part, Tree) else part
        above = {child: parent for parent, child in part.links} if isinstance(part, Tree) else {}
        for v, (column, levels) in enumerate(zip(alone.columns, alone.tables.levels, strict=True)):
            if not levels:
                continue
            name, table = names[column], alone.chances(v)
            states[name], parents[name] = levels, [target]
            if isinstance(part, Tree) and v in above:
                parents[name].append(names[alone.columns[above[v]]])
                table = part.conditional(above[v], v)
            tables[name] = np.moveaxis(table, -1, 0)
    return Network(states, parents, tables)
