"""Ctrl-C in a real terminal, while a compilation is deep in work that never returns to Python."""

import os
import select
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"

# Like a kernel, key stretching frees the interpreter and does not look at signals. It would take an hour.
ENDLESS = """
import hashlib, pathlib, sys
from kbc import atomic
from kbc.cli.main import main
from kbc.compiler import learning

def learn(*_):
    with atomic.replacing(pathlib.Path(sys.argv[2], "compiled", "rules.json")) as draft:
        draft.write_text("half")
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

learning.learn = learn
sys.exit(main())
"""


def shown_until(screen, mark):
    shown = b""
    while mark not in shown:
        assert select.select([screen], [], [], 60)[0], shown
        shown += os.read(screen, 4096)
    return shown


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_at_once_and_leaves_the_rules_and_the_cursor(cli, example, stop):
    folder = example("configurator")
    assert cli("compile", folder).code == 0
    before = {file: file.read_bytes() for file in (folder / "compiled").iterdir()}
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", ENDLESS, "compile", str(folder), "--fresh"]
    environment = {"TERM": "xterm", "PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment)
    try:
        assert HIDE_CURSOR in shown_until(screen, b"Compiling series")
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
        assert b"Traceback" not in shown_until(screen, SHOW_CURSOR)
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert {file: file.read_bytes() for file in (folder / "compiled").iterdir()} == before
