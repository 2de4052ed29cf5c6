"""Files of hypotheses: a row for each, with its probability and its prediction."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrule.base.errors import InputError
from bayesrule.base.names import listing, normalise_name
from bayesrule.base.types import Array
from bayesrule.data.source import Form, Selection, Source

_HEADERS = {
    "posterior": r"posteriors?|probability|prob|weight|p|p\(h\w*\|d\w*\)|后验(概率)?|概率|权重",
    "prior": r"priors?|p\(h\w*\)|先验(概率)?",
    "likelihood": r"likelihoods?|p\(d\w*\|h\w*\)|似然(度)?",
    "prediction": r"predict(ions?|s|ed)?|votes?|class|label|decision|says|"
    r"预测(结果)?|类别|分类|结果",
    "name": r"hypothes[ie]s|name|id|h|model|假设|名称|编号",
}


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """`weights` are posteriors, or priors if there are `likelihoods`.

    `predictions` are labels, or rows of probabilities if there are `classes`.
    """

    names: list[str]
    weights: Array
    likelihoods: Array | None
    predictions: Any
    classes: list[str] | None


def _find_columns(source: Source) -> tuple[dict[str, int], list[int]]:
    """Find the column of each role, by name or else by type, and the other numeric columns."""
    roles: dict[str, int] = {}
    for j, name in enumerate(source.names):
        for role in (
            role for role, words in _HEADERS.items() if re.fullmatch(words, normalise_name(name))
        ):
            roles.setdefault(role, j)
    free = [(j, content) for j, content in enumerate(source.contents()) if j not in roles.values()]
    numbers = [j for j, content in free if content == "number"]
    strings = [j for j, content in free if content == "string"]
    if not roles.keys() & {"posterior", "prior", "likelihood"} and len(numbers) == 1:
        roles["posterior"] = numbers.pop()
    if "prediction" not in roles and len(numbers) < 2 and strings:
        roles["prediction"] = strings.pop()
    if strings:
        roles.setdefault("name", strings[0])
    has_weights = "posterior" in roles or "likelihood" in roles or "prior" in roles
    if not has_weights or ("prediction" not in roles and len(numbers) < 2):
        raise InputError(
            f"{source.name} has the columns {listing(source.names)}. A table of hypotheses needs "
            "'posterior' (or 'prior' and 'likelihood'), and 'prediction' (or a column of "
            "probabilities for each class)."
        )
    return roles, [] if "prediction" in roles else numbers


def read_hypotheses(source: Source) -> Hypotheses:
    roles, classes = _find_columns(source)
    used = [*roles.values(), *classes]
    words = (roles.get("name"), roles.get("prediction"))
    forms: tuple[Form, ...] = tuple("verbatim" if j in words else "number" for j in used)
    batch, whole = source.sample(Selection(tuple(used), forms), 100_000)
    if not whole:
        raise InputError(f"{source.name} has over 100,000 hypotheses, which is the limit.")

    def column(position: int) -> list[Any]:
        cells = batch.coded(used.index(position))
        if not cells.codes.all():
            place = f"{batch.where(int(cells.codes.argmin()))}, {source.names[position]}"
            raise InputError(f"{place} is empty or no number. Every hypothesis needs that value.")
        return cells.tolist()

    given = {role: column(j) for role, j in roles.items()}
    even = [1 / max(len(batch), 1)] * len(batch)
    return Hypotheses(
        given.get("name", [f"h{k + 1}" for k in range(len(batch))]),
        np.array(given.get("posterior", given.get("prior", even))),
        None
        if "posterior" in given or "likelihood" not in given
        else np.array(given["likelihood"]),
        np.transpose([column(j) for j in classes]) if classes else given["prediction"],
        [re.sub(r"^[pP]_|^[pP]\((.*?)(\|.*)?\)$", r"\1", source.names[j]).strip() for j in classes]
        or None,
    )
