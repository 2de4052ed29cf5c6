"""The stated limits on input. Past one, the input is refused before the work starts."""

from bayesrule.base.errors import InputError

DIMENSIONS = 500
COLUMNS = 100_000
CLASSES = 5_000
LEVELS = 2_000_000
CELL_BYTES = 10_000_000
MODEL_BYTES = 1_000_000_000
TABLE_CELLS = 250_000_000
EXPANSION = 500


def require_within(found: int, limit: int, what: str, remedy: str) -> None:
    if found > limit:
        raise InputError(f"Too many {what}: {found:,}, and the limit is {limit:,}. {remedy}")
