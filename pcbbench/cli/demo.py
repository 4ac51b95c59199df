"""The `demo` command."""

import shlex

import click

from pcbbench.cli.options import json_option, overwrite_option
from pcbbench.cli.output import show, show_json, table
from pcbbench.report.wording import metric_name


@click.command()
@click.option("--out", metavar="DIR", help="A new folder. [default: demo, else demo-2, and so on]")
@overwrite_option
@json_option
def demo(out: str | None, overwrite: bool, as_json: bool) -> None:
    """Try the whole job on synthetic boards, offline."""
    from pcbbench.benchmark.demo import demo
    from pcbbench.benchmark.run_report import REPORT_FILE

    done = demo(out, overwrite=overwrite)
    results = [each.result for each in done.runs]
    if as_json:
        show_json({"folder": str(done.folder), "report": str(done.report), "results": results})
        return
    show(f"Generated {done.images} synthetic boards with templates, as COCO: {done.dataset}")
    for name, place in done.exports.items():
        show(f"Converted them to {name}: {place}")
    show(f"Ran a baseline for each task on the {results[0].images} boards of the test split:\n")
    rows = [
        [
            own.model,
            own.task,
            own.protocol,
            metric_name(own.main_metric),
            own.metrics[own.main_metric],
        ]
        for own in results
    ]
    show(table(["model", "task", "protocol", "metric", "score"], rows))
    boxes, masks = done.runs
    boards = shlex.quote(str(done.dataset))
    predictions = shlex.quote(str(boxes.folder / boxes.result.predictions))
    show(
        "\nThese boards are synthetic and easy: the scores say nothing about real ones.\n"
        "\nTry next:\n"
        f"  pcbbench eval {boards} {predictions}\n"
        "  pcbbench list\n"
        "  pcbbench prepare deeppcb    # downloads 1,500 real boards\n"
        "  pcbbench run template-diff --on deeppcb\n"
        f"\nOpen the report in a browser: {done.report}\n"
        f"The one for masks is {masks.folder / REPORT_FILE}"
    )
