"""Each function takes the JSON of one format version's model to that of the next.

They state the old release's constants as literals, so that no change to a default reaches them.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

_CONSTANTS_1 = {
    "reach": 1e7,
    "ample_rows": 10,
    "least_eigenvalue": 1e-7,
    "cut_position": 0.4990234567,
    "bandwidth_factor": 0.9,
    "bandwidth_steps": 8,
    "neighbor_pseudo_count": 0.5,
}
_BASE_LEARNERS_1: dict[str, Json] = {
    "ratios": {
        "type": "count-tables",
        "pseudo_count": 1,
        "pair_pseudo_count": 2,
        "least_pseudo_count": 1e-3,
    },
    "clouds": {
        "type": "student-t",
        "regression": None,
        "degrees_of_freedom": 10,
        "ridge": 0.1,
        "pooling": 1,
    },
    "forest": {"floor": 0.02, "pseudo_count": 0.01, "linear_scale": 4},
    "words": {
        "gaps": 0,
        "pseudo_counts": [0.1, 1, 3, 1, 1],
        "scales": [1 / 3, 1 / 3, 1 / 6, 4 / 3, 1 / 3],
    },
}
_GAPS_1 = {
    "familiar_rows": 10,
    "familiar_share": 0.02,
    "draws": [16, 64],
    "sure": 0.9,
    "pseudo_count": 0.2,
    "evidence_pseudo_count": 2,
}
_SPELLED_ALIKE_1 = re.compile(r"(?!(?i:true|false)$|P.*\d)[A-Za-z]([ -~]*[!-~])?|\d+")
"""Levels that format 2 spells as format 1 did: words in ASCII, and whole numbers."""


def _rename(node: Json, **names: str) -> Json:
    return {names.get(key, key): value for key, value in node.items()}


def _from_1(model: Json) -> Json:
    """Format 1 kept statistics and coefficients by position, and left its constants unstated."""
    learner, summary = model["learner"], _rename(model["summary"], weight="class_weight")
    if learner["type"] == "product":
        names = [f"{family['type']} {k}" for k, family in enumerate(learner["families"])]
        families = dict(zip(names, learner["families"], strict=True))
        learner = learner | {"families": families, "constants": _CONSTANTS_1}
    else:
        learner, names = _ensemble_from_1(learner)
    parts = [_rename(part, groups="scopes", classes="class_count") for part in summary.pop("parts")]
    summary["statistics"] = dict(zip(names, parts, strict=True))
    schema = model["schema"] | {"group": None, "missing": None}
    schema["formats"] = _formats_from_1(schema, schema.pop("dates"), _levels(learner, summary))
    if model["held_out"]:
        model["held_out"] |= {"groups": None, "allowance": None}
    added = {"schema": schema, "coverage": None, "learned": None, "marginals": None}
    return model | added | {"learner": learner, "summary": summary}


def _levels(learner: Json, summary: Json) -> Iterator[tuple[int, list[str]]]:
    """The position and the levels of each discrete column."""
    for stage in learner.get("stages", ()):
        yield from zip(stage["discretizer"]["nominal"], stage["discretizer"]["levels"], strict=True)
    for name, family in learner.get("families", {}).items():
        if family["type"] in ("categorical", "pairs"):
            levels = summary["statistics"][name]["levels"]  # Those of binned columns come last.
            yield from zip(family["columns"], levels, strict=False)


def _formats_from_1(
    schema: Json, dates: list[str], levels: Iterator[tuple[int, list[str]]]
) -> Json:
    """Format 1 knew only which named columns were dates or times, and spelled levels by dtype."""
    blank: Json = {"decimal": "", "date_order": None, "unit": "", "missing": None, "levels": []}
    used = [c for c in zip(schema["names"], schema["kinds"], strict=True) if c[1] != "ignore"]
    formats = {name: blank | {"types": ["date", "time"]} for name, _ in used if name in dates}
    if not schema["named"]:  # A file without a header, and not an array.
        numbered = (name for name, _ in used if name.startswith("column_"))
        formats = {name: blank | {"types": ["number", "date", "time"]} for name in numbered}
    for position, known in levels:
        name, kind = used[position]
        own = [level for level in known if name in dates or not _SPELLED_ALIKE_1.fullmatch(level)]
        if own and kind == "categorical":
            formats[name] = blank | {"types": ["string"], "levels": known}
    return formats


def _ensemble_from_1(blend: Json) -> tuple[Json, list[str]]:
    """The ensemble, and the names of its statistics in their old order."""
    weights, coefficients, stages, names = iter(blend["weights"]["numbers"]), {}, [], []
    for number, stage in enumerate(blend["stages"]):
        learners = {}
        for k, old in enumerate(stage["terms"]):
            new = _rename(
                old, family="groups", inner="trimmed", thin="out_of_bag_only", typical="root_length"
            )
            new |= _BASE_LEARNERS_1[old["type"]]
            name = f"{new['type']}-{k} {number}"
            count = len(old["family"]) if "family" in old else 20 if "words" in old else 2
            learners[name] = new
            coefficients[name] = {"shape": [count], "numbers": list(islice(weights, count))}
        discretizer = _rename(stage["coding"], usual="limits")
        stages.append({"number": number, "discretizer": discretizer, "learners": learners})
        names += [*learners, f"classes {number}"]
    ensemble: Json = {"type": "ensemble", "stages": stages, "coefficients": coefficients}
    # Format 1 did not record how many gaps a row usually had, so a third of its cells may be.
    usual = -(-(len(discretizer["numeric"]) + len(discretizer["nominal"])) // 3)
    ensemble["waiting"] = None
    ensemble["gaps"] = _GAPS_1 | {"usual": usual}
    return ensemble | {"unit": blend["unit"], "intercepts": blend["offsets"]}, names


MIGRATIONS: dict[int, Callable[[Json], Json]] = {1: _from_1}
