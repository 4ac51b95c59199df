"""The `pcbbench` command. Each verb's module is imported only when the verb is used."""

import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from pcbbench import __version__
from pcbbench.core.problems import InputError

_VERBS = {
    "demo": "demo:demo",
    "list": "catalog:list_catalog",
    "prepare": "catalog:prepare",
    "convert": "converting:convert",
    "check": "auditing:check",
    "stats": "auditing:stats",
    "split": "splitting:split",
    "tile": "splitting:tile",
    "augment": "augmenting:augment",
    "train": "training:train",
    "predict": "running:predict",
    "eval": "scoring:evaluate",
    "compare": "scoring:compare",
    "run": "running:run",
    "speed": "deploying:speed",
    "export": "deploying:export",
    "view": "viewing:view",
    "pull": "viewing:pull",
    "sweep": "sweeping:sweep",
    "gate": "gating:gate",
    "submit": "leaderboards:submit",
    "leaderboard": "leaderboards:leaderboard",
}


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _VERBS:
            return None
        module, _, name = _VERBS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"pcbbench.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from pcbbench.cli.output import show, show_faults

        try:
            return super().invoke(ctx)
        except InputError as error:
            show_faults(error.faults)
            for note in getattr(error, "__notes__", ()):
                show(note, err=True)
        except BrokenPipeError:
            raise
        except OSError as error:
            show_faults([f"{error.filename}: {error.strerror}." if error.filename else str(error)])
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        ctx.exit(2)


_SETTINGS = {"help_option_names": ["-h", "--help"], "token_normalize_func": str.lower}


@click.group(cls=_Verbs, context_settings=_SETTINGS)
@click.version_option(__version__, prog_name="pcbbench")
def cli() -> None:
    """Convert and check PCB defect datasets, and train, score and rank models on them."""


def main() -> None:
    # Unwind on SIGTERM as on Ctrl-C, so that staged output is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if sys.argv[1:2] in (["convert"], ["eval"]):
        # These multiply no matrices, and OpenBLAS's threads spin for a while after they start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cli(prog_name="pcbbench")
