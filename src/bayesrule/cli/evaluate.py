"""The command that tests a model on labelled rows."""

from pathlib import Path
from typing import Any

import bayesrule as br
from bayesrule.base.errors import InputError
from bayesrule.base.saving import protect_inputs
from bayesrule.base.translation import language_code
from bayesrule.cli.console import note, show, show_json
from bayesrule.cli.flags import argument, comma_list, flag, with_flags
from bayesrule.cli.inputs import is_model, opened
from bayesrule.cli.options import (
    CLASS_PER_FILE,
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
    class_per_file: bool = CLASS_PER_FILE,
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
        schema = model.fitted.schema
        with opened(files[1:], reading, (), scheduler, 1, schema, class_per_file) as source:
            given = learning.options(source.names)
            options |= {role: given.get(role) for role in _ROLES}
            result = model.evaluate(source, **options)
    else:
        names = comma_list([learning.model or ""])
        expected = learning.named() + ([time] if time and not time.isdecimal() else [])
        passes = 2 * (len(names) or 1)
        with opened(files, reading, expected, scheduler, passes, None, class_per_file) as source:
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


def _saved_model(files: list[Path], learning: LearningFlags) -> "br.Model | None":
    """The model in the first file, if that holds one."""
    if not is_model(files[0]):
        for misplaced in filter(is_model, files[1:]):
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
