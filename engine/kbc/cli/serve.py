"""`kbc serve`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from kbc import extras
from kbc.cli.options import AS_FOUND, Json, TableFile
from kbc.cli.terminal import say, say_json, say_table, tell
from kbc.model.spelling import Language

if TYPE_CHECKING:
    from kbc.server.versions import State


def serve(
    path: Path,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_host: tuple[str, ...] = (),
    report: Annotated[bool | None, Parameter(negative="--no-report")] = None,
    lang: Language = "en",
    json: Json = False,
    table_file: TableFile = AS_FOUND,
) -> None:
    """Serve decisions, the configurator and the live report, and reload when the files change.

    Parameters
    ----------
    path
        A knowledge base, a table file or a compiled rules.json.
    host
        The address to listen on; 127.0.0.1, which only this machine can reach, unless it is given.
    port
        The port to listen on: 8000 unless it is given, and any free one for 0.
    allow_host
        A host name to answer to, such as that of a proxy in front. Repeat it for several.
    report
        Serve the report, which shows the cases. It is on only while no other machine can reach the server.
    lang
        The language of the pages.
    """
    extras.require("server", "kbc serve")
    from kbc.server.app import application
    from kbc.server.guard import Exposure
    from kbc.server.running import listen, server_for, url_of
    from kbc.server.versions import Live

    live, exposure = Live(path, table_file.reading()), Exposure.of(host, allow_host, report)
    with listen(host, port) as listener, live.following(_announce):
        url = url_of(listener)
        if json:
            say_json({"url": url, "report": exposure.report, "digest": live.state.version.digest})
        else:
            say(f"serving {live.state.version.base.name}; Ctrl-C stops", "bold")
            shown = (
                f"{url}/report" if exposure.report else "off, since it shows the cases; --report serves it"
            )
            say_table([("configurator", f"{url}/"), ("report", shown), ("API", f"{url}/openapi.json")])
        sys.stdout.flush()
        server_for(application(live, exposure, lang)).run([listener])


def _announce(state: State) -> None:
    if state.error:
        tell(str(state.error))
    tell(f"note: {'still serving' if state.error else 'now serving'} version {state.version.digest[:12]}")
