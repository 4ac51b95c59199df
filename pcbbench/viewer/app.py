"""Open a dataset in the FiftyOne App."""

import atexit
import http.client
import os
import socket
import subprocess
import sys
import tempfile
import webbrowser
from typing import Any, Self
from urllib.parse import quote

from pcbbench.core.children import child_command, child_environment
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.viewer import server
from pcbbench.viewer.loading import Loaded, load_into_fiftyone
from pcbbench.viewer.naming import Models

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 5151
_START_SECONDS = 180


class App:
    """The App's server, which runs until `close` or the end of this process.

    url: opens the dataset. `loaded.dataset` is the `fiftyone.Dataset`.
    """

    def __init__(self, loaded: Loaded, port: int) -> None:
        from fiftyone.core.utils import to_slug

        self.loaded = loaded
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            child_command(server.__name__, str(port)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_server_environment(),
            start_new_session=True,  # Ctrl-C in a notebook is for the cell
        )
        atexit.register(self.close)
        try:
            self.port = self._await()
        except BaseException:
            self.close()
            raise
        query = f"?view={to_slug(loaded.first_view)}" if loaded.first_view else ""
        name = quote(loaded.dataset.name, safe="")
        self.url = f"http://{_LOOPBACK}:{self.port}/datasets/{name}{query}"

    def _await(self) -> int:
        assert self._process.stdout is not None
        try:
            port = int(self._process.stdout.readline())
            connection = http.client.HTTPConnection(_LOOPBACK, port, timeout=_START_SECONDS)
            connection.request("GET", "/fiftyone")
            connection.getresponse().read()
            connection.close()
        except (OSError, ValueError):
            raise self._failure("did not start") from None
        return port

    def _failure(self, what: str) -> InputError:
        self._log.seek(0)
        last = self._log.read().strip().rpartition("\n")[2] or "it gave no reason"
        return InputError(f"The FiftyOne App {what} ({last}). Run the command again.")

    def wait(self) -> None:
        """Block until Ctrl-C."""
        for reason in self._process.stdout or ():
            print(reason.decode(), end="", file=sys.stderr)
        self._process.wait()
        raise self._failure("stopped")

    def close(self) -> None:
        atexit.unregister(self.close)
        self._process.kill()
        self._process.communicate()
        self._log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"App({self.url!r})"


def view(
    dataset: PathLike | Dataset,
    predictions: Models | None = None,
    *,
    port: int | None = None,
    browser: bool = True,
    **options: Any,
) -> App:
    """Load `dataset` as `to_fiftyone` does, and serve the App on loopback. A script then waits.

    port: by default 5151, or any free one if that is taken.
    browser: open the App in the default browser, if there is a screen.
    """
    if port is not None and not _is_free(port):
        raise InputError(f"--port {port}: this is in use or not allowed. Choose another.")
    loaded = load_into_fiftyone(dataset, predictions, **options)
    app = App(loaded, _USUAL_PORT * _is_free(_USUAL_PORT) if port is None else port)
    # With no screen, a text browser would take over the terminal.
    screen = sys.platform != "linux" or any(
        map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    if browser and screen:
        webbrowser.open(app.url)
    return app


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except (OSError, OverflowError):
        return False
    return True


def _server_environment() -> dict[str, str]:
    """The database may have been chosen in Python, where a new process would not see it."""
    import fiftyone as fo

    chosen = {
        "FIFTYONE_DATABASE_URI": fo.config.database_uri,
        "FIFTYONE_DATABASE_NAME": fo.config.database_name,
        "FIFTYONE_DO_NOT_TRACK": "true",
    }
    # Larger pictures, and counts beside each field.
    looks = {"FIFTYONE_APP_GRID_ZOOM": "8", "FIFTYONE_APP_DEFAULT_QUERY_PERFORMANCE": "false"}
    return looks | child_environment() | {key: value for key, value in chosen.items() if value}
