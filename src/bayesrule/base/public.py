"""What all public functions share: checked keywords, and one text for each option."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar, cast

from bayesrule.base.errors import InputError
from bayesrule.base.names import suggestion

Function = TypeVar("Function", bound=Callable[..., Any])
Group = TypeVar("Group")

_BORROWED = re.compile(r"^(\w[\w, ]*)\n    As in `bayesrule\.\w+`\.$", re.MULTILINE)


def public(*donors: Callable[..., Any]) -> Callable[[Function], Function]:
    """Refuse a misspelt keyword with the nearest name, and complete the docstring.

    Parameters that are described "As in `bayesrule.NAME`." get their text from the `donors`.
    """
    texts = "\n".join(inspect.getdoc(donor) or "" for donor in donors)

    def borrowed(entry: re.Match[str]) -> str:
        found = (re.findall(rf"(?m)^{n} :.*(?:\n    .*)+", texts) for n in entry[1].split(", "))
        return "\n".join(own[0] for own in found)

    def decorate(function: Function) -> Function:
        title = function.__qualname__.removesuffix(".__init__")
        known = inspect.signature(function).parameters.keys() - {"self", "cls"}

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - known if keywords else ():
                hint = suggestion(name, sorted(known))
                raise InputError(f"{title} has no option {name!r}. {hint}")
            return function(*arguments, **keywords)

        checked.__doc__ = _BORROWED.sub(borrowed, inspect.getdoc(function) or "")
        return cast(Function, checked)

    return decorate


def gather(group: type[Group], values: Mapping[str, Any]) -> Group:
    """A dataclass of options from those of `values` that it names, such as a call's `locals()`."""
    return group(**{f.name: values[f.name] for f in fields(cast(Any, group)) if f.name in values})
