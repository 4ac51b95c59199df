"""What a run will do, settled from its recipe, its options and its data before any work."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from pcbbench.core.checks import check_number, require_number
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.core.text import printable
from pcbbench.recipes.networks import Architecture, Loss, NetworkRecipe
from pcbbench.recipes.schedules import LARGEST_BATCH, LARGEST_BUDGETS, Budget, Schedule
from pcbbench.training.hardware import Hardware
from pcbbench.training.splits import DataFacts


class Plan(Struct, frozen=True):
    """All that decides the weights, bar the hardware. `schedule` has the options applied."""

    baseline: str
    model: Architecture
    loss: Loss
    pretrained: str
    schedule_name: str
    schedule: Schedule
    seed: int
    data: DataFacts

    @property
    def notes(self) -> dict[str, str | int | float]:
        """What the run's weights and state say of it. They get shared, so this holds no path."""
        data = self.data
        return {
            "baseline": self.baseline,
            "split": data.split,
            "labels_hash": data.labels_hash,
            "chosen_on": data.val_labels_hash or "",
            "schedule": self.schedule_name,
            "budget": str(self.schedule.budget),
            "seed": self.seed,
        }

    @property
    def batches_per_step(self) -> int:
        return max(round(self.schedule.accumulate_to / self.schedule.batch), 1)


@dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves it to the run being resumed, or else the recipe."""

    schedule: str | None
    budget: Budget | None
    batch: int | None
    seed: int | None
    pretrained: PathLike | None

    def __post_init__(self) -> None:
        check_number("--batch", self.batch, 1, LARGEST_BATCH, whole=True)
        check_number("--seed", self.seed, 0, 2**32 - 1, whole=True)
        if not isinstance(self.pretrained, str | os.PathLike | None):
            raise InputError("--pretrained is a folder, a hub name, or none for a random start.")


def budget_of(**amounts: float | None) -> Budget | None:
    """The one of `epochs`, `samples` and `minutes` that is given."""
    given = {unit: amount for unit, amount in amounts.items() if amount is not None}
    if len(given) > 1:
        raise InputError(f"--{' and --'.join(given)} each set the budget. Give one.")
    for unit, amount in given.items():
        whole = unit != "minutes"
        require_number(f"--{unit}", amount, 1 if whole else 0.01, LARGEST_BUDGETS[unit], whole)
        return msgspec.convert({"amount": float(amount), "unit": unit}, Budget)
    return None


def make_plan(
    baseline: PathLike,
    recipe: NetworkRecipe,
    options: Options,
    data: DataFacts,
    hardware: Hardware,
    earlier: Plan | None,
) -> Plan:
    defaults = recipe.default_schedule
    usual = defaults.cpu if hardware.device.type == "cpu" else defaults.gpu
    name = _first(options.schedule, earlier and earlier.schedule_name, usual)
    if name not in recipe.schedules:
        raise InputError(
            f"{baseline}: it has no schedule {name!r}. Choose one with --schedule, or add it to"
            f" the recipe. It has: {', '.join(recipe.schedules) or 'none'}."
        )
    schedule = recipe.schedules[name]
    batch = int(_first(options.batch, earlier and earlier.schedule.batch, schedule.batch))
    # Some segmenters normalise a pooled map, and a small crop's deepest map is one pixel.
    fewest = 2 if recipe.task == "segmentation" or schedule.size == 32 else 1
    each = max(math.ceil(batch / hardware.world_size), fewest)
    if each * hardware.world_size != batch and (options.batch or earlier):
        raise InputError(
            f"A batch of {batch} does not give each of {hardware.world_size} processes an equal"
            f" share of at least {fewest}. Start a run with --batch {each * hardware.world_size}."
        )
    budget = _first(options.budget, earlier and earlier.schedule.budget, schedule.budget)
    source = _first(options.pretrained, earlier and earlier.pretrained, recipe.pretrained)
    return Plan(
        baseline=printable(Path(baseline).stem),
        model=recipe.model,
        loss=recipe.loss,
        pretrained="" if str(source).lower() == "none" else os.fspath(source),
        schedule_name=name,
        schedule=msgspec.structs.replace(schedule, budget=budget, batch=each * hardware.world_size),
        seed=int(_first(options.seed, earlier and earlier.seed, 0)),
        data=data,
    )


def differences(earlier: Any, later: Any, name: str = "") -> list[str]:
    """How two plans, or parts of them, differ. What the dataset is called does not count."""
    if earlier == later or name == "data.name":
        return []
    if isinstance(earlier, Struct) and type(earlier) is type(later) is not Budget:
        return [
            line
            for key in earlier.__struct_fields__
            for line in differences(
                getattr(earlier, key), getattr(later, key), f"{name}.{key}".lstrip(".")
            )
        ]
    return [f"{name} was {str(earlier)[:60] or 'none'} and is now {str(later)[:60] or 'none'}"]


def _first(*choices: Any) -> Any:
    return next(choice for choice in choices if choice is not None)
