"""Who may reach the server, and what they may see."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kbc_grammar.diagnostics import Diagnostic


@dataclass(frozen=True)
class Exposure:
    """How far the server reaches."""

    names: frozenset[str] = frozenset({"localhost"})
    """The host names that it answers to. It answers to any IP address too, since those cannot be rebound."""
    report: bool = True
    """Whether callers may see the report, and with it cases, file names and diagnostics."""

    @staticmethod
    def of(host: str, allowed: Iterable[str] = (), report: bool | None = None) -> Exposure:
        """The exposure of a server bound to `host`. An `allowed` name means that a proxy may publish it."""
        names = {_name(name) for name in allowed}
        address = _address(host)
        loopback = address.is_loopback if address else host.casefold() == "localhost"
        private = loopback and names <= {"localhost"}
        if not loopback:
            names |= {host.casefold(), socket.gethostname().casefold()}
        return Exposure(frozenset({"localhost", *names} - {""}), private if report is None else report)

    def shown(self, problem: Diagnostic) -> Diagnostic:
        """A problem as callers may see it: its place names a file, and its hint may list cases' values."""
        return problem if self.report else Diagnostic(problem.message)


class HostCheck:
    """Refuses a request made to another name, as a foreign page makes it after rebinding its DNS entry."""

    def __init__(self, app: ASGIApp, names: frozenset[str]) -> None:
        self.app, self.names = app, names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _answers_to(self.names, dict(scope["headers"]).get(b"host", b"")):
            return await self.app(scope, receive, send)
        problem = Diagnostic(
            "this server does not answer to the name in the Host header",
            hint="start it with --allow-host NAME",
        )
        return await JSONResponse({"errors": [problem.to_json()]}, 400)(scope, receive, send)


@lru_cache(maxsize=64)
def _answers_to(names: frozenset[str], header: bytes) -> bool:
    name = _name(header.decode("latin-1"))
    return name in names or _address(name) is not None


def _name(authority: str) -> str:
    """The host of `Example.org:8000` or `[::1]`."""
    try:
        return "" if "@" in authority else (urlsplit(f"//{authority}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
