"""The OpenAPI description of the routes that programs use."""

from importlib.metadata import version
from typing import Any

import msgspec

from bayesrule.server.messages import Answer, Error, Options, Request
from bayesrule.server.work import FORMATS


def description(needs_token: bool) -> dict[str, Any]:
    (request, options, answer, error), schemas = msgspec.json.schema_components(
        (Request, Options, Answer, Error), ref_template="#/components/schemas/{name}"
    )
    file: dict[str, Any] = {"application/octet-stream": {}}
    refused = {"4XX": {"description": "Bad input, with its cause.", "content": _json(error)}}
    decide = {
        "summary": "Decide some rows.",
        "requestBody": {"required": True, "content": _json(request)},
        "responses": {"200": {"description": "The decisions.", "content": _json(answer)}} | refused,
    }
    notes = {"description": "A percent-encoded JSON list.", "schema": {"type": "string"}}
    decided = {"description": "The decisions.", "content": file, "headers": {"Warnings": notes}}
    decide_file: dict[str, Any] = {
        "summary": "Decide the rows of a file, which is the whole body.",
        "parameters": [
            {"name": "name", "in": "query", "schema": {"type": "string"}},
            {"name": "format", "in": "query", "schema": {"enum": list(FORMATS), "default": "csv"}},
            {"name": "options", "in": "query", "content": _json(options)},
        ],
        "requestBody": {"required": True, "content": file},
        "responses": {"200": decided} | refused,
    }
    health = {"security": [], "responses": {"200": {"description": "The server is up."}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "bayesrule", "version": version("bayesrule")},
        "paths": {
            "/decide": {"post": decide},
            "/decide/file": {"post": decide_file},
            "/health": {"get": health},
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if needs_token else [],
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
