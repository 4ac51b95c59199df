"""A program that serves the FiftyOne App on loopback until its standard input closes.

Its argument is the port, or 0 for any. It prints the one that it got, and then why it refused
any request.
"""

import asyncio
import atexit
import os
import re
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

from pcbbench.core.children import exit_with_parent

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
Handler = Callable[[Message, Any, Send], Awaitable[None]]

_OWN_NAMES = ("127.0.0.1", "localhost", "::1")
_WHOLE_SAMPLE = re.compile(r"/dataset/\w+/sample/\w+")
# The page asks for fonts elsewhere even with tracking off.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:"
# An advert would cover the count of samples until it is dismissed.
_NO_POPUP = b"<script>localStorage.setItem('fiftyone-enterprise-tooltip-seen', 'true')</script>"


def refusal(scope: Message) -> bytes | None:
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    host = headers.get(b"host", "")
    # The App reads any file on request, so other sites must not reach it through the browser.
    own = urlsplit(f"//{host}").hostname in _OWN_NAMES
    if not own or headers.get(b"origin") not in (None, f"http://{host}"):
        return b"A request from another site was refused. Open the App at 127.0.0.1."
    if (
        scope.get("method") == "PATCH"
        and _WHOLE_SAMPLE.fullmatch(scope["path"])
        and _hides_labels()
    ):
        return b"Not saved, as that would delete the labels that this view hides. Edit in another."
    return None


def _hides_labels() -> bool:
    """The editor saves what it sees, by position, over the whole list of labels."""
    from fiftyone.server.events import get_state

    view = get_state().view
    if view is None or view._is_generated:
        return False
    filtered = {path.partition(".")[0] for path in view._get_filtered_fields() or ()}
    return not filtered.isdisjoint(view._root_dataset.active_label_schemas)


def guarded(app: Handler, tell: Callable[[bytes], object]) -> Handler:
    async def handle(scope: Message, receive: Any, send: Send) -> None:
        is_page = False

        async def send_with_policy(message: Message) -> None:
            nonlocal is_page
            if message["type"] == "http.response.start":
                sent = message["headers"]
                is_page = dict(sent).get(b"content-type", b"").startswith(b"text/html")
                kept = [pair for pair in sent if not (is_page and pair[0] == b"content-length")]
                message["headers"] = [*kept, (b"content-security-policy", _POLICY)]
            elif is_page and not message.get("more_body"):
                message["body"] = message.get("body", b"") + _NO_POPUP
            await send(message)

        reason = None if scope["type"] == "lifespan" else refusal(scope)
        if reason is None:
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "http":
            tell(reason + b"\n")  # the page shows only that something failed
            await send({"type": "http.response.start", "status": 403, "headers": []})
            await send({"type": "http.response.body", "body": reason})

    return handle


def main(port: str) -> None:
    listener = socket.create_server((_OWN_NAMES[0], int(port)))
    bound = listener.getsockname()[1]
    print(bound, flush=True)
    tell = cache(partial(os.write, os.dup(sys.stdout.fileno())))  # each reason once
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    exit_with_parent()

    os.environ["FIFTYONE_SERVER"] = "1"
    from fiftyone.core.odm import database
    from fiftyone.server.app import app
    from fiftyone.server.events import set_port
    from hypercorn.asyncio import serve
    from hypercorn.config import Config

    database.ensure_connection()
    atexit.unregister(database._delete_non_persistent_datasets_if_allowed)
    config, handler = Config(), guarded(app, tell)
    config.bind, config.loglevel = [f"fd://{listener.detach()}"], "WARNING"
    set_port(bound)
    asyncio.run(serve(handler, config))  # type: ignore[arg-type]


if __name__ == "__main__":
    main(sys.argv[1])
