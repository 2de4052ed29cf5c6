"""The command that tests a model on labelled rows."""

import os
import re
from pathlib import Path
from typing import Any

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.base.saving import protect_inputs
from bayesrule.base.translation import language_code
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import argument, comma_list, flag, with_flags
from bayesrule.cli.inputs import opened
from bayesrule.cli.options import (
    JSON,
    LANG,
    REPORT,
    SCHEDULER,
    DecisionFlags,
    LearningFlags,
    ReadingFlags,
)

_ROLES = ("target", "weight", "group")


def evaluate(
    learning: LearningFlags,
    decision: DecisionFlags,
    reading: ReadingFlags,
    files: list[Path] = argument(
        "Labelled tables to cross-validate on; or a file that `fit` wrote, then tables to test it.",
        "[MODEL] FILE",
    ),
    folds: str | None = flag(
        "Folds, or periods to test; 5 by default. 'loo' leaves one out.", "N", panel="Learning"
    ),
    time: str | None = flag(
        "Learn from earlier rows and test on later ones, by this.", "COLUMN", panel="Learning"
    ),
    scheduler: str | None = SCHEDULER,
    report: Path | None = REPORT,
    lang: str = LANG,
    as_json: bool = JSON,
) -> None:
    """Test a model on rows it has not seen: its errors, their cost, AUC and calibration."""
    language_code(lang)
    protect_inputs(report, files)
    options: dict[str, Any] = decision.options() | {"time": time}
    options |= {} if folds is None else {"folds": folds}
    result: br.Evaluation | br.Comparison
    if model := _saved_model(files, learning):
        with opened(files[1:], reading, scheduler=scheduler, schema=model.fitted.schema) as source:
            given = learning.options(source.names)
            options |= {role: given.get(role) for role in _ROLES}
            result = model.evaluate(source, **options)
    else:
        names = comma_list([learning.model or ""])
        expected = learning.named() + ([time] if time and not time.isdecimal() else [])
        with opened(files, reading, expected, scheduler, passes=2 * (len(names) or 1)) as source:
            options |= learning.options(source.names)
            if len(names) > 1:
                result = br.compare(source, models=options.pop("model"), **options)
            else:
                result = br.evaluate(source, **options)
    _show(result, as_json)
    if report:
        from bayesrule.display.page import write_page

        write_page(result, report, title=None, reword=with_flags, lang=lang)
        note(f"Wrote {report}.")


def _is_model(path: Path) -> bool:
    """A table may be JSON too, so a model is known by its first words. A pipe is never opened."""
    from bayesrule.persist.file import FORMAT

    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        return False
    with path.open("rb") as file:
        return re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), file.read(100)) is not None


def _saved_model(files: list[Path], learning: LearningFlags) -> "br.Model | None":
    """The model in the first file, if that holds one."""
    if not _is_model(files[0]):
        for misplaced in filter(_is_model, files[1:]):
            raise InputError(f"{misplaced} is a model. Name it first, and then the rows to test.")
        return None
    if len(files) < 2:
        raise InputError(f"{files[0]} is a model. After it, name a file of labelled rows to test.")
    for name, value in vars(learning).items():
        if name not in _ROLES and value is not None and value is not False:
            raise InputError(f"{files[0]} has already learned, so it takes no `{name}=`.")
    return br.load(files[0])


def _show(result: "br.Evaluation | br.Comparison", as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    elif isinstance(result, br.Comparison):
        from bayesrule.display.comparison_text import comparison_text

        show(*comparison_text(result))
    else:
        from bayesrule.display.evaluation_text import evaluation_text

        show(*evaluation_text(result))
