"""The `bayesrule` command: its subcommands, and how it ends."""

import os
import signal
import sys
import warnings
from typing import Annotated

import typer

from bayesrule.base.errors import InputError
from bayesrule.cli.console import note, show
from bayesrule.cli.decide import decide
from bayesrule.cli.demo import demo
from bayesrule.cli.error import error
from bayesrule.cli.evaluate import evaluate
from bayesrule.cli.explain import explain
from bayesrule.cli.learn import fit, merge, update
from bayesrule.cli.options import command
from bayesrule.cli.predict import predict
from bayesrule.cli.query import query
from bayesrule.cli.vote import vote

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"bayesrule {version('bayesrule')}")
        raise typer.Exit


@app.callback()
def bayesrule(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_version, metavar=" ")
    ] = False,
) -> None:
    """Bayes decisions: posteriors, the decision of least cost, its reason, and its error rate."""


for panel, commands in {
    "Start here": (demo,),
    "From given probabilities": (decide, error, vote, query),
    "From a table of cases": (fit, evaluate, predict, explain, update, merge),
}.items():
    for function in commands:
        app.command(rich_help_panel=panel)(command(function))


def main() -> None:
    """Run a command. Bad input ends with one message and the exit code 2."""
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}", "yellow")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed.
    try:
        app(prog_name="bayesrule")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except InputError as refusal:
        note(f"Error: {refusal}", "red")
        sys.exit(2)
    except OSError as failure:
        place = f"{failure.filename}: " if failure.filename else ""
        note(f"Error: {place}{failure.strerror or failure}.", "red")
        sys.exit(2)
    except MemoryError:
        note("Error: there is not enough memory. Leave out some columns, or use naive.", "red")
        sys.exit(2)
