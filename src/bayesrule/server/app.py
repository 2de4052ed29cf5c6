"""The routes. Each reads a request, hands the work to a thread, and sends what comes back."""

import asyncio
import json
import logging
import re
import tempfile
import traceback
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bayesrule.base.blas import serial_blas
from bayesrule.base.errors import InputError
from bayesrule.base.language import _
from bayesrule.base.translation import translate, translating
from bayesrule.server import messages, work
from bayesrule.server.guards import HEADERS, Access, bounded_body
from bayesrule.server.messages import Error, Lookup, Options, Refusal
from bayesrule.server.openapi import description
from bayesrule.server.page import form_page, matching_levels, token_page
from bayesrule.server.pooling import Pooled
from bayesrule.server.service import Service

Result = TypeVar("Result")

JSON_BYTES = 4_000_000
FILE_BYTES = 50_000_000
_QUICK_ROWS, _QUICK_BYTES = 20, 50_000
_WARNINGS, _WARNING_LENGTH = 12, 400  # So that clients accept the header.
_OPEN_PATHS = re.compile(r"/(health|static/[\w.]+)?")
_RAW_HEADERS = Headers(HEADERS).raw

_log = logging.getLogger(__name__)


def create_app(
    service: Service, access: Access, lang: str = "en", file_bytes: int = FILE_BYTES
) -> Starlette:
    routes = Routes(service, access, lang, file_bytes)
    return Starlette(
        routes=[
            Route("/decide", routes.decide, methods=["POST"]),
            Route("/decide/file", routes.decide_file, methods=["POST"]),
            Route("/levels", routes.levels, methods=["POST"]),
            Route("/", routes.page),
            Route("/health", routes.health),
            Route("/openapi.json", routes.openapi),
            Mount("/static", StaticFiles(packages=[("bayesrule.server", "static")])),
        ],
        middleware=[Middleware(Guarded, access, lang)],
        exception_handlers={HTTPException: _no_route},
        lifespan=routes.lifespan,
    )


class Routes:
    """Small requests have a thread to themselves, so that a large one does not hold them up."""

    def __init__(self, service: Service, access: Access, lang: str, file_bytes: int) -> None:
        self.service, self.access, self.lang, self.file_bytes = service, access, lang, file_bytes
        self.quick, self.slow = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._pooled = Pooled[messages.Request, messages.Answer](
            lambda requests: self._run(True, work.decide_requests, requests)
        )

    @asynccontextmanager
    async def lifespan(self, app: Starlette) -> AsyncIterator[None]:
        with work.warnings_to_callers(), serial_blas(), self.quick, self.slow:
            yield

    async def _run(self, quick: bool, job: Callable[..., Result], *arguments: Any) -> Result:
        def in_language() -> Result:
            with translating(self.lang):
                return job(self.service, *arguments)

        pool = self.quick if quick else self.slow
        return await asyncio.get_running_loop().run_in_executor(pool, in_language)

    async def decide(self, request: Request) -> Response:
        body = await _json_body(request)
        asked = _decoded(body, messages.Request)
        if len(asked.rows) <= _QUICK_ROWS and len(body) <= _QUICK_BYTES:
            return _json(await self._pooled(asked))
        (answer,) = await self._run(False, work.decide_requests, [asked])
        if isinstance(answer, Exception):
            raise answer
        return _json(answer)

    async def decide_file(self, request: Request) -> Response:
        query = request.query_params
        if unknown := query.keys() - {"name", "format", "options"}:
            raise Refusal(f"The parameters are name, format and options, not {min(unknown)!r}.")
        options = _decoded(query.get("options", "{}").encode(), Options)
        name, ending = query.get("name", "")[:100] or _("the file"), query.get("format", "csv")
        if ending not in work.FORMATS:
            raise Refusal(f"The format is one of {', '.join(work.FORMATS)}, not {ending!r}.")
        with tempfile.TemporaryDirectory(prefix="bayesrule-") as folder:
            with (path := Path(folder, "upload")).open("wb") as file:
                async for piece in bounded_body(request, self.file_bytes):
                    await asyncio.to_thread(file.write, piece)
            content, said = await self._run(False, work.decide_file, path, name, ending, options)
        shown = json.dumps([own[:_WARNING_LENGTH] for own in said[:_WARNINGS]], ensure_ascii=False)
        headers = {
            "content-disposition": f'attachment; filename="decisions.{ending}"',
            "warnings": quote(shown),
        }
        return Response(content, headers=headers, media_type="application/octet-stream")

    async def levels(self, request: Request) -> Response:
        lookup = _decoded(await _json_body(request), Lookup)
        return _json(await self._run(True, matching_levels, lookup))

    async def page(self, request: Request) -> Response:
        if not self.access.admits(request.headers):
            with translating(self.lang):
                return HTMLResponse(token_page(), 401, {"www-authenticate": "Bearer"})
        variable = request.query_params.get("variable")
        return HTMLResponse(await self._run(True, form_page, variable, self.file_bytes))

    async def health(self, request: Request) -> Response:
        return _json({"status": "ok"})

    async def openapi(self, request: Request) -> Response:
        return JSONResponse(description(self.access.needs_token))


class Guarded:
    """Checks each request, gives each response its security headers, and words each failure."""

    def __init__(self, app: ASGIApp, access: Access, lang: str) -> None:
        self.app, self.access, self.lang = app, access, lang

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RAW_HEADERS]
            await send(message)

        try:
            headers = Headers(scope=scope)
            self.access.check_site(headers, scope["method"])
            if not (self.access.admits(headers) or _OPEN_PATHS.fullmatch(scope["path"])):
                raise Refusal(_("Send the right token, as 'Authorization: Bearer TOKEN'."), 401)
            return await self.app(scope, receive, secured)
        except ClientDisconnect:
            return None
        except InputError as error:
            with translating(self.lang):
                said = Error(str(translate(error.args[0])), getattr(error, "column", None))
            response = _json(said, getattr(error, "status", 422))
        except (KeyboardInterrupt, SystemExit, asyncio.CancelledError):
            raise
        except BaseException as error:  # A panic in Polars is no Exception.
            # Its message may quote a row, so only its type and its place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            _log.error("A request failed with %s:\n%s", type(error).__name__, place)
            response = _json(Error(f"The server failed with {type(error).__name__}."), 500)
        if response.status_code == 401:
            response.headers["www-authenticate"] = "Bearer"
        return await response(scope, receive, secured)


async def _json_body(request: Request) -> bytes:
    return b"".join([piece async for piece in bounded_body(request, JSON_BYTES)])


def _decoded(body: bytes, struct: type[Result]) -> Result:
    try:
        return msgspec.json.decode(body, type=struct)
    except msgspec.ValidationError as error:
        raise Refusal(f"{str(error)[:300]}. The request is described at /openapi.json.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"The request is not JSON in UTF-8. {error}.", 400) from None


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


async def _no_route(request: Request, error: Any) -> Response:
    response = _json(Error(f"{error.detail}. See /openapi.json."), error.status_code)
    response.headers.update(error.headers or {})
    return response
