"""`kbc compile --watch`."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from kbc import origins
from kbc.cli.compile import document, show
from kbc.cli.terminal import say, say_json, tell
from kbc.cli.updates import show_update
from kbc.compiler.pipeline import Compilation, compile_path
from kbc.editing.watching import rebuilds
from kbc.model.knowledge import Reading
from kbc.model.spelling import Language
from kbc_grammar.diagnostics import KbcError


def keep_compiling(
    path: Path, reading: Reading, out: Path | None, prune: bool, fresh: bool, lang: Language, json: bool
) -> int:
    """Show all the rules once, and then what each change does. With `json`, each result is one line."""
    origins.require_path(path)
    last: Compilation | None = None

    def build() -> Compilation:
        compilation = compile_path(path, reading, out, prune, fresh and not last, lang)
        compilation.write()
        return compilation

    for result in rebuilds(path, build, lambda compilation: compilation.knowledge.files):
        if isinstance(result, KbcError):
            tell(f"{result}\nthe saved rules stay as they were; watching for a change")
            if json:
                say_json({"errors": [diagnostic.to_json() for diagnostic in result.diagnostics]})
        else:
            if json:
                say_json(document(result, lang))
            elif last and result.folder:
                _show_change(result, lang)
            else:
                show(result, lang)
                tell("watching for changes; Ctrl-C stops")
            last = result
        sys.stdout.flush()
    return 0


def _show_change(compilation: Compilation, lang: Language) -> None:
    say(f"\n{time.strftime('%H:%M:%S')} compiled, and saved in {compilation.folder}", "green")
    for update in compilation.updates.values():
        show_update(update, lang)
