"""The entry point: the list of commands, and how every one of them ends."""

import atexit
import gc
import io
import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from kbc import atomic, progress
from kbc.cli.terminal import Terminal, say_json, tell
from kbc_grammar.diagnostics import KbcError, Span

UNUSABLE = 2
_COLLECTED_AFTER = 100_000

_COMMANDS = {
    "init": ("kbc.cli.init:init", "Start a knowledge base, from an example or from a spreadsheet."),
    "compile": ("kbc.cli.compile:compile", "Find the core, the reducts and the rules."),
    "reducts": ("kbc.cli.reducts:reducts", "Show which facts matter: the rough-set analysis."),
    "decide": ("kbc.cli.decide:decide", "Decide one input, or every row of a file."),
    "ask": ("kbc.cli.ask:ask", "Reach a decision by the fewest questions."),
    "check": ("kbc.cli.check:check", "Find gaps and conflicts, and prove the assertions."),
    "test": ("kbc.cli.test:test", "Run the knowledge base's own tests."),
    "add": ("kbc.cli.add:add", "Take in new cases and update the rules."),
    "diff": ("kbc.cli.diff:diff", "Show which decisions differ between two versions."),
    "evaluate": ("kbc.cli.evaluate:evaluate", "Estimate how often the rules are right on new cases."),
    "report": ("kbc.cli.report:report", "Write an HTML report."),
    "serve": ("kbc.cli.serve:serve", "Serve decisions, the configurator and the live report."),
    "fmt": ("kbc.cli.fmt:fmt", "Align the grids of a knowledge base."),
    "export": ("kbc.cli.export:export", "Write the rules as DMN, SQL, C, Python, Markdown or a workbook."),
    "import": ("kbc.cli.import_dmn:import_dmn", "Turn a DMN model into a knowledge base."),
    "recognizer": ("kbc_recognizer.cli:app", "Train and evaluate the banknote recognizer."),
    "sort": ("kbc.cli.sort:sort", "Sort images into pockets."),
}


def _version() -> str:
    from importlib.metadata import version

    return version("kbc")


app = App(
    name="kbc",
    help="A compiler for decision knowledge: from tables of cases to minimal If-Then rules and decisions.",
    help_format="plaintext",
    version=_version,
    default_parameter=Parameter(negative=(), show_default=False),
)
for _place, (_name, (_target, _help)) in enumerate(_COMMANDS.items()):
    app.command(_target, name=_name, help=_help, sort_key=_place)


def run(arguments: Sequence[str], terminal: Terminal | None = None) -> int:
    """Run one command. It returns its exit code, or None for 0, and raises `KbcError` for unusable input."""
    try:
        with progress.listening(terminal or Terminal()):
            return app(arguments, exit_on_error=False, print_error=False, result_action="return_value") or 0
    except BrokenPipeError:
        raise
    except CycloptsError as error:
        failure = KbcError(str(error), hint="--help lists the commands and their options")
    except OSError as error:
        failure = KbcError(
            error.strerror or str(error), Span(str(error.filename)) if error.filename else None
        )
    except MemoryError:
        failure = KbcError("there is not enough memory for this input")
    except KbcError as error:
        failure = error
    tell(str(failure))
    if "--json" in arguments:
        say_json({"errors": [diagnostic.to_json() for diagnostic in failure.diagnostics]})
    return UNUSABLE


def _stop_at_once_on_interrupt(terminal: Terminal) -> None:
    """Python handles a signal only between bytecodes, so a thread of its own ends a long kernel."""
    bell, ear = socket.socketpair()
    bell.setblocking(False)

    def ignore(*_: object) -> None:
        pass

    def listen() -> None:
        with bell, ear:
            while (number := ear.recv(1)[0]) not in stops or signal.getsignal(number) is not ignore:
                pass  # A command that set a handler of its own, as the server does, ends in its own way.
            atomic.discard_drafts()
            terminal.close()
            os._exit(128 + number)

    stops = (signal.SIGINT, signal.SIGTERM)
    for stop in stops:
        signal.signal(stop, ignore)
    signal.set_wakeup_fd(bell.fileno())
    threading.Thread(target=listen, daemon=True).start()


def main() -> int:
    # Most objects live until the end, so searching them for cycles, on the way and at exit, is lost time.
    gc.set_threshold(_COLLECTED_AFTER)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    terminal = Terminal()
    _stop_at_once_on_interrupt(terminal)
    try:
        code = run(sys.argv[1:], terminal)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13
    return code
