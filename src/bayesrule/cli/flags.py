"""How a keyword becomes a flag: its declaration, the parsing of its value, and its name in text."""

import ast
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import typer

from bayesrule.base.errors import InputError
from bayesrule.base.names import matches
from bayesrule.base.saving import require_ending

_NAMES: dict[str, str] = {}
"""The flag of each keyword, over all commands. A flag with an opposite is written --yes/--no."""


@dataclass(frozen=True)
class Flag:
    """A flag, declared as its parameter's default. Without `names`, it is named as the parameter.

    With `parse` it may be repeated, and its value is `parse(texts, name)`.
    With `endings` it names a file to write, and any other extension is refused before the work.
    """

    help: str
    metavar: str = " "
    names: str = ""
    panel: str = "Output"
    parse: Callable[[list[str], str], Any] | None = None
    default: Any = None
    endings: Sequence[str] = ()


flag: Callable[..., Any] = Flag  # Typed as Any, to be the default of a parameter of any type.


def argument(help: str, metavar: str | None = None, default: Any = ...) -> Any:
    return typer.Argument(default, help=help, metavar=metavar, show_default=False)


class FlagGroup:
    """The base of a dataclass of flags that several commands share, under one `panel` of help."""

    panel: ClassVar[str]

    def options(self) -> dict[str, Any]:
        """The flags that were given, as keywords. The library has the defaults of the others."""
        return {name: value for name, value in vars(self).items() if value is not None}


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A function as Typer takes it, with a parameter for each flag of its groups."""
    groups, flags, flat = {}, {}, []

    def add(parameter: inspect.Parameter, panel: str = "") -> None:
        if isinstance(own := parameter.default, Flag):
            names = (own.names or "--" + parameter.name.replace("_", "-")).split()
            flags[parameter.name], _NAMES[parameter.name] = own, names[-1]
            shown: Any = {"help": own.help, "metavar": own.metavar, "show_default": False}
            default = False if parameter.annotation is bool else own.default
            option = typer.Option(default, *names, rich_help_panel=panel or own.panel, **shown)
            kind = list[str] | None if own.parse else parameter.annotation
            parameter = parameter.replace(default=option, annotation=kind)
        flat.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    for name, parameter in inspect.signature(function).parameters.items():
        if (group := parameter.annotation) in FlagGroup.__subclasses__():
            groups[name] = group
            for member in inspect.signature(group).parameters.values():
                add(member, group.panel)
        else:
            add(parameter)

    @functools.wraps(function)
    def run(**values: Any) -> None:
        for name, own in flags.items():
            if own.parse and values[name] is not None:
                values[name] = own.parse(values[name], _NAMES[name])
            if own.endings and values[name] is not None:
                require_ending(values[name], own.endings, strict=True)
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in group.__dataclass_fields__})
        function(**values)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def with_flags(message: str) -> str:
    """A message of the library, with each `keyword=` or `keyword=value` written as its flag."""

    def written(found: re.Match[str]) -> str:
        keyword, value = found.groups()
        if keyword not in _NAMES:
            return found[0]
        name, _, opposite = _NAMES[keyword].partition("/")
        if found[0] == "`group=False`":
            return f"{name} none"
        if value in ("", "True", "False"):
            return (opposite or f"no {name}") if value == "False" else name
        with suppress(ValueError, TypeError, SyntaxError):
            value = _as_typed(ast.literal_eval(value))
        return f"{name} {value}"

    return re.sub(r"`(\w+)=([^`\n]{0,200})`", written, message)


def _as_typed(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name}={cell}" for name, cell in value.items()]
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def assignments(values: list[str], flag: str) -> dict[str, str]:
    """`a=1,b=2` as a dict. A name may hold '=' and ',': a value ends where a comma follows it."""
    found: dict[str, str] = {}
    for text in values:
        pieces = re.split(r"([,，])", text.strip().rstrip(",，"))
        pending = ""
        for piece, comma in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            name, equals, value = (pending + piece).replace("＝", "=").rpartition("=")
            if not (equals and name.strip() and value.strip()) or re.search("[,，]", value):
                pending += piece + comma
                continue
            if name.strip() in found:
                raise InputError(f"{flag} names {name.strip()!r} twice.")
            found[name.strip()], pending = value.strip().replace("％", "%"), ""
        if pending or not text.strip(" ,，"):
            raise InputError(f"{flag} takes NAME=VALUE, which {pending or text!r} is not.")
    return found


def parse_cells(texts: list[str], names: Sequence[str]) -> dict[str, str]:
    """Each NAME=VALUE as a cell. Either may hold '=', as in level=>=7.5: a known name decides."""
    found: dict[str, str] = {}
    for text in texts:
        splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark in "=＝"]
        if not splits:
            raise InputError(f"A cell is written NAME=VALUE, which {text!r} is not.")
        name, value = next((pair for pair in splits if matches(pair[0], names)), splits[0])
        if name in found:
            raise InputError(f"{name!r} is given twice.")
        found[name] = value.strip()
    return found


def comma_list(values: Sequence[str] | None, flag: str = "") -> tuple[str, ...]:
    """The items of `a,b`."""
    parts = (part.strip() for text in values or [] for part in re.split("[,，]", text))
    return tuple(filter(None, parts))


def column_names(values: list[str] | None, names: Sequence[str]) -> list[str]:
    """`a,b` as a list, unless a column has that very name."""
    return [n for text in values or [] for n in ([text] if text in names else comma_list([text]))]
