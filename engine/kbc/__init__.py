"""kbc, a compiler for decision knowledge.

Each name is imported when it is first used, so that `import kbc` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kbc.api import compile, load, reducts
    from kbc.editing.adding import add
    from kbc.model.rules import Status
    from kbc.progress import Listener, listening
    from kbc.rules import Rules
    from kbc_grammar.diagnostics import KbcError

_HOMES = {
    "KbcError": "kbc_grammar.diagnostics",
    "Listener": "kbc.progress",
    "Rules": "kbc.rules",
    "Status": "kbc.model.rules",
    "add": "kbc.editing.adding",
    "compile": "kbc.api",
    "listening": "kbc.progress",
    "load": "kbc.api",
    "reducts": "kbc.api",
}

__all__ = ["KbcError", "Listener", "Rules", "Status", "add", "compile", "listening", "load", "reducts"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'kbc' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
