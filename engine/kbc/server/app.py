"""The endpoints for programs, and the application that holds them and the pages."""

from __future__ import annotations

import json
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from kbc.model.spelling import Language
from kbc.runtime.answers import Answer
from kbc.server.bodies import Refusal, as_batch, as_dialogue, as_facts, read_body
from kbc.server.description import describe
from kbc.server.guard import Exposure, HostCheck
from kbc.server.site import Site
from kbc.server.versions import Live, Version
from kbc_grammar.diagnostics import Diagnostic, KbcError

_FEW_RULES = 100
"""Up to here even a partial input is decided faster than it could be handed to a thread."""

_Routes = dict[str, Callable[[Request], Awaitable[Response] | Response]]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def application(live: Live, exposure: Exposure, lang: Language = "en") -> FastAPI:
    """Bodies are read by hand, since the facts that they may hold change with every reload."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    api, site = _Api(live, exposure), Site(live, exposure, lang)
    posts: _Routes = {"/decide": api.decide, "/batch": api.batch, "/ask": api.ask, "/step": site.step}
    gets: _Routes = {"/health": api.health, "/openapi.json": api.openapi, "/": site.configurator}
    if exposure.report:
        posts["/try"], gets["/report"] = site.trial, site.report
    for method, routes in (("POST", posts), ("GET", gets)):
        for path, endpoint in routes.items():
            app.add_route(path, endpoint, [method])
    app.add_exception_handler(KbcError, api.refuse)
    app.add_exception_handler(HTTPException, api.refuse)
    app.add_middleware(_Shortcut, api=api)
    app.add_middleware(HostCheck, names=exposure.names)
    return app


class _Shortcut:
    """Takes `POST /decide` past the router, which would take longer than the decision."""

    def __init__(self, app: ASGIApp, api: _Api) -> None:
        self._app, self._api = app, api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != "/decide" or scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await self._api.decide(request)
        except KbcError as error:
            response = await self._api.refuse(request, error)
        return await response(scope, receive, send)


class _Api:
    def __init__(self, live: Live, exposure: Exposure) -> None:
        self._live, self._exposure = live, exposure

    async def decide(self, request: Request) -> Response:
        version = self._live.state.version
        given = as_facts(await read_body(request, version.files), version.files)
        if not version.files and (version.size <= _FEW_RULES or len(given) >= len(version.base.inputs)):
            answer = version.decide(given)
        else:
            answer = await run_in_threadpool(version.decide, given)
        return _json(self._answer(answer, version))

    async def batch(self, request: Request) -> Response:
        version = self._live.state.version
        inputs = as_batch(await read_body(request, version.files), version.files)
        answers: list[dict[str, object]] = []

        def decide_some() -> None:
            """Pause now and then, so that no more is decided for a caller who has left."""
            pause = time.monotonic() + 0.5
            while len(answers) < len(inputs) and time.monotonic() < pause:
                answers.append(self._answer(version.decide(inputs[len(answers)]), version))

        while len(answers) < len(inputs) and not await request.is_disconnected():
            await run_in_threadpool(decide_some)
        return _json({"answers": answers, "digest": version.digest})

    async def ask(self, request: Request) -> Response:
        version = self._live.state.version
        given, unknown = as_dialogue(await read_body(request, version.files), version.files)
        step = await run_in_threadpool(lambda: version.interviewer.start(given, unknown).to_json())
        return _json(step | {"digest": version.digest})

    async def health(self, request: Request) -> Response:
        state = self._live.state
        health: dict[str, Any] = {"status": "stale" if state.error else "ok", "digest": state.version.digest}
        if state.error and self._exposure.report:
            health["errors"] = self._problems(state.error.diagnostics)
        return _json(health | {"revision": state.revision}, headers={"Cache-Control": "no-store"})

    def openapi(self, request: Request) -> Response:
        version = self._live.state.version
        # Only the cases show the values of a fact that no rule tests.
        public = version.base.inputs if self._exposure.report else version.tested
        return _json(describe(version.base, version.digest, public))

    async def refuse(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            problem = Diagnostic(error.detail.lower(), hint="/openapi.json lists the endpoints")
            return _json({"errors": [problem.to_json()]}, error.status_code, error.headers)
        if isinstance(error, Refusal):
            return _json({"errors": [problem.to_json() for problem in error.diagnostics]}, error.status)
        return _json(
            {"errors": self._problems(error.diagnostics if isinstance(error, KbcError) else ())}, 422
        )

    def _answer(self, answer: Answer, version: Version) -> dict[str, object]:
        document = answer.to_json()
        if "problems" in document:
            document["problems"] = self._problems(answer.problems)
        document["digest"] = version.digest
        return document

    def _problems(self, problems: Iterable[Diagnostic]) -> list[dict[str, object]]:
        return [self._exposure.shown(problem).to_json() for problem in problems]


def _json(document: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(document), status, headers, "application/json")
