"""Running one of our modules as a program that ends with its parent."""

import os
import sys
import threading


def child_command(module: str, *arguments: str) -> list[str]:
    """Start it with `child_environment`, and with a pipe for its standard input."""
    return [sys.executable, "-P", "-m", module, *arguments]


def child_environment() -> dict[str, str]:
    """With it, the child imports what this process would."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def exit_with_parent() -> None:
    """For the child. The pipe closes when the parent ends, however that happens."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
