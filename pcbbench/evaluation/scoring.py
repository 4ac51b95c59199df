"""Predictions laid against one split under one protocol: the state that all figures come from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from pcbbench.core.columns import Ints, objects
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.pixels import MAX_SIDE
from pcbbench.core.problems import InputError, Kind, Problems
from pcbbench.core.shapes import box_polygon, rasterise
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.formats.predictions import Predictions
from pcbbench.formats.predictions.keys import require_sizes
from pcbbench.metrics.detection import detection_figures, mean_aps
from pcbbench.metrics.figures import Figures, Table, plain, rows_of
from pcbbench.metrics.matching import Matching, match, spared_objects
from pcbbench.metrics.protocols import PROTOCOLS, SEMANTIC
from pcbbench.metrics.resampling import ObjectResampler, PixelResampler
from pcbbench.metrics.semantic import PixelCounts, count_pixels, semantic_figures
from pcbbench.metrics.tally import Tally

PROTOCOL_NAMES = (*PROTOCOLS, SEMANTIC)
PIXEL_PROTOCOLS = ("coco-masks", SEMANTIC)
PAINTED_FROM = 0.5
_CALLS_PER_OBJECT = 10

_REGIONS = Kind(
    "regions", "regions of the predicted masks were scored as objects of score 1", "note"
)
_FLAGS = Kind(
    "flags-unused", "crowd or difficult objects count as any other under this protocol", "note"
)
_FILLED = Kind("filled-box", "objects with no outline were scored as filled boxes", "note")
_FAINT = Kind("not-painted", "objects score under the threshold and were not painted", "note")


@dataclass(frozen=True, eq=False)
class ScoredObjects:
    dataset: Dataset
    matching: Matching

    main_metric = "map"

    @property
    def protocol(self) -> str:
        return self.matching.protocol.name

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.matching)

    @cached_property
    def figures(self) -> tuple[Figures, dict[str, Figures]]:
        overall, classes = detection_figures(self.tally)
        return overall, dict(zip(self.dataset.classes, rows_of(classes), strict=True))

    def by_group(self, group: Ints) -> Table:
        curves, count = Tally.of(self.matching, group).curves(), int(group.max()) + 1
        objects = curves.objects.reshape(count, -1).sum(axis=1)
        return {"objects": objects} | mean_aps(self.matching.protocol, curves, count)

    def resampler(self) -> ObjectResampler:
        return ObjectResampler(self.tally)


@dataclass(frozen=True, eq=False)
class ScoredPixels:
    dataset: Dataset
    truth: LabelMaps
    found: LabelMaps
    counts: PixelCounts

    main_metric = "miou"
    protocol = SEMANTIC

    @property
    def names(self) -> list[str]:
        classes = self.dataset.classes
        return ["(background)" if "background" in classes else "background", *classes]

    @cached_property
    def figures(self) -> tuple[Figures, dict[str, Figures]]:
        totals = self.counts.totals(np.zeros(len(self.dataset), np.int64))[:, 0]
        overall, classes = semantic_figures(totals)
        return plain(overall), dict(zip(self.names, rows_of(classes), strict=True))

    def by_group(self, group: Ints) -> Table:
        return semantic_figures(self.counts.totals(group))[0]

    def resampler(self) -> PixelResampler:
        return PixelResampler(self.counts, len(self.dataset))


Scored: TypeAlias = ScoredObjects | ScoredPixels


def default_protocol(predictions: Predictions) -> str:
    if isinstance(predictions.found, LabelMaps):
        return SEMANTIC
    return "coco-masks" if predictions.masks_only else "coco"


def score(
    dataset: Dataset,
    predictions: Predictions,
    protocol: str,
    problems: Problems,
    max_detections: int | None = None,
    score_threshold: float | None = None,
) -> Scored:
    """`score_threshold` picks the objects to paint for the semantic protocol."""
    dataset = replace(dataset, classes=dataset.classes + predictions.more_classes)
    if not dataset.classes:
        raise InputError(f"{dataset.source}: the dataset has no classes. Name them with --classes.")
    if protocol in PIXEL_PROTOCOLS:
        require_sizes(dataset, f"the protocol {protocol} needs")
    found = predictions.found
    if protocol == SEMANTIC:
        if isinstance(found, Instances):
            least = PAINTED_FROM if score_threshold is None else score_threshold
            sure = found if found.score is None else found.take(found.score >= least)
            problems.add(_FAINT, count=len(found) - len(sure))
            found = replace(dataset, instances=_paintable(sure), label_maps=None).to_label_maps(
                problems
            )
        maps = dataset.to_label_maps(problems)
        return ScoredPixels(dataset, maps, found, count_pixels(maps, found, len(dataset.classes)))

    rules, truth = PROTOCOLS[protocol], dataset.to_instances()
    rules = replace(rules, cap=max_detections or rules.cap)
    if isinstance(found, LabelMaps):
        found = replace(dataset, instances=None, label_maps=found).to_instances()
        problems.add(_REGIONS, count=len(found))
    if found.score is None:
        found = replace(found, score=np.ones(len(found)))
    if rules.masks:
        truth, found = (
            _masked(dataset, truth, problems),
            _masked(dataset, _paintable(found), problems),
        )
    if not rules.voc_rules:
        flagged = spared_objects(truth, PROTOCOLS["voc12"]) & ~spared_objects(truth, rules)
        problems.add(_FLAGS, count=int(flagged.sum()))
    matching = match(truth, found, len(dataset.classes), rules)
    _report_cut(dataset, matching, score_threshold, problems)
    return ScoredObjects(dataset, matching)


def cap_for(dataset: Dataset) -> int | None:
    """A cap in place of COCO's, under which a perfect model would miss most of a crowded board."""
    truth = dataset.to_instances()
    most = int(np.bincount(truth.image * len(dataset.classes) + truth.class_id).max(initial=0))
    return _CALLS_PER_OBJECT * most if most > (PROTOCOLS["coco"].cap or 0) else None


def _report_cut(
    dataset: Dataset, matching: Matching, score_threshold: float | None, problems: Problems
) -> None:
    """Cutting a model's faintest guesses is the protocol's rule. Cutting calls is worth a doubt."""
    cut, cap = matching.matches.cut, matching.protocol.cap
    if not cap or not cut.any():
        return
    least = DEFAULT_THRESHOLD if score_threshold is None else score_threshold
    crowded = np.bincount(matching.truth.image).max(initial=0) > cap
    kind = Kind(
        "beyond-limit",
        f"detections are beyond the limit of {cap} and were not scored; --max-detections raises it",
        "warning" if crowded or matching.scores[cut].max() >= least else "note",
    )
    where = dataset.images.name[np.unique(matching.found.image[cut])]
    problems.add(kind, *where, count=int(cut.sum()))


def _paintable(found: Instances) -> Instances:
    """Rasterising a box takes memory by its sides, however little of it is in the image."""
    return replace(found, xyxy=found.xyxy.clip(-MAX_SIDE, MAX_SIDE))


def _masked(dataset: Dataset, instances: Instances, problems: Problems) -> Instances:
    shapes = [None] * len(instances) if instances.shape is None else instances.shape
    problems.add(_FILLED, count=sum(shape is None for shape in shapes))
    heights, widths = dataset.images.height.tolist(), dataset.images.width.tolist()
    masks = [
        rasterise(shape or box_polygon(box), heights[row], widths[row])
        for shape, box, row in zip(shapes, instances.xyxy.tolist(), instances.image, strict=True)
    ]
    return replace(instances, shape=objects(masks))
