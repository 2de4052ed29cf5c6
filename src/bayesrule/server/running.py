"""Listening on an address, with Uvicorn."""

import socket

import uvicorn
from starlette.types import ASGIApp

from bayesrule.base.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """The port 0 is any that is free."""
    if not 0 <= port < 2**16:
        raise InputError(f"A port is a number from 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another `host=` or `port=`."
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server_for(app: ASGIApp) -> uvicorn.Server:
    """It logs no requests, since even an address may hold a user's text."""
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        lifespan="on",
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
