"""The OpenAPI document, which lists the knowledge base's own facts."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from kbc import limits
from kbc.model.facts import Fact
from kbc.model.rules import RuleBase, Status
from kbc.model.spelling import spell_cell, spell_domain

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_FILE: Schema = {
    "type": "object",
    "required": ["base64"],
    "properties": {"base64": {"type": "string", "contentEncoding": "base64"}},
}


def describe(base: RuleBase, digest: str, public: Collection[str]) -> Schema:
    """An input that is not among `public` is named, but its values are not."""
    facts = {name: _input(base.facts[name]) if name in public else {} for name in base.inputs}
    files = [source.input for source in base.sources]
    decide = _operation(
        "decide", "Decide one input. A fact that is left out is not known.", "Facts", "Answer"
    )
    if files:
        uploads = dict.fromkeys(files, _TEXT | {"format": "binary"})
        form = _object(dict.fromkeys(facts, _TEXT) | uploads)
        decide["requestBody"]["content"]["multipart/form-data"] = {"schema": form}
    health = {"operationId": "health", "responses": {"200": _content("Health", "The server is up.")}}
    return {
        "openapi": "3.1.0",
        "info": {"title": base.name, "version": digest},
        "paths": {
            "/decide": {"post": decide},
            "/batch": {
                "post": _operation("batch", "Decide many inputs by the same rules.", "Batch", "Answers")
            },
            "/ask": {"post": _operation("ask", "The next question, or the result.", "Dialogue", "Step")},
            "/health": {"get": health},
        },
        "components": {
            "schemas": {
                "Facts": _object(facts | dict.fromkeys(files, _FILE)) | {"additionalProperties": False}
            }
            | _schemas(base, [*facts, *files])
        },
    }


def _schemas(base: RuleBase, inputs: list[str]) -> dict[str, Schema]:
    outputs = {name: _output(base.facts[name]) for name in base.producers}
    values = {name: _list(one) if base.producers[name].hit.lists else one for name, one in outputs.items()}
    choices = _object({name: _list(one) for name, one in outputs.items()})
    problems = _list(_object({"message": _TEXT, "hint": _TEXT}, "message"))
    answer = {
        "status": {"enum": list(Status)},
        "values": _object(values),
        "needs": _list(_TEXT),
        "candidates": choices,
        "rules": _list(_TEXT),
    }
    choice = _object({"value": _TEXT, "kind": _TEXT, "products": choices, "fits": {"type": "boolean"}})
    question = _object({"fact": {"enum": inputs}, "kind": _TEXT, "choices": _list(choice)})
    step = {
        "question": {"anyOf": [question, {"type": "null"}]},
        "products": choices,
        "nearest": _list({"type": "object"}),
    }
    health = {"status": {"enum": ["ok", "stale"]}, "digest": _TEXT, "revision": _TEXT}
    return {
        "Answer": _object(answer | {"problems": problems, "digest": _TEXT}, *answer),
        "Batch": _list(_named("Facts")) | {"maxItems": limits.BATCH_INPUTS},
        "Answers": _object({"answers": _list(_named("Answer")), "digest": _TEXT}, "answers", "digest"),
        "Dialogue": _object({"given": _named("Facts"), "unknown": _list({"enum": inputs})}),
        "Step": {"allOf": [_named("Answer"), _object(step, *step)]},
        "Health": _object(health, *health),
        "Errors": _object({"errors": problems}, "errors"),
    }


def _input(fact: Fact) -> Schema:
    """One value, level or loose word; or a list of them, for "one of these"; or null."""
    names = [*fact.values, *fact.levels, *fact.words]
    single: list[Schema] = [_TEXT | {"enum": names}] if names else []
    single += [_number(fact)] if fact.numeric else [_TEXT] * fact.open
    meanings = [f"{word}: {spell_cell(fact, cell)}" for word, cell in fact.words.items()]
    notes = [spell_domain(fact) if fact.numeric else "", fact.unit and f"in {fact.unit}", *meanings]
    described = {"title": fact.label or fact.name, "description": "; ".join(filter(None, notes))}
    return described | {"anyOf": [*single, _list({"anyOf": single}), {"type": "null"}]}


def _number(fact: Fact) -> Schema:
    if fact.kind == "date":
        return _TEXT | {"format": "date"}
    schema: Schema = {"type": "integer" if fact.integer else "number"}
    if lower := fact.range.lower:
        schema["minimum" if lower.closed else "exclusiveMinimum"] = lower.number
    if upper := fact.range.upper:
        schema["maximum" if upper.closed else "exclusiveMaximum"] = upper.number
    return schema


def _output(fact: Fact) -> Schema:
    """One value, or one item of a collected list."""
    return _number(fact) if fact.numeric else _TEXT | {"enum": list(fact.values)}


def _operation(name: str, summary: str, body: str, result: str) -> Schema:
    responses = {"200": _content(result, "Also for a status other than decided.")}
    return {
        "operationId": name,
        "summary": summary,
        "requestBody": _content(body, "") | {"required": True},
        "responses": responses | {"4XX": _content("Errors", "The request cannot be read.")},
    }


def _content(name: str, description: str) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": _named(name)}}}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(properties: dict[str, Any], *required: str) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}
