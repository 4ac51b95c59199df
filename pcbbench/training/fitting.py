"""Samples and a starting model that suit a dataset's defects."""

import math
from dataclasses import replace

import numpy as np
import torch

from pcbbench import models
from pcbbench.augmentation.presets import Preset, preset
from pcbbench.core.board_pixels import can_read_ahead
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.pixels import read_rgb
from pcbbench.core.problems import InputError
from pcbbench.core.scaling import Scaling
from pcbbench.core.threads import map_threads
from pcbbench.recipes.networks import Yolo
from pcbbench.training.plan import Plan
from pcbbench.training.splits import Splits

_STRIDE = 32
_LARGEST_GROWN_CROP = 640
_SMALLEST_SCALE = 0.05


def with_usable_val(splits: Splits) -> Splits:
    """On a val split with no defects, the weights that find nothing would score best."""
    return replace(splits, val=None) if splits.val and not len(_defects_in(splits.val)) else splits


def check_decodable(val: Dataset, templates: bool) -> None:
    """Otherwise a damaged image would end the run at its first validation, perhaps hours in."""
    columns = [val.images.path, val.images.template if templates else None]
    paths = dict.fromkeys(path for column in columns if column is not None for path in column)
    for _ in map_threads(read_rgb, list(paths), "Checking val", can_read_ahead(val.images)):
        pass


def fit_preset(plan: Plan, train: Dataset) -> Preset:
    """The schedule's augmentation. Crops are scaled, and for boxes grown, to suit the defects."""
    schedule, defects = plan.schedule, _defects(train)
    settings = {key: getattr(schedule, key) for key in ("size", "on_defect", "balance", "uncut")}
    try:
        chosen = preset(schedule.preset, **settings)
    except InputError as error:
        raise InputError(f"{plan.baseline}, schedule {plan.schedule_name}: {error}") from error
    if chosen.layout != "crop" or not schedule.defect_size:
        return chosen
    by_class = [defects.wh[defects.class_id == own] for own in np.unique(defects.class_id)]
    smallest = min(float(np.median(np.sqrt(wh.prod(1)))) for wh in by_class)
    scale = max(
        round(schedule.defect_size / max(smallest, schedule.defect_size), 2), _SMALLEST_SCALE
    )
    size = chosen.size
    if plan.model.task == "detection":  # a box cannot be learned from a crop that lies inside it
        longest = scale * max(float(np.percentile(wh.max(1), 90)) for wh in by_class)
        step = math.gcd(size, _STRIDE)  # a size that is off the network's grid may stay off it
        size = max(size, min(step * math.ceil(longest / step), _LARGEST_GROWN_CROP))
    return replace(chosen, scale=scale, size=size)


def starting_model(plan: Plan, train: Dataset, scaling: Scaling) -> models.Model:
    """Seeded weights, with anchors that fit the boxes or with the pretrained encoder."""
    architecture = plan.model
    if isinstance(architecture, Yolo):
        defects = _defects(train)
        own = np.column_stack([train.images.width, train.images.height])
        factors = np.array([scaling.size(*size) for size in own.tolist()]) / own
        architecture = models.fit_anchors(
            architecture, defects.wh * factors[defects.image], plan.seed
        )
    torch.manual_seed(plan.seed)
    model = models.build(architecture, train.classes, scaling=scaling)
    if plan.pretrained:
        try:
            models.load_pretrained(model, plan.pretrained)
        except InputError as error:
            raise InputError(f"{error} For a random start, pass --pretrained none.") from error
    return model


def _defects_in(split: Dataset) -> Instances:
    found = split.to_instances()
    return found if found.crowd is None else found.take(~found.crowd)


def _defects(train: Dataset) -> Instances:
    defects = _defects_in(train)
    if not len(defects):
        raise InputError(
            f"{train.source}: its {train.images.split[0]} split has no labelled defect to learn"
            " from. `pcbbench check` shows what was read."
        )
    return defects
