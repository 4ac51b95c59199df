"""What scores and protocols are called, in the terminal and on pages."""

from typing import TYPE_CHECKING

from pcbbench.report.text import counted

if TYPE_CHECKING:
    from pcbbench.evaluation.results import Comparison, Evaluation, OperatingPoint, Resampling

TASK_HEADLINES = {"detection": ("map", "map50"), "segmentation": ("miou", "mpa")}

SIDE_BY_SIDE = ("map", "map50", "map75", "precision", "recall", "f1", "miou", "mpa")

_LABELS = {
    **{f"{m}ap{iou}": f"{m}AP{iou}" for m in ("", "m") for iou in ("", "50", "75")},
    **{f"ma{k}_{s}": f"mA{k.upper()} {s}" for k in "pr" for s in ("small", "medium", "large")},
    "ar": "AR",
    "mar": "mAR",
    "mar_1": "mAR, 1 detection",
    "mar_10": "mAR, 10 detections",
    "f1": "F1",
    "iou": "IoU",
    "dice": "Dice",
    "miou": "mIoU",
    "miou_defects": "mIoU, defects only",
    "mpa": "mPA",
    "one_vs_rest_accuracy": "one-vs-rest accuracy",
}
_MEANINGS = {
    "coco": "mAP is over IoU 0.50 to 0.95",
    "coco-masks": "mAP is over mask IoU 0.50 to 0.95",
    "voc07": "11-point AP at IoU 0.5",
    "voc12": "all-point AP at IoU 0.5",
    "yolov5": "mAP is over IoU 0.50 to 0.95; precision and recall at a threshold tuned here",
    "deeppcb": "one AP over all classes, at IoU above 0.33",
    "semantic": "pixels, with the background as a class",
}


def metric_name(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def protocol_line(result: "Evaluation | Comparison") -> str:
    return (
        f"Protocol {result.protocol} ({_MEANINGS[result.protocol]}), split {result.split},"
        f" {counted(result.images, 'image')}"
    )


def resampling_line(resampling: "Resampling") -> str:
    return (
        f"Intervals are from {resampling.resamples:,} resamples of the {resampling.units:,}"
        f" {resampling.unit}s."
    )


def chosen_line(point: "OperatingPoint") -> str:
    """How a threshold was chosen, to follow its value."""
    if point.escape_limit is None:
        return ""
    return f", chosen on {point.chosen_on} for at most {100 * point.escape_limit:g}% escapes"


def percent(share: float | None) -> str:
    """Rounding never turns a few mistakes into none."""
    if share is None:
        return "n/a"
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def interval_line(ends: tuple[float, float] | None) -> str:
    return f"95% interval {100 * ends[0]:.1f} to {100 * ends[1]:.1f}" if ends else "no interval"


def splits_line(splits: dict[str, int]) -> str:
    parts = ", ".join(f"{size:,} {split}" for split, size in splits.items())
    return f"{counted(sum(splits.values()), 'image')}: {parts}."
