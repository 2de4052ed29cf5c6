"""`bayesrule serve`: a model or a network as a page and a JSON API."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from bayesrule.base.errors import InputError
from bayesrule.base.translation import language_code
from bayesrule.cli.console import note
from bayesrule.cli.flags import argument, comma_list, flag
from bayesrule.cli.options import DecisionFlags, ReadingFlags
from bayesrule.decision.policy import Policy

_LONG_TOKEN = 16


def serve(
    decision: DecisionFlags,
    reading: ReadingFlags,
    model: Path = argument("A file that `fit` wrote, or a network such as a .bif file.", "MODEL"),
    variable: str | None = flag("Of a network: the one to decide at first.", "NAME", panel="Page"),
    lang: str = flag("The page's language: en or zh.", "CODE", panel="Page", default="en"),
    port: int = flag("8000 by default; 0 for any that is free.", "N", panel="Server", default=8000),
    host: str = flag(
        "127.0.0.1 by default. An address that others can reach needs a token.",
        "ADDRESS",
        panel="Server",
        default="127.0.0.1",
    ),
    token: str | None = flag(
        "What callers must send. BAYESRULE_TOKEN hides it from other users.", "TEXT", panel="Server"
    ),
    allow_host: list[str] | None = flag("Another name of this server.", "NAME", panel="Server"),
    max_file: float = flag(
        "The largest file to accept; 50 by default.", "MB", panel="Server", default=50
    ),
) -> None:
    """Put a model or a network behind a form in the browser, and a JSON API."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError(
            'Serving needs the extra named serve. Install it with: pip install ".[serve]"'
        )
    from bayesrule.server.app import create_app
    from bayesrule.server.guards import TOKEN_VARIABLE, Access
    from bayesrule.server.running import address_of, listen, server_for
    from bayesrule.server.work import open_service

    if not 0 < max_file < 1e6:
        raise InputError(f"--max-file takes a number of megabytes above 0, not {max_file:g}.")
    token = os.environ.get(TOKEN_VARIABLE) or None if token is None else token
    access, lang = Access(host, token, comma_list(allow_host)), language_code(lang)
    service = open_service(model, Policy(**decision.options()), reading.settings(), variable)
    note(service.rule(service.policy, None).remarks)
    if token and len(token) < _LONG_TOKEN:
        note(f"Warning: a token of under {_LONG_TOKEN} characters can be guessed.", "yellow")
    if not access.local:
        note("Rows and the token travel unencrypted, unless a proxy adds HTTPS.", "yellow")
    app = create_app(service, access, lang, round(max_file * 1e6))
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        note(f"Serving {model.name} at {address_of(listener)} until you press Ctrl+C.", "bold")
        server_for(app).run([listener])
