"""The `bayesrule` command: its subcommands, and how it ends."""

import os
import signal
import sys
import warnings
from collections.abc import Callable

import typer

from bayesrule.base.errors import InputError
from bayesrule.cli.console import note, show, tolerate_any_text
from bayesrule.cli.demo import demo
from bayesrule.cli.error import error
from bayesrule.cli.evaluate import evaluate
from bayesrule.cli.flags import command
from bayesrule.cli.given import decide, vote
from bayesrule.cli.learn import explain, fit, merge, predict, update
from bayesrule.cli.monitor import monitor
from bayesrule.cli.plot import plot
from bayesrule.cli.query import query
from bayesrule.cli.serve import serve
from bayesrule.cli.structure import structure

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start here": (demo,),
    "From given probabilities": (decide, error, vote, query),
    "From a table of cases": (fit, evaluate, explain, plot, update, merge, structure),
    "With a model at work": (predict, serve, monitor),
}


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"bayesrule {version('bayesrule')}")
        raise typer.Exit


def bayesrule(
    version: bool = typer.Option(
        False, "--version", help="Show the version.", callback=_version, metavar=" "
    ),
) -> None:
    """Bayes decisions: posteriors, the decision of least cost, its reason, and its error rate."""


def build_app(asked: str = "") -> typer.Typer:
    """Typer is slow to read a command's flags, so it gets only the command that is `asked` for."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(bayesrule)
    every = [(panel, command(own)) for panel, commands in _PANELS.items() for own in commands]
    for panel, function in [own for own in every if own[1].__name__ == asked] or every:
        app.command(rich_help_panel=panel)(function)
    return app


def main() -> None:
    """Run a command. Bad input ends with one message and the exit code 2."""
    tolerate_any_text()
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}", "yellow")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed.
    try:
        build_app(*sys.argv[1:2])(prog_name="bayesrule")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except InputError as refusal:
        cause = str(refusal)
    except OSError as failure:
        place = f"{failure.filename}: " if failure.filename else ""
        cause = f"{place}{failure.strerror or failure}."
    except MemoryError:
        cause = "there is not enough memory. Leave out some columns, or use --model naive."
    note(f"Error: {cause}", "red")  # Without an error, the app has already exited.
    sys.exit(2)
