"""Templates to HTML. Everything that fills a template is escaped, and a page runs no script but its own."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kbc.model.spelling import Language
from kbc.workbench.wording import Wording


def anchor(kind: str, name: str) -> str:
    """An element's id that a link can hold as it is."""
    return f"{kind}-{quote(name, safe='').replace('%', ':')}"


def percent(share: float) -> str:
    """A whole percentage that is 0 or 100 only if the share is exactly that."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


class Templates:
    """The templates, styles and scripts of the workbench, and of one more package."""

    def __init__(self, package: str = "kbc.workbench") -> None:
        self._loader = ChoiceLoader([PackageLoader(package), PackageLoader("kbc.workbench")])
        self._environment = Environment(
            loader=self._loader, autoescape=True, undefined=StrictUndefined, auto_reload=False
        )
        self._environment.globals["anchor"] = anchor
        self._environment.filters["percent"] = percent
        self._joined = cache(self._join)

    def fragment(self, template: str, lang: Language, **context: object) -> str:
        return self._environment.get_template(template).render(context, lang=lang, _=Wording(lang)).strip()

    def page(self, template: str, assets: Sequence[str], lang: Language, **context: object) -> str:
        """A whole page, with the styles and scripts among `assets` inside it."""
        style, script = (self._joined(("base.css", *assets), suffix) for suffix in (".css", ".js"))
        policy = (
            f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
            "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
        )
        return self.fragment(template, lang, style=style, script=script, policy=policy, **context) + "\n"

    def _join(self, assets: tuple[str, ...], suffix: str) -> Markup:
        names = (name for name in assets if name.endswith(suffix))
        return Markup("".join(self._loader.get_source(self._environment, name)[0] for name in names))


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
