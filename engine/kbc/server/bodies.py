"""Request bodies as facts. A bad one is a `Refusal` with its status and its cause."""

from __future__ import annotations

import base64
import json
from collections.abc import AsyncGenerator, Collection
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from kbc import limits
from kbc_grammar.diagnostics import KbcError


class Refusal(KbcError):
    """A request that cannot be answered."""

    def __init__(self, status: int, message: str, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.status = status


class _InMemory(MultiPartParser):
    """Starlette spools a large upload to disk; this server writes no file."""

    spool_max_size = limits.UPLOAD_BYTES


async def read_body(request: Request, files: Collection[str]) -> object:
    """A JSON document, or a form's fields. `files` names the inputs that are files."""
    body = await _bounded(request, limits.UPLOAD_BYTES if files else limits.REQUEST_BYTES)
    if body.startswith(b"--") and request.headers.get("content-type", "").lower().startswith("multipart/"):
        return await _form(request, body)
    if len(body) > limits.REQUEST_BYTES and body.count(b",") > limits.REQUEST_BYTES // 2:
        raise Refusal(
            413, f"the body is too large: only files may take it past {limits.REQUEST_BYTES:,} bytes"
        )
    try:
        return _DECODER.decode(body.decode().removeprefix("\ufeff"))
    except Refusal:
        raise
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deep" if isinstance(error, RecursionError) else error
        hint = 'send UTF-8 text such as {"size": "large"}'
        raise Refusal(400, f"the body is not JSON: {cause}", hint) from None


def as_facts(document: object, files: Collection[str], what: str = "the body") -> dict[str, object]:
    """A JSON object of facts, in which a file is `{"base64": "..."}`."""
    if not isinstance(document, dict):
        raise Refusal(422, f"{what} must be a JSON object of facts", 'such as {"size": "large"}')
    for name in files:
        given = document.get(name)
        if given is not None and given != "" and not isinstance(given, bytes):
            document[name] = _decoded(name, given)
    return document


def as_dialogue(document: object, files: Collection[str]) -> tuple[dict[str, object], list[str]]:
    """The facts given so far, and the names of those that the caller does not know."""
    if not isinstance(document, dict) or document.keys() - {"given", "unknown"}:
        hint = 'such as {"given": {"size": "large"}, "unknown": ["speed"]}; {} starts a dialogue'
        raise Refusal(422, 'the body must be a JSON object with no keys but "given" and "unknown"', hint)
    unknown = document.get("unknown", [])
    if not isinstance(unknown, list) or not all(isinstance(name, str) for name in unknown):
        raise Refusal(422, '"unknown" must be a list of names')
    return as_facts(document.get("given", {}), files, '"given"'), unknown


def as_replies(document: object, files: Collection[str]) -> list[tuple[str, dict[str, object]]]:
    """The configurator's replies in order: `[fact, value]`, or `[fact]` for "don't know"."""
    if not isinstance(document, list) or len(document) > limits.FACTS or not all(map(_is_reply, document)):
        raise Refusal(422, "the body must be a list of replies", 'such as [["size", "large"], ["speed"]]')
    return [
        (name, as_facts(dict.fromkeys([name], *value) if value else {}, files)) for name, *value in document
    ]


def _is_reply(item: object) -> bool:
    return isinstance(item, list) and len(item) in (1, 2) and isinstance(item[0], str)


def as_batch(document: object, files: Collection[str]) -> list[dict[str, object]]:
    if not isinstance(document, list):
        raise Refusal(422, "the body must be a JSON list", 'such as [{"size": "large"}, {"size": "small"}]')
    if len(document) > limits.BATCH_INPUTS:
        message = f"too many inputs: {len(document):,}, and the limit is {limits.BATCH_INPUTS:,}"
        raise Refusal(413, message, "send several batches")
    return [as_facts(given, files, f"input {number}") for number, given in enumerate(document, 1)]


async def _bounded(request: Request, limit: int) -> bytes:
    chunks, size, more = [], 0, True
    while more:
        message = await request.receive()
        if message["type"] != "http.request":
            raise Refusal(400, "the request broke off")
        chunks.append(message.get("body", b""))
        size, more = size + len(chunks[-1]), message.get("more_body", False)
        if size > limit:
            raise Refusal(413, f"the body is too large: the limit is {limit:,} bytes")
    return b"".join(chunks)


async def _form(request: Request, body: bytes) -> dict[str, object]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    try:
        form = await _InMemory(request.headers, stream(), max_fields=limits.FACTS).parse()
    except (MultiPartException, ValueError, LookupError) as error:
        raise Refusal(400, f"the form cannot be read: {error}") from None
    try:
        fields = form.multi_items()
        return _object([(name, await v.read() if isinstance(v, UploadFile) else v) for name, v in fields])
    finally:
        await form.close()


def _decoded(name: str, given: object) -> bytes:
    try:
        if isinstance(given, dict) and given.keys() == {"base64"}:
            return base64.b64decode("".join(str.split(given["base64"])), validate=True)
    except (ValueError, TypeError):
        pass
    hint = 'upload it in a multipart form, or send {"base64": "..."}; the server opens no path'
    raise Refusal(422, f"{name} must be the content of a file", hint)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        twice = next(name for (name, _), once in zip(pairs, [*members, None], strict=False) if name != once)
        raise Refusal(422, f'"{twice[:80]}" is given twice', "give each fact once")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_object)
