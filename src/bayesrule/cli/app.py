"""The `bayesrule` command: its subcommands, and how it ends."""

import os
import signal
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec

import typer

from bayesrule.base.errors import InputError
from bayesrule.cli.console import note
from bayesrule.cli.options import command

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def bayesrule() -> None:
    """Bayes decisions: posteriors, the decision of least cost, its reason, and its error rate."""


for name in "demo decide error vote query fit evaluate predict explain update merge".split():
    if find_spec(f"bayesrule.cli.{name}"):
        app.command(name)(command(getattr(import_module(f"bayesrule.cli.{name}"), name)))


def main() -> None:
    """Run a command. Bad input ends with one message and the exit code 2."""
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}", "yellow")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed.
    try:
        app(prog_name="bayesrule")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except InputError as error:
        note(f"Error: {error}", "red")
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        note(f"Error: {place}{error.strerror or error}.", "red")
        sys.exit(2)
