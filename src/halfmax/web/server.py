"""Listening on loopback, with workers that end when the server does."""

import secrets
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from halfmax.errors import InputError
from halfmax.web.app import create_app
from halfmax.workflow.workspace.jobs import Jobs
from halfmax.workflow.workspace.studies import Workspace
from halfmax.workflow.workspace.tasks import WARM_UPS
from halfmax.workflow.workspace.workers import Workers

LOOPBACK = "127.0.0.1"


def serve(folder: Path, port: int | None, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. `announce` gets the address with its token, once that can be opened."""
    with _listening(port or 0) as listener:
        workspace, port, token = Workspace(folder), listener.getsockname()[1], secrets.token_urlsafe(32)
        with closing(Workers(WARM_UPS)) as workers, suppress(KeyboardInterrupt):
            app = create_app(workspace, Jobs(workers), token, port)
            # A log of requests would hold the token.
            config = uvicorn.Config(
                app,
                log_level="critical",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                ws="none",
                lifespan="off",
                timeout_graceful_shutdown=1,
            )
            announce(f"http://{LOOPBACK}:{port}/?token={token}")
            uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        raise InputError(
            f"Can't listen on port {port}: {reason}. Choose another with --port, or leave that out for a free one."
        ) from None
    # Connections inherit this. Without it a page's headers and its body wait 40 ms for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
