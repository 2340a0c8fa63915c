"""kbc, a compiler for decision knowledge.

Each name is imported when it is first used, so that `import kbc` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kbc.api import compile, evaluate, load, reducts
    from kbc.casebook import Casebook
    from kbc.classifier import RuleClassifier as RuleClassifier
    from kbc.editing.adding import add
    from kbc.model.rules import Status
    from kbc.progress import Listener, listening
    from kbc.rules import Rules
    from kbc_grammar.diagnostics import KbcError

_HOMES = {
    "Casebook": "kbc.casebook",
    "KbcError": "kbc_grammar.diagnostics",
    "Listener": "kbc.progress",
    "RuleClassifier": "kbc.classifier",
    "Rules": "kbc.rules",
    "Status": "kbc.model.rules",
    "add": "kbc.editing.adding",
    "compile": "kbc.api",
    "evaluate": "kbc.api",
    "listening": "kbc.progress",
    "load": "kbc.api",
    "reducts": "kbc.api",
}

# RuleClassifier is left out, so that `from kbc import *` works without scikit-learn.
__all__ = [
    "Casebook",
    "KbcError",
    "Listener",
    "Rules",
    "Status",
    "add",
    "compile",
    "evaluate",
    "listening",
    "load",
    "reducts",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'kbc' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return list(_HOMES)
