"""Who may ask, and how much: the Host header, the origin, the token and the size of a body."""

import asyncio
import hmac
import ipaddress
import re
import socket
from collections.abc import AsyncIterator, Sequence

from starlette.datastructures import Headers
from starlette.requests import Request

from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.server.messages import Refusal

TOKEN_VARIABLE = "BAYESRULE_TOKEN"
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
SILENT_SECONDS = 30.0

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")


class Access:
    """The callers of a server that listens on `host`, and is also known by some `names`.

    Another site can point a name of its own at this machine, so only known names are answered.
    It cannot do that with an address.
    """

    def __init__(
        self, host: str = "127.0.0.1", token: str | None = None, names: Sequence[str] = ()
    ) -> None:
        address = _address(host)
        self.local = address.is_loopback if address else host == "localhost"
        if token is not None and not re.fullmatch("[!-~]+", token):
            raise InputError(
                "A token is one or more ASCII letters, digits or marks, with no space."
            )
        if token is None and not self.local:
            raise InputError(
                f"Other machines can reach {host or 'every address'}, so it needs a token. Put a "
                f"long random one in the variable {TOKEN_VARIABLE}, or give it in `token=`."
            )
        self._token = token and token.encode()
        self._aliases = {_host_name(name.lower()) or name.lower() for name in names}
        own = [] if self.local else [host.lower(), socket.gethostname().lower()]
        self._names = {"localhost", "127.0.0.1", "::1", *own, *self._aliases}

    @property
    def needs_token(self) -> bool:
        return self._token is not None

    def check_site(self, headers: Headers, method: str) -> None:
        """Refuse a name that is not ours, and a post from another site's page."""
        host = headers.get("host", "").lower()
        if (name := _host_name(host)) not in self._names:
            address = _address(name)
            if address is None or (self.local and not address.is_loopback):
                raise Refusal(
                    f"This server does not answer to the Host {host[:100]!r}. If that is its "
                    "name, start it with --allow-host.",
                    400,
                )
        if method in ("GET", "HEAD"):
            return
        origin = headers.get("origin", f"//{host}").lower().partition("//")[2]
        ours = origin == host or _host_name(origin) in self._aliases
        if not ours or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise Refusal("A page from another origin may not post to this server.", 403)

    def admits(self, headers: Headers) -> bool:
        if not self._token:
            return True
        scheme, _space, given = headers.get("authorization", "").partition(" ")
        same = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        return same and scheme.lower() == "bearer"


def _host_name(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority)
    return found[1] or found[2] if found else ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


async def bounded_body(request: Request, most: int) -> AsyncIterator[bytes]:
    """The pieces of a body. They are counted, since a chunked one declares no length."""
    declared, size, pieces = request.headers.get("content-length", ""), 0, request.stream()
    while max(size, int(declared) if declared.isdecimal() else 0) <= most:
        try:
            async with asyncio.timeout(SILENT_SECONDS):
                piece = await anext(pieces, None)
        except TimeoutError:
            raise Refusal("The body stopped arriving.", 408) from None
        if piece is None:
            return
        if (size := size + len(piece)) <= most:
            yield piece
    raise Refusal(too_large(most), 413)


def too_large(most: int) -> str:
    return _("That is over the limit of {size:g} MB. Send it in parts.", size=most / 1e6)
