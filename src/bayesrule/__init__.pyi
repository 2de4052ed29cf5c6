# The public names. `__init__.py` reads this list, as do editors and type checkers.

from bayesrule.api.learning import fit as fit
from bayesrule.api.learning import load as load
from bayesrule.api.learning import merge as merge
from bayesrule.api.model import Model as Model
from bayesrule.api.validation import evaluate as evaluate
from bayesrule.base.errors import BayesruleWarning as BayesruleWarning
from bayesrule.base.errors import InputError as InputError
from bayesrule.base.threads import set_threads as set_threads
from bayesrule.decision.given import decide as decide
from bayesrule.decision.rule import Decisions as Decisions
from bayesrule.decision.vote import vote as vote
from bayesrule.display.page import report as report
from bayesrule.display.plot import plot as plot
from bayesrule.estimators.models import AODEClassifier as AODEClassifier
from bayesrule.estimators.models import BayesClassifier as BayesClassifier
from bayesrule.estimators.models import LDAClassifier as LDAClassifier
from bayesrule.estimators.models import NaiveBayes as NaiveBayes
from bayesrule.estimators.models import NeighborsClassifier as NeighborsClassifier
from bayesrule.estimators.models import QDAClassifier as QDAClassifier
from bayesrule.estimators.models import TANClassifier as TANClassifier
from bayesrule.estimators.optimal import BayesOptimalClassifier as BayesOptimalClassifier
from bayesrule.evaluation.evaluation import Evaluation as Evaluation
from bayesrule.network.network import Network as Network
from bayesrule.theory.problem import Problem as Problem
from bayesrule.training.explanation import Explanation as Explanation
