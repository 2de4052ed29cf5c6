"""The error that a Gaussian model would have, if its fitted densities were the truth."""

from functools import reduce
from operator import add

from bayesrule.base.errors import InputError
from bayesrule.base.types import Array
from bayesrule.decision.risks import wrong_actions
from bayesrule.evaluation.cross_validation import Validation
from bayesrule.models.fitted import FittedModel
from bayesrule.models.gaussians import gaussians_of, problem_of, why_not_gaussian
from bayesrule.models.settings import Settings
from bayesrule.training.fitting import train
from bayesrule.training.training_data import TrainingData

_EXACT_COLUMNS = 50
_CLASSES, _SAMPLED_COLUMNS, _POINTS = 6, 10, 2**16


def fitted_error(validation: Validation, data: TrainingData, class_weight: Array) -> float | None:
    """At the tested rows' class shares. None unless cross-validated, or if it would take long."""
    model, classes = validation.models[0], len(validation.classes)
    most = _EXACT_COLUMNS if classes == 2 else _SAMPLED_COLUMNS if 2 < classes <= _CLASSES else 0
    if len(model.schema.used) > most or why_not_gaussian(model):
        return None
    if validation.splits.method != "folds":
        return None
    model = _of_all_rows(validation, data)
    if model.classes != validation.classes:
        return None
    from bayesrule.theory.space import Space

    try:
        problem = problem_of(gaussians_of(model))
        if isinstance(problem.densities, Space):
            problem.densities.points = _POINTS
        solution = problem.solve()
    except InputError:  # The densities lie beyond floating point, which does not stop a test.
        return None
    wrong = (solution.confusion * wrong_actions(solution.rule)).sum(axis=1)
    return float(wrong @ class_weight / class_weight.sum())


def _of_all_rows(validation: Validation, data: TrainingData) -> FittedModel:
    """A long table is not read again: the folds' summaries together count each row equally."""
    first = validation.models[0]
    if data.whole:
        return train(Settings(first.name), data, scored=False)
    summary = reduce(add, (model.summary for model in validation.models))
    return FittedModel(first.name, first.schema, first.learner, summary)
