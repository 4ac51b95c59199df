"""Options for running a model, and for reading and scoring its predictions."""

import os

import click

from pcbbench.cli.options import Decorator, share, together, word
from pcbbench.inference.runtimes import RUNTIMES

PROTOCOLS = "coco, coco-masks, voc07, voc12, yolov5, deeppcb or semantic"
MODELS = """MODEL is a baseline's name or its .toml recipe, a folder or weights file from `train`,
onnx:FILE, openvino:PATH, ultralytics:FILE or python:module:factory."""


def _tile(text: str) -> int | str:
    if word(text) in ("auto", "off"):
        return word(text)
    if not word(text).isdecimal():
        raise click.BadParameter(f"{text!r} is not auto, off or a side in pixels, such as 640.")
    return int(text)


def _score(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        if not os.path.exists(text):
            raise click.BadParameter(
                f"{text!r} is neither a number, such as 0.25, nor a result's file or folder."
            ) from None
    from pcbbench.evaluation.scorecard import stored_threshold

    return stored_threshold(text)


def score_threshold_option(purpose: str, default: str = "0.25", *aliases: str) -> Decorator:
    return click.option(
        "--score-threshold",
        *aliases,
        type=_score,
        metavar="SCORE|RESULT",
        help=f"{purpose} A result gives its own. [default: {default}]",
    )


def escape_limit_options(needs: str = "") -> Decorator:
    return together(
        click.option(
            "--escape-limit",
            type=share,
            metavar="SHARE",
            help="Choose the score threshold so that at most this share of defects escapes on"
            f" --calibration-split.{needs}",
        ),
        click.option(
            "--calibration-split",
            metavar="NAME",
            default="val",
            show_default=True,
            help="The split that the threshold is chosen on.",
        ),
    )


def protocol_option(choices: str = PROTOCOLS) -> Decorator:
    default = "[default: coco, or semantic for masks]"
    return click.option("--protocol", type=word, metavar="NAME", help=f"{choices}. {default}")


def max_detections_option(default: str = "the protocol's") -> Decorator:
    return click.option(
        "--max-detections",
        type=int,
        metavar="N",
        help=f"The most that are scored in an image; for COCO, of each class. [default: {default}]",
    )


key_options = together(
    click.option(
        "--class-offset", type=int, metavar="N", help="Add this to the predictions' class ids."
    ),
    click.option(
        "--image-key",
        type=click.Choice(["id", "name"]),
        help="Whether COCO results mean images by id or by file name. [default: detected]",
    ),
)
device_option = click.option(
    "--device", default="auto", show_default=True, metavar="NAME", help="cpu, cuda, cuda:N or mps."
)
runtime_options = together(
    click.option(
        "--runtime",
        type=click.Choice(["auto", *RUNTIMES]),
        default="auto",
        show_default=True,
        metavar="NAME",
        help="auto is the fastest installed that keeps its accuracy, and eager the plain fp32"
        f" model. One of: {', '.join(RUNTIMES)}.",
    ),
    device_option,
)
tile_options = together(
    click.option(
        "--tile",
        type=_tile,
        default="auto",
        show_default=True,
        metavar="auto|off|SIZE",
        help="Predict in tiles of SIZE px. auto cuts only images that are too large for the model.",
    ),
    click.option(
        "--overlap", type=int, metavar="PX", help="What tiles share. [default: suits the model]"
    ),
)
