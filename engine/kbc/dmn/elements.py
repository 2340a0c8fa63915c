"""A DMN file as a tree of elements that know their lines."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler, feature_namespaces
from xml.sax.xmlreader import AttributesNSImpl, Locator

from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser

from kbc import limits
from kbc_grammar.diagnostics import KbcError, Span

MODEL = "https://www.omg.org/spec/DMN/20230324/MODEL/"
KBC = "urn:kbc:dmn:1"
"""The namespace of what an export keeps that DMN has no place for."""

_ANY_VERSION = re.compile(r"https?://www\.omg\.org/spec/DMN/\d{8}/(MODEL/?|dmn\.xsd)")


@dataclass
class Element:
    """An element. Its tag is bare in DMN's namespaces, `kbc:tag` in kbc's and `{uri}tag` in any other."""

    tag: str
    attributes: dict[str, str]
    span: Span
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    def __getitem__(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def all(self, *path: str) -> list[Element]:
        """The elements at the end of a path of tags."""
        found = [child for child in self.children if child.tag == path[0]]
        return [deeper for child in found for deeper in child.all(*path[1:])] if path[1:] else found

    def first(self, *path: str) -> Element | None:
        return next(iter(self.all(*path)), None)

    def text(self, *path: str) -> str:
        """The text of this element, or of the first at the end of `path`."""
        element = self.first(*path) if path else self
        return "".join(element.pieces).strip() if element else ""

    def error(self, problem: str, hint: str = "") -> KbcError:
        """An error that names this element and its line."""
        key = next((key for key in ("name", "id") if self[key]), None)
        name = f'<{self.tag} {key}="{self[key][:80]}">' if key else f"<{self.tag}>"
        return KbcError(f"{name}: {problem}", self.span, hint)


class _Builder(ContentHandler):
    locator: Locator

    def __init__(self, file: str) -> None:
        super().__init__()
        self.file = file
        self.open = [Element("", {}, Span(file))]

    def setDocumentLocator(self, locator: Locator) -> None:
        self.locator = locator

    def place(self) -> Span:
        return Span(self.file, self.locator.getLineNumber() or 0, (self.locator.getColumnNumber() or 0) + 1)

    def startElementNS(
        self, name: tuple[str | None, str], qname: str | None, attrs: AttributesNSImpl
    ) -> None:
        uri, tag = name
        prefix = "" if _ANY_VERSION.fullmatch(uri or "") else "kbc:" if uri == KBC else f"{{{uri or ''}}}"
        attributes = {key: value for (space, key), value in attrs.items() if not space}
        self.open.append(Element(prefix + tag, attributes, self.place()))
        self.open[-2].children.append(self.open[-1])

    def endElementNS(self, name: tuple[str | None, str], qname: str | None) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].pieces.append(content)


def read_definitions(path: Path) -> Element:
    """The root of a DMN file. No entity is expanded, and nothing outside the file is read."""
    builder, parser = _Builder(str(path)), make_parser()
    try:
        limits.require(path.stat().st_size, limits.TEXT_BYTES, "bytes in a DMN file", Span(str(path)))
        content = path.read_bytes()
    except OSError as error:
        raise KbcError(f"cannot read this file: {error.strerror}", Span(str(path))) from None
    parser.setFeature(feature_namespaces, True)
    parser.setContentHandler(builder)
    try:
        parser.parse(io.BytesIO(content))
    except SAXParseException as error:
        hint = "a DMN file is XML, in the encoding that its first line states, or else in UTF-8"
        raise KbcError(f"this is not valid XML: {error.getMessage()}", builder.place(), hint) from None
    except DefusedXmlException:
        hint = "remove the <!DOCTYPE>, and write out the text that its entities stand for"
        raise KbcError("XML entities are not expanded", builder.place(), hint) from None
    except (ValueError, LookupError) as error:
        raise KbcError(f"cannot read this encoding: {error}", builder.place(), "save it as UTF-8") from None
    root = builder.open[0].children[0]
    if root.tag != "definitions":
        raise root.error(
            "this is not a DMN model", "one starts with <definitions>, in a namespace of DMN 1.1 to 1.5"
        )
    return root
