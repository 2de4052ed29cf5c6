"""Several models on the same test rows: their paired differences, and whether those are real."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bayesrule.base.html import html_table
from bayesrule.base.language import _, sentences
from bayesrule.evaluation.evaluation import Evaluation
from bayesrule.evaluation.intervals import Estimate, Linearised
from bayesrule.evaluation.measures import brier, mean_auc

_REFITTING = 2.0
"""The variance of a difference between two methods, as a multiple of that from the test rows.

Each row also helps to train the models that other rows test. That makes pairs of rows covary,
by about as much again as their own variances at most.
"""


class Difference(NamedTuple):
    """The `first` model's measures less the `second`'s. `cost` is for 1,000 rows."""

    first: str
    second: str
    cost: Estimate
    auc: Estimate
    brier: Estimate

    @property
    def clear(self) -> bool:
        """Whether the interval of the cost leaves out 0."""
        return not self.cost.low <= 0 <= self.cost.high


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several models, tested on the same folds or periods.

    They are judged by the real cost of the chosen rule, which with no decision options is the
    number of errors in 1,000 rows.

    Attributes
    ----------
    evaluations : dict of Evaluation
        By the name of the model, in the order given.

    Examples
    --------
    >>> import bayesrule as br
    >>> br.compare("cars.csv", models=["naive", "tan"]).differ
    False
    """

    evaluations: dict[str, Evaluation]

    def __getitem__(self, model: str) -> Evaluation:
        return self.evaluations[model]

    @cached_property
    def ranking(self) -> list[str]:
        """The models' names, the cheapest first."""
        return sorted(self.evaluations, key=lambda name: round(self[name].chosen.real_cost, 9))

    @property
    def best(self) -> str:
        """The model that cost least here, which may be by chance: see `differ`."""
        return self.ranking[0]

    @cached_property
    def differences(self) -> list[Difference]:
        """For each pair, the cheaper first. A measure's intervals hold together at 95%."""
        pairs = list(combinations(self.ranking, 2))
        level = 1 - 0.05 / len(pairs)  # Bonferroni's correction.
        linear = {
            name: (own.chosen.linear_cost, mean_auc(own.tally), brier(own.tally))
            for name, own in self.evaluations.items()
        }
        chosen = self[self.best].chosen
        # A few rows that happen to be decided alike do not show that all are: as in Agresti and
        # Min's interval, the variance includes that of one more row which is not.
        floors = 1000 * float(np.ptp(chosen.mean_losses)) / chosen.rows, 0, 0

        def paired(first: Linearised, second: Linearised, floor: float) -> Estimate:
            change = first.minus(second)
            margin = math.hypot(math.sqrt(_REFITTING) * change.margin(level), 2 * floor)
            return Estimate(change.value, change.value - margin, change.value + margin)

        return [Difference(a, b, *map(paired, linear[a], linear[b], floors)) for a, b in pairs]

    @property
    def differ(self) -> bool:
        """Whether some two of the models differ in cost by more than chance would give."""
        return any(own.clear for own in self.differences)

    @property
    def by_error(self) -> bool:
        """Whether no decision options were given, so that the cost counts errors."""
        return self[self.best].policy.is_plain

    @property
    def verdict(self) -> str:
        """In plain sentences, whether the models differ."""
        clear = [own for own in self.differences if own.clear]
        level = [own.second for own in self.differences if own.first == self.best and not own.clear]
        said = [self._better(own) for own in clear if own.first == self.best] or [
            self._better(own) for own in clear
        ]
        if level:
            said.append(
                _(
                    "These rows show no clear difference between {best} and {others}: "
                    "the lead of {best} could be chance.",
                    best=self.best,
                    others=reduce(lambda a, b: _("{first} or {second}", first=a, second=b), level),
                )
            )
        return sentences(said)

    def _better(self, difference: Difference) -> str:
        names = {"first": difference.first, "second": difference.second}
        saved = difference.cost.rescaled(0, -0.1 if self.by_error else -1)._asdict()
        if self.by_error:
            return _(
                "The {first} model is better than {second}: its error is lower by {value:.1f} "
                "percentage points (95% interval: {low:.1f} to {high:.1f}).",
                **names,
                **saved,
            )
        return _(
            "The {first} model is better than {second}: it costs {value:,.1f} less per 1,000 rows "
            "(95% interval: {low:,.1f} to {high:,.1f}).",
            **names,
            **saved,
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as the command `evaluate` prints them in JSON.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> list(br.compare("cars.csv", models=["naive", "tan"]).to_dict()["models"])
        ['naive', 'tan']
        """
        return {
            "models": {name: own.to_dict() for name, own in self.evaluations.items()},
            "best": self.best,
            "differ": self.differ,
            "verdict": str(self.verdict),
            "differences": [
                {"first": own.first, "second": own.second, "clear": own.clear}
                | {name: getattr(own, name).to_dict() for name in ("cost", "auc", "brier")}
                for own in self.differences
            ],
        }

    def __repr__(self) -> str:
        return str(self.verdict)

    def _repr_html_(self) -> str:
        each = ((name, self[name]) for name in self.ranking)
        rows = (
            (name, f"{e.error:.1%}", f"{e.chosen.real_cost:,.1f}", f"{e.auc:.3f}", f"{e.brier:.4f}")
            for name, e in each
        )
        return html_table(("model", "error", "cost per 1,000", "AUC", "Brier"), rows, repr(self))
