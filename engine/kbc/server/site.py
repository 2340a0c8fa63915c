"""The pages for people: the configurator, and the live report with its form to try facts."""

from __future__ import annotations

from typing import cast, get_args

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from kbc.model.spelling import Language
from kbc.server.bodies import as_facts, as_replies, read_body
from kbc.server.guard import Exposure
from kbc.server.versions import Live, State, Version
from kbc.workbench.pages import Templates
from kbc_grammar.diagnostics import KbcError

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Site:
    def __init__(self, live: Live, exposure: Exposure, lang: Language) -> None:
        self._live, self._exposure, self._default = live, exposure, lang
        self._templates = Templates("kbc.server")

    def configurator(self, request: Request) -> Response:
        state, assets = self._live.state, ("configurator.css", "client.js", "configurator.js")
        context = self._step(state.version, []) | {"state": state, "report": self._exposure.report}
        return _html(self._templates.page("configurator.html", assets, self._lang(request), **context))

    async def step(self, request: Request) -> Response:
        version, lang = self._live.state.version, self._lang(request)
        replies = as_replies(await read_body(request, version.files), version.files)

        def render() -> str:
            return self._templates.fragment("step.html", lang, **self._step(version, replies))

        return _html(await run_in_threadpool(render))

    def report(self, request: Request) -> Response:
        state, lang = self._live.state, self._lang(request)
        if lang not in state.pages:
            state.pages[lang] = self._report(state, lang)
        return _html(state.pages[lang])

    async def trial(self, request: Request) -> Response:
        version, lang = self._live.state.version, self._lang(request)
        given = as_facts(await read_body(request, version.files), version.files)
        answer = await run_in_threadpool(version.decide, given)
        return _html(self._templates.fragment("verdict.html", lang, base=version.base, answer=answer))

    def _report(self, state: State, lang: Language) -> str:
        from kbc.workbench.report import ASSETS

        context = state.version.dossier.context(lang)
        return self._templates.page(
            "live.html", (*ASSETS, "client.js", "live.js"), lang, state=state, **context
        )

    def _step(self, version: Version, replies: list[tuple[str, dict[str, object]]]) -> dict[str, object]:
        """A reply that is mistyped, or that the rules no longer know, is refused; the others stand."""
        interviewer = version.interviewer
        step, refused = interviewer.start(), {}
        for place, (name, given) in enumerate(replies):
            try:
                step = step.told(given) if given else step.told({}, [name])
            except KbcError as error:
                refused[place] = self._exposure.shown(error.diagnostics[0]).message
        everything = interviewer.start().products
        return {"base": version.base, "step": step, "refused": refused, "everything": everything}

    def _lang(self, request: Request) -> Language:
        lang = request.query_params.get("lang")
        return cast(Language, lang) if lang in get_args(Language) else self._default


def _html(text: str) -> Response:
    return HTMLResponse(text.encode(errors="replace"), headers=_HEADERS)
