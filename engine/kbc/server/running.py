"""The socket, and uvicorn on it."""

from __future__ import annotations

import errno
import socket

import uvicorn
from starlette.types import ASGIApp

from kbc_grammar.diagnostics import KbcError


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any that is free."""
    if not host or not 0 <= port < 2**16:
        raise KbcError(f'"{host}:{port}" is no address to listen on', hint="the default is 127.0.0.1:8000")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        reason = "the port is in use" if taken else error
        hint = "give another --port, or --port 0 for any free one" if taken else "check --host and --port"
        raise KbcError(f"cannot listen on {host}:{port}: {reason}", hint=hint) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: ASGIApp) -> uvicorn.Server:
    """It logs no request, since those hold customers' answers."""
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
