"""The reason for a decision: from the prior, through each column's evidence, to the posterior."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrule.base import limits
from bayesrule.base.errors import InputError, plural
from bayesrule.base.html import html_table
from bayesrule.base.language import _, sentences
from bayesrule.base.names import label_text
from bayesrule.base.numerals import percent
from bayesrule.base.public import public
from bayesrule.base.threads import each_block
from bayesrule.base.types import Array, Label
from bayesrule.data.batch import Batch
from bayesrule.decision.bayes import log
from bayesrule.decision.rule import Decisions, Rule
from bayesrule.models.family import Step
from bayesrule.models.fitted import FittedModel
from bayesrule.stats.words import readable
from bayesrule.training.cell_texts import cell_texts
from bayesrule.training.reasons import contrasts, reason_texts, reasons_frame
from bayesrule.training.story import Reason, Story, effect, strongest_words, verdict

if TYPE_CHECKING:
    import polars as pl

_ROWS_SHOWN = 3


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """ln prior + baseline + evidence summed over columns = ln posterior, up to a row's constant.

    Attributes
    ----------
    evidence : array of shape (rows, columns, classes)
        In natural logarithms.
    decisions : Decisions

    Examples
    --------
    >>> import bayesrule as br
    >>> br.fit("cars.csv", model="naive").explain("cars.csv").columns
    ('Color', 'Type', 'Origin')
    """

    fitted: FittedModel
    batch: Batch
    decisions: Decisions
    evidence: Array

    @property
    def classes(self) -> tuple[Label, ...]:
        """The order of the last axis of every array."""
        return self.decisions.classes

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the model reads."""
        return self.fitted.schema.used_names

    @property
    def prior(self) -> Array:
        """The class shares that the decisions were made under."""
        return self.decisions.rule.prior

    @property
    def baseline(self) -> Array:
        """For each class, the part of the log-likelihood that no column owns: always 0."""
        return np.zeros(len(self.classes))

    @property
    def posterior(self) -> Array:
        """Rows x classes."""
        return self.decisions.posterior

    @cached_property
    def centred(self) -> Array:
        """The evidence for each class beyond that for the average class, within a span of 60."""
        bounded = np.maximum(self.evidence, -1e300)
        bounded = np.maximum(bounded - bounded.max(axis=2, keepdims=True), -60)
        centred: Array = bounded - bounded.mean(axis=2, keepdims=True)
        return centred

    def __len__(self) -> int:
        return len(self.batch)

    def importance(self) -> dict[str, float]:
        """Each column's share of how much the evidence varies over the rows, largest first.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> why = br.fit("cars.csv", model="naive").explain("cars.csv")
        >>> round(sum(why.importance().values()), 9)
        1.0
        """
        sizes = np.abs(self.centred - self.centred.mean(axis=0) * (len(self) > 1)).sum(axis=(0, 2))
        shares = sizes / (sizes.sum() or 1)
        return {self.columns[j]: float(shares[j]) for j in np.argsort(-shares, kind="stable")}

    @public()
    def steps(self, row: int = 0) -> list[Step]:
        """The textbook arithmetic for one row, where the model has any.

        Parameters
        ----------
        row : int, default 0
            Counted from 0.

        Returns
        -------
        list of Step

        Examples
        --------
        >>> import bayesrule as br
        >>> why = br.fit("cars.csv", model="naive").explain("cars.csv")
        >>> why.steps(0)[0].working[0]
        '(2 + 2 × 1/2) / (5 + 2) = 3/7'
        """
        one = self._one(row)
        found = [step for part in self.fitted.classifier.parts for step in part.steps(one)]
        return sorted(found, key=lambda step: -1 if step.column is None else step.column)

    @public()
    def words(self, row: int = 0) -> dict[int, dict[str, Array]]:
        """For each text column of one row, by position: the evidence of each word, by class.

        Parameters
        ----------
        row : int, default 0
            Counted from 0.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.fit({"text": ["good", "bad"], "y": [1, 0]}, model="naive", kinds="text")
        >>> list(model.explain({"text": "good"}).words(0)[0])
        ['good']
        """
        found = (part.words(self._one(row)).items() for part in self.fitted.classifier.parts)
        return {j: {readable(w): s for w, s in own.items()} for each in found for j, own in each}

    @public()
    def story(self, row: int = 0, most: int = 12) -> Story:
        """One row's reasons in words, strongest first.

        Parameters
        ----------
        row : int, default 0
            Counted from 0.
        most : int, default 12
            How many columns get a line of their own. The others share one.

        Returns
        -------
        Story
            Its `verdict`, and its `reasons` for the class `leader` against the class `rival`.

        Examples
        --------
        >>> import bayesrule as br
        >>> why = br.fit("cars.csv", model="naive").explain("cars.csv")
        >>> why.story(0).reasons[0].name
        'prior'
        """
        words, decisions = self.words(row), self.decisions
        evidence, start = np.maximum(self.evidence[row], -1e300), log(self.prior).clip(-1e300)
        joint = evidence.sum(axis=0) + start
        (a,), (b,), _one_sided = contrasts(
            decisions.rule, decisions.choice[row : row + 1], joint[None]
        )
        names, factors = (self.classes[a], self.classes[b]), evidence[:, a] - evidence[:, b]
        reasons: list[Reason] = []

        def add(name: str, value: str, factor: float) -> None:
            total = float(factor) + (reasons[-1].log_odds if reasons else 0)
            reasons.append(Reason(name, value, float(factor), total, effect(factor, *names)))

        odds = _("{first} to {second}", first=percent(self.prior[a]), second=percent(self.prior[b]))
        add(_("prior"), odds, start[a] - start[b])
        order = np.argsort(-np.abs(factors), kind="stable").tolist()
        for j in order[:most]:
            value = words.get(j) and strongest_words(words[j], a, b, names)
            add(self.columns[j], value or cell_text(self, row, j), factors[j])
        if others := order[most:]:
            add(plural(len(others), "other column"), "", factors[others].sum())
        said = [verdict(decisions, row, int(joint.argmax()))]
        if len(joint) > 2:
            said.append(_("The steps weigh {a} against {b} alone.", a=names[0], b=names[1]))
        return Story(*names, sentences(said), reasons)

    @public()
    def reasons(self, count: int = 3) -> pl.DataFrame:
        """The strongest reasons for each row's decision, such as "amount = 5000".

        A reason favours the decision over the likeliest class that it does not suit. A row under
        review gets the strongest evidence on either side, each with the class that it is for.

        Parameters
        ----------
        count : int, default 3
            How many reasons. A row that has fewer gets nulls.

        Returns
        -------
        polars.DataFrame
            With the columns `reason_1` and so on, the strongest first.

        Examples
        --------
        >>> import bayesrule as br
        >>> why = br.fit("cars.csv", model="naive").explain("cars.csv")
        >>> why.reasons(1).row(0)
        ('Type = Sports',)
        """
        return reasons_frame(reasons_of(self, count))

    def to_frame(self) -> pl.DataFrame:
        """Each row's terms of the log joint by class: the prior, the baseline, each column.

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> import bayesrule as br
        >>> why = br.fit("cars.csv", model="naive").explain("cars.csv")
        >>> why.to_frame().columns
        ['row', 'term', 'log_No', 'log_Yes']
        """
        import polars as pl

        fixed = np.broadcast_to([log(self.prior), self.baseline], (len(self), 2, len(self.classes)))
        terms = np.concatenate([fixed, self.evidence], axis=1)
        rows, names = np.arange(len(self)), ["(prior)", "(baseline)", *self.columns]
        logs = {f"log_{label_text(c)}": terms[:, :, k].ravel() for k, c in enumerate(self.classes)}
        return pl.DataFrame({"row": rows.repeat(len(names)), "term": names * len(self), **logs})

    @public()
    def to_dict(self, row: int = 0) -> dict[str, Any]:
        """One row's decision, posterior and story as plain values.

        Parameters
        ----------
        row : int, default 0
            Counted from 0.

        Returns
        -------
        dict

        Examples
        --------
        >>> import bayesrule as br
        >>> why = br.fit("cars.csv", model="naive").explain("cars.csv")
        >>> why.to_dict(0)["decision"]
        'Yes'
        """
        story = asdict(self.story(row, most=len(self.columns)))
        pairs = zip(map(label_text, self.classes), self.posterior[row].tolist(), strict=True)
        return {"decision": self.decisions.decision[row], "posterior": dict(pairs), **story}

    def _one(self, row: int) -> Batch:
        if not 0 <= row < len(self):
            rows = plural(len(self), "row")
            raise InputError(f"There are {rows} to explain, counted from 0: no {row}.")
        return self.batch.take(slice(row, row + 1))

    def _shown(self) -> list[Story]:
        return [self.story(row) for row in range(min(len(self), _ROWS_SHOWN))]

    def __repr__(self) -> str:
        lines = []
        for row, story in enumerate(self._shown()):
            lines.append(f"Row {row}. {story.verdict}")
            for name, value, side, so_far in story.lines():
                cell = f"{name}: {value}" if value else name
                lines.append(f"  {cell}; favours {side}; {story.leader} {so_far}")
        if len(self) > _ROWS_SHOWN:
            lines.append(f"... and {plural(len(self) - _ROWS_SHOWN, 'more row')}: see story(row).")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return "".join(html_table(s.header, s.lines(), s.verdict) for s in self._shown())


def explain_batch(model: FittedModel, batch: Batch, rule: Rule) -> Explanation:
    width = len(model.schema.used)
    cells, remedy = width * len(rule.classes), "Explain fewer rows at once."
    limits.require_within(len(batch) * cells, limits.TABLE_CELLS, "numbers to explain", remedy)
    scores = model.log_likelihood(batch)
    decisions = model.decide(batch, rule, scores)[0]
    evidence = np.empty((len(batch), width, len(rule.classes)))

    def work(rows: slice) -> None:
        evidence[rows] = model.classifier.evidence(batch.take(rows), width, scores[rows])

    each_block(work, len(batch), max(2**17 // cells, min(2**20 // cells, 256), 1))
    return Explanation(model, batch, decisions, evidence)


def reasons_of(why: Explanation, count: int) -> Array:
    """Rows x `count` texts, or None."""
    return reason_texts(why.fitted, why.batch, why.decisions, count, why.evidence.__getitem__)


def cell_text(why: Explanation, row: int, column: int) -> str:
    (text,) = cell_texts(why.batch, why.fitted.schema, column, np.array([row]))
    return _("missing") if text is None else text
