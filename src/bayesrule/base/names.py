"""Finding a class, column or state by the name that a user gave for it."""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bayesrule.base.errors import InputError
from bayesrule.base.language import _, phrases
from bayesrule.base.spelling import composed, float_text, respelled

_AS_NUMBER = {"true": "1", "false": "0"}
_CODE = re.compile(r"\d+e\d+")  # 1E5 and 10E4 are two codes, and not one number.


def label_text(value: object) -> str:
    """A value as text. 1 and 1.0 are one name, and so are two Unicode forms of a word."""
    if isinstance(value, str):
        return str(value) if value.isascii() else composed(str(value))
    return float_text(float(value)) if isinstance(value, float) else str(value).removesuffix(".0")


def normalise_name(value: object) -> str:
    """What is left of a name without its case, width, spacing, or way of writing a value."""
    text = respelled(unicodedata.normalize("NFKC", label_text(value)).strip())
    text = "".join(text.casefold().split())
    try:
        number = float(text)
    except ValueError:
        return _AS_NUMBER.get(text) or text.replace("_", "") or text
    exact = math.isfinite(number) and abs(number) < 2**53 and not _CODE.fullmatch(text)
    return label_text(number) if exact else text


def near_duplicates(names: Iterable[object]) -> list[list[object]]:
    """Groups of names that differ only in case, width, spacing or a final full stop.

    Single letters that clash again and again are an alphabet, and are left alone.
    """
    groups = defaultdict(list)
    for name in names:
        text = " ".join(unicodedata.normalize("NFKC", label_text(name)).casefold().split())
        groups[text.rstrip(".。") or text].append(name)
    clashes = {key: group for key, group in groups.items() if len(group) > 1}
    return [] if len(clashes) > 2 and max(map(len, clashes)) == 1 else list(clashes.values())


def refuse_near_duplicates(labels: Iterable[object], remedy: str = "") -> None:
    for group in near_duplicates(labels):
        raise InputError(
            f"The labels {listing(group)} differ only in case, width, spacing or a full stop. "
            f"Spell them alike.{remedy}"
        )


def listing(names: Iterable[object], most: int = 8) -> str:
    spelled = [repr(label_text(name)[:60]) for name in names]
    return first_few(spelled, most)


def first_few(texts: Sequence[str], most: int) -> str:
    """'a, b and 3 more'."""
    few, rest = phrases(texts[:most]), len(texts) - most
    return _("{few} and {rest:,} more", few=few, rest=rest) if rest > 0 else few


def matches(name: object, names: Sequence[object]) -> list[int]:
    """Positions of the names spelled as `name`, or else of those that match it loosely."""
    for key in (label_text, normalise_name):
        wanted = key(name)
        if found := [i for i, candidate in enumerate(names) if key(candidate) == wanted]:
            return found
    return []


def find(name: object, names: Sequence[object], what: str, where: str = "") -> int:
    """The position of `name`, or an error that offers the nearest one.

    `what` is a noun such as 'class', and `where` a phrase such as ' in study.csv'.
    """
    found = matches(name, names)
    if len(found) == 1:
        return found[0]
    if found:
        options = listing(names[i] for i in found)
        raise InputError(f"The {what} {label_text(name)!r}{where} could be any of {options}.")
    raise InputError(f"There is no {what} {label_text(name)!r}{where}. {suggestion(name, names)}")


def suggestion(name: object, names: Sequence[object]) -> str:
    """A sentence that offers the nearest of `names`, or else lists them."""
    nearest = difflib.get_close_matches(label_text(name), [*map(label_text, names)], 1, 0.5)
    if nearest:
        return _("The nearest is {name!r}.", name=nearest[0])
    return _("Choose from {names}.", names=listing(names))
