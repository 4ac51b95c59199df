"""What each named augmentation does, as plain data."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from pcbbench.core.checks import require_number
from pcbbench.core.problems import InputError
from pcbbench.core.scaling import LONGEST_SIDE, Scaling

VERSION = 1
"""Rises whenever a preset would give other samples for the same seed."""

Step: TypeAlias = Literal[
    "blur", "temperature", "noise", "brightness", "contrast", "hsv",
    "rotation", "zoom", "mirror", "flips",
]  # fmt: skip
Layout: TypeAlias = Literal["whole", "letterbox", "resize", "crop", "mosaic"]


@dataclass(frozen=True)
class Preset:
    """An augmentation. Steps run in one fixed order, whatever their order here.

    steps: applied to every sample.
    some_of: each sample gets a random non-empty subset of these.
    layout: how an image becomes a sample. All but `whole` give `size` x `size` pixels.
    scale: crops are cut from the image shrunk by this factor.
    on_defect: the share of crops that are placed on a defect.
    balance: for those crops, 0 draws every defect equally often and 1 every class.
    min_visible: a cut object keeps its label if more than this share of its box is left.
    uncut: in its place, a cut object keeps its whole box if its middle is in view. Samples that
        carry outlines are always cut.
    fill: the grey level of padding. Label maps are padded with 255, which is ignored.
    """

    steps: tuple[Step, ...] = ()
    some_of: tuple[Step, ...] = ()
    layout: Layout = "whole"
    size: int = 640
    on_defect: float = 0.8
    balance: float = 0.0
    min_visible: float = 0.1
    fill: int = 114
    scale: float = 1.0
    uncut: bool = False

    def __post_init__(self) -> None:
        for step in (*self.steps, *self.some_of):
            if step not in get_args(Step):
                raise InputError(f"There is no step {step!r}. Use {', '.join(get_args(Step))}.")
        if self.layout not in get_args(Layout):
            raise InputError(
                f"There is no layout {self.layout!r}. Use {', '.join(get_args(Layout))}."
            )
        require_number("size", self.size, 8, LONGEST_SIDE, whole=True)
        require_number("fill", self.fill, 0, 255, whole=True)
        for share in ("on_defect", "balance", "min_visible"):
            require_number(share, getattr(self, share), 0, 1)
        require_number("scale", self.scale, 0.001, 1)

    @property
    def scaling(self) -> Scaling:
        """The size of an image before anything is cut from it or moved."""
        if self.layout in ("whole", "crop"):
            return Scaling(self.scale if self.layout == "crop" else 1.0)
        return Scaling(long_side=self.size, stretch=self.layout == "resize")


PRESETS: dict[str, Preset] = {
    "none": Preset(),
    **{step: Preset(steps=(step,)) for step in get_args(Step)},
    "letterbox": Preset(layout="letterbox"),
    "resize": Preset(layout="resize", size=512),
    "crop": Preset(layout="crop", size=256, min_visible=0.3),
    "mosaic": Preset(layout="mosaic"),
    "pcba-det": Preset(some_of=("blur", "temperature", "noise")),
    "yolov5": Preset(steps=("zoom", "mirror", "hsv"), layout="mosaic"),
    "basic": Preset(some_of=("brightness", "contrast", "rotation")),
    "soldering": Preset(some_of=("brightness", "contrast", "rotation"), layout="resize", size=512),
}


def preset(name: str | Preset, **changes: Any) -> Preset:
    """A preset by name, or several joined as in `crop+flips`, with some fields changed."""
    chosen = name if isinstance(name, Preset) else _join(name)
    fields = [field.name for field in dataclasses.fields(Preset)]
    if unknown := sorted(changes.keys() - fields):
        raise InputError(f"A preset has no setting {unknown[0]!r}. Use {', '.join(fields)}.")
    chosen = dataclasses.replace(chosen, **changes)
    if "size" in changes and chosen.layout == "whole":
        raise InputError(
            "This preset keeps each image's size. To set one, add +letterbox, +resize or +crop."
        )
    if chosen.scale != 1 and chosen.layout != "crop":
        raise InputError("Only crops have a scale. Add +crop, or set a size.")
    return chosen


def _join(names: str) -> Preset:
    parts = []
    for name in str(names).split("+"):
        if name.strip().lower() not in PRESETS:
            raise InputError(
                f"There is no preset {name!r}. Use one, or several joined by +, of:"
                f" {', '.join(PRESETS)}."
            )
        parts.append(PRESETS[name.strip().lower()])
    framing = [part for part in parts if part.layout != "whole"]
    if len(framing) > 1:
        raise InputError(
            f"The preset {names!r} has two layouts, {framing[0].layout} and {framing[1].layout}."
            " Keep one."
        )
    return dataclasses.replace(
        (framing or parts)[0],
        steps=tuple(dict.fromkeys(step for part in parts for step in part.steps)),
        some_of=tuple(dict.fromkeys(step for part in parts for step in part.some_of)),
    )
