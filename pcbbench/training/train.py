"""Train a baseline on a dataset."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pcbbench import models
from pcbbench.augmentation.presets import Preset
from pcbbench.core.checks import check_number, require_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.datasets.destination import input_places
from pcbbench.datasets.load import load
from pcbbench.models.building import from_description
from pcbbench.recipes.parsing import find_recipe
from pcbbench.report.text import counted
from pcbbench.training.data import AugmentedDataset, DetectionDataset, SegmentationDataset
from pcbbench.training.fitting import check_decodable, fit_preset, starting_model, with_usable_val
from pcbbench.training.hardware import Hardware, open_hardware
from pcbbench.training.learner import Learner
from pcbbench.training.loader import Loader
from pcbbench.training.loop import Loop
from pcbbench.training.pace import Pace
from pcbbench.training.plan import Options, Plan, budget_of, differences, make_plan
from pcbbench.training.run_folder import Position, RunFolder, Trained
from pcbbench.training.splits import Splits

__all__ = ["Trained", "train"]


def train(
    baseline: PathLike,
    dataset: PathLike | Dataset,
    out: PathLike,
    *,
    schedule: str | None = None,
    epochs: int | None = None,
    samples: int | None = None,
    minutes: float | None = None,
    batch: int | None = None,
    seed: int | None = None,
    pretrained: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    cache_mb: int = 2048,
    report: Callable[[str], None] = lambda line: None,
) -> Trained:
    """Learn from the train split, and keep in `out` the weights that score best on val.

    schedule: one of the recipe's. By default it is the one for the device.
    epochs, samples, minutes: a budget in place of the schedule's. Minutes count from this call.
    batch: of all processes together.
    seed: 0 by default.
    pretrained: a folder or hub name in place of the recipe's, or "none" for a random start.
    resume: continue the run in `out`, if there is one. Options left out keep their values.
    workers, cache_mb: loader processes, and the memory for decoded images.
    report: hears the choices made, the time to go and each validation, as lines of text.
    """
    called = time.monotonic()
    if resume and overwrite:
        raise InputError("--resume continues a run and --overwrite replaces it. Give one.")
    budget = budget_of(epochs=epochs, samples=samples, minutes=minutes)
    options = Options(schedule, budget, batch, seed, pretrained)
    check_number("--workers", workers, 0, 1024, whole=True)
    require_number("--cache-mb", cache_mb, 0, 2**30, whole=True)
    recipe, whole, folder = models.network_recipe(baseline), load(dataset), RunFolder(out)
    splits = with_usable_val(Splits.of(whole, Path(baseline).stem, recipe.model))

    with open_hardware(device, precision) as hardware, ExitStack() as stack:
        say = report if hardware.leads else lambda line: None
        earlier = folder.read() if resume and folder.record.is_file() else None
        started = earlier.plan if earlier else None
        plan = make_plan(baseline, recipe, options, splits.facts(recipe.task), hardware, started)
        if earlier:
            _check_same(earlier.plan, plan, folder)
            if earlier.outcome or folder.weights.exists():
                folder.check_own(folder.weights, models.read_description(folder.weights), plan)
            if earlier.outcome:
                say("This run has already ended.")
                return earlier
            if hardware.leads:
                stack.enter_context(folder.held())
        elif hardware.leads:
            inputs: list[PathLike] = [
                find_recipe("baselines", baseline),
                plan.pretrained,
                *input_places(whole, out),
            ]
            folder.check_free(overwrite, [path for path in inputs if os.path.exists(path)])

        preset = fit_preset(plan, splits.train)
        for line in _choices(plan, preset, hardware):
            say(line)
        if earlier and folder.state.exists():
            learner, at = _restored(plan, folder, hardware)
            say(f"Resuming at {at.done:.0%}, after {at.samples:,} samples.")
        else:
            model = starting_model(plan, splits.train, preset.scaling)
            _note_image_side(model, splits.train)
            learner, at = Learner(model, plan.loss, plan.schedule, hardware), Position()
        loader = _loader(plan, splits.train, preset, hardware, workers, cache_mb)
        if (cached := loader.data.augmenter.cached_share) < 1:
            say(f"Only {cached:.0%} of the images fit in memory. Raise --cache-mb for speed.")
        if hardware.leads and not earlier:  # only now, so that a refusal costs no earlier run
            if splits.val:
                check_decodable(splits.val, plan.model.template)
            folder.create(plan, overwrite)
            stack.enter_context(folder.held())

        pace = _pace(plan, preset, len(loader), splits.val)
        loop = Loop(plan, learner, pace, splits.val, folder, hardware, at, called - at.seconds, say)
        loop.run(loader)
        hardware.agreed(0)  # the others wait until the leader has written the outcome
    return folder.read()


def _check_same(earlier: Plan, plan: Plan, folder: RunFolder) -> None:
    if changes := differences(earlier, plan):
        raise InputError(
            f"{folder.path}: this run cannot be resumed with other settings or data:"
            f" {'; '.join(changes[:4])}. Give what it was started with, or start a new run."
        )


def _restored(plan: Plan, folder: RunFolder, hardware: Hardware) -> tuple[Learner, Position]:
    description, at, tensors = folder.read_state()
    folder.check_own(folder.state, description, plan)
    learner = Learner(from_description(description), plan.loss, plan.schedule, hardware)
    try:
        learner.restore(tensors)
    except (KeyError, RuntimeError) as error:
        raise folder.bad_state(error) from error
    return learner, at


def _loader(
    plan: Plan, train: Dataset, preset: Preset, on: Hardware, workers: int | None, cache_mb: int
) -> Loader[Any]:
    kind = DetectionDataset if plan.model.task == "detection" else SegmentationDataset
    data: AugmentedDataset[Any, Any] = kind(
        train, preset, templates=plan.model.template, seed=plan.seed, cache_mb=cache_mb
    )
    return Loader(
        data,
        plan.schedule.batch // on.world_size,
        workers=on.workers if workers is None else workers,
        rank=on.rank,
        world_size=on.world_size,
        pin_memory=on.device.type == "cuda",
    )


def _note_image_side(model: models.Model, train: Dataset) -> None:
    """Prediction cuts an image into tiles when it is much larger than this."""
    side = int(np.percentile(np.maximum(train.images.width, train.images.height), 90))
    model.description = msgspec.structs.replace(model.description, notes={"image_side": side})


def _pace(plan: Plan, preset: Preset, batches_per_epoch: int, val: Dataset | None) -> Pace:
    per_step = plan.schedule.batch * plan.batches_per_step
    sizes = zip(val.images.width.tolist(), val.images.height.tolist(), strict=True) if val else ()
    pixels = sum(width * height for width, height in (preset.scaling.size(*own) for own in sizes))
    val_steps = pixels / (per_step * preset.size**2)
    return Pace(
        plan.schedule.budget, batches_per_epoch / plan.batches_per_step, per_step, val_steps
    )


def _choices(plan: Plan, preset: Preset, hardware: Hardware) -> list[str]:
    schedule, data = plan.schedule, plan.data
    scale = f" from images scaled by {preset.scale:g}" * (preset.scale != 1)
    return [
        f"Training {plan.baseline} on {counted(data.images, 'image')} in the {data.split} split of"
        f" {data.name}, from {plan.pretrained or 'random weights'}, on {hardware}.",
        f"Schedule {plan.schedule_name}: {schedule.budget}, in batches of {schedule.batch};"
        f" {schedule.preset} at {preset.size} px{scale}.",
        f"Keeping the weights that score best on {counted(data.val_images, 'val image')}."
        if data.val_images
        else "No val split has a defect, so nothing is validated and the last weights are kept.",
    ]
