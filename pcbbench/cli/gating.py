"""`gate`."""

from typing import Any

import click

from pcbbench.cli.options import json_option, overwrite_option, share
from pcbbench.cli.output import show, show_json, table


@click.command()
@click.argument("result")
@click.option("--against", required=True, metavar="RESULT", help="The stored result.")
@click.option("--overall", type=float, help="The drop allowed in overall scores. [default: 0.005]")
@click.option("--per-class", type=float, help="The drop allowed in a class's. [default: 0.02]")
@click.option("--escapes", type=int, help="More escaped defects allowed. [default: 0]")
@click.option("--false-calls", type=float, help="More allowed per image. [default: 0.05]")
@click.option(
    "--latency", type=share, metavar="SHARE", help="The rise allowed, as a share. [default: 0.25]"
)
@click.option(
    "--speed",
    type=click.Choice(["auto", "require", "skip"]),
    help="auto compares latency only on like hardware and runtime, and require refuses unlike."
    " [default: auto]",
)
@click.option("--summary", metavar="FILE", help="Also write the verdict as Markdown.")
@overwrite_option
@json_option
def gate(result: str, against: str, as_json: bool, **options: Any) -> None:
    """Test whether a result is worse than a stored one.

    RESULT is a file from `run` or `eval --result`, or its folder. Scores are on a scale of 0 to 1.
    The exit code is 1 if it is worse.
    """
    from pcbbench.benchmark.gate import gate

    given = {name: value for name, value in options.items() if value is not None}
    verdict = gate(result, against, **given)
    if as_json:
        show_json(verdict)
        for note in verdict.not_compared:
            show(note, err=True)
    else:
        checks = verdict.table()
        show(table([column.title for column in checks.columns], checks.rows))
        show("\n".join(["", *verdict.notes(), "", verdict.headline()]))
    if not verdict.passed:
        raise click.exceptions.Exit(1)
