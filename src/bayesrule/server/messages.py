"""The JSON of the API. These structs check each request, and are its OpenAPI description."""

from dataclasses import replace
from typing import Annotated, TypeAlias

from msgspec import UNSET, Meta, Struct, UnsetType

from bayesrule.base.errors import InputError
from bayesrule.data.records import Cell
from bayesrule.decision.policy import Policy

MOST_ROWS = 10_000

Amount: TypeAlias = int | float | str


class Refusal(InputError):
    """Bad input with an HTTP status of its own, or that one `column` is to blame for."""

    def __init__(self, message: str, status: int = 422, column: str | None = None) -> None:
        super().__init__(message)
        self.status, self.column = status, column


class Options(Struct, forbid_unknown_fields=True, kw_only=True):
    """An option that is given replaces the server's own, and null removes it."""

    prior: (
        Annotated[dict[str, Amount] | None, Meta(description="Shares by class, as 0.02 or '2%'.")]
        | UnsetType
    ) = UNSET
    costs: (
        Annotated[dict[str, Amount] | None, Meta(description="By 'truth' or 'truth:decision'.")]
        | UnsetType
    ) = UNSET
    review: Annotated[Amount | None, Meta(description="The cost of one review.")] | UnsetType = (
        UNSET
    )
    variable: Annotated[str | None, Meta(description="Of a network: what to decide.")] = None
    reasons: Annotated[int, Meta(ge=0, le=100, description="The most reasons for a row.")] = 3

    def policy(self, default: Policy) -> Policy:
        given = {name: getattr(self, name) for name in ("prior", "costs", "review")}
        changes = {name: value for name, value in given.items() if value is not UNSET}
        return replace(default, **changes) if changes else default


class Request(Options, kw_only=True):
    """Rows to decide. A column that is left out, null or blank is a gap."""

    rows: Annotated[list[dict[str, Cell]], Meta(max_length=MOST_ROWS)]
    story: Annotated[bool, Meta(description="Add what the page shows, in its language.")] = False

    @property
    def kind(self) -> str:
        """Equal for the requests that can be decided in one call."""
        alone = (self.story or not self.rows) and id(self)
        return repr((self.prior, self.costs, self.review, self.variable, self.reasons, alone))


class Chance(Struct):
    """A class's prior and posterior, and the posterior in words."""

    label: str
    prior: float
    posterior: float
    text: str


class Step(Struct):
    """What one column adds to the log odds of the leader against the rival."""

    name: str
    value: str
    effect: str
    log_factor: float


class Story(Struct):
    """A decision as the page shows it. The first step is the prior."""

    decision: str
    verdict: str
    risk: str
    chances: list[Chance]
    leader: str
    rival: str
    steps: list[Step]
    remarks: list[str]


class Row(Struct, omit_defaults=True):
    """The decision is null if no class can produce the row. The risk is its expected cost."""

    posterior: dict[str, float]
    decision: str | None
    risk: float
    note: str
    reasons: list[str]
    story: Story | None = None


class Answer(Struct, omit_defaults=True):
    """One answer for each row, in order, and whatever `predict` would have warned of."""

    rows: list[Row]
    warnings: list[str] = []


class Error(Struct, omit_defaults=True):
    """The cause, and the column if one is to blame."""

    error: str
    column: str | None = None


class Lookup(Struct, forbid_unknown_fields=True):
    """Asks for the levels of a column that hold some text."""

    column: str
    text: str = ""
