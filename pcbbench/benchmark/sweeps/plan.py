"""What a sweep compares, settled from its file and options before any work."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from pcbbench.augmentation.presets import preset
from pcbbench.core.problems import InputError
from pcbbench.metrics.protocols import PROTOCOLS, SEMANTIC
from pcbbench.recipes.baseline import Baseline, read_baseline
from pcbbench.recipes.catalog import recipe_files
from pcbbench.recipes.networks import NetworkRecipe
from pcbbench.recipes.parsing import Task, find_recipe
from pcbbench.recipes.schedules import DefaultSchedules, Schedule
from pcbbench.recipes.sweep import SweepRecipe

MOST_CELLS = 1000

_PROTOCOLS = {
    "detection": [name for name, protocol in PROTOCOLS.items() if not protocol.masks],
    "segmentation": [SEMANTIC, *PROTOCOLS],
}
# One rate for all would handicap the networks that it does not suit.
_OWN_KEYS = "rate", "encoder_rate", "head_rate"


@dataclass(frozen=True)
class Cell:
    """A model that is not trained has no seed."""

    model: str
    dataset: str
    seed: int | None

    def __str__(self) -> str:
        return f"{self.model} on {self.dataset}" + f", seed {self.seed}" * (self.seed is not None)


@dataclass(frozen=True)
class Plan:
    """models: recipes that extend nothing. A network's holds `schedule`, at its own rates.

    datasets: what `load` takes, by name.
    files: the sweep's own, and its models' recipes.
    """

    name: str
    recipe: SweepRecipe
    task: Task
    schedule: Schedule | None
    models: dict[str, Baseline]
    datasets: dict[str, str]
    files: list[Path]

    @property
    def own_rates(self) -> dict[str, dict[str, float]]:
        """By network, the rates in which it departs from `schedule`."""
        departures = {}
        for name, model in self.models.items():
            if self.schedule and isinstance(model, NetworkRecipe):
                own = model.schedules[self.recipe.schedule]
                if keys := changed_keys(self.schedule, own):
                    departures[name] = {key: getattr(own, key) for key in keys}
        return departures

    @property
    def cells(self) -> list[Cell]:
        """Seed by seed, so that a sweep that is stopped early has compared every model."""
        seeds = self.recipe.seeds
        return [
            Cell(name, dataset, seed if isinstance(model, NetworkRecipe) else None)
            for seed in seeds
            for dataset in self.datasets
            for name, model in self.models.items()
            if isinstance(model, NetworkRecipe) or seed == seeds[0]
        ]


def make_plan(file: Path, recipe: SweepRecipe) -> Plan:
    """`recipe` has the options applied, and its datasets count from the working folder."""
    if len(recipe.models) * len(recipe.datasets) * len(recipe.seeds) > MOST_CELLS:
        raise InputError(
            f"{file}: a sweep has at most {MOST_CELLS:,} cells, counted as models by datasets by"
            " seeds. Divide it."
        )
    paths = [_recipe_file(file, name) for name in recipe.models]
    datasets = [Path(os.path.abspath(source)).name for source in recipe.datasets]
    _check_distinct(file, "model", (path.stem for path in paths))
    _check_distinct(file, "dataset", datasets)
    _check_distinct(file, "seed", map(str, recipe.seeds))
    models = {path.stem: read_baseline(path) for path in paths}
    _check_encoders(file, recipe, models)
    models = {name: _settled(file, recipe, name, model) for name, model in models.items()}
    task = _shared_task(file, models)
    if recipe.protocol not in (None, *_PROTOCOLS[task]):
        raise InputError(
            f"{file}: {recipe.protocol!r} is not a protocol for {task}. Choose from"
            f" {', '.join(_PROTOCOLS[task])}."
        )
    schedules = {
        name: model.schedules[recipe.schedule]
        for name, model in models.items()
        if isinstance(model, NetworkRecipe)
    }
    sources = dict(zip(datasets, recipe.datasets, strict=True))
    shared = _shared_schedule(file, schedules)
    return Plan(file.stem, recipe, task, shared, models, sources, [file, *paths])


def dataset_beside(file: Path, name: str) -> str:
    """A dataset as a sweep's file names it: a known name, a path from there, or a prepared name."""
    path = file.parent / os.path.expanduser(name)
    is_path = name != Path(name).name or os.path.exists(path)
    return os.path.abspath(path) if is_path and name not in recipe_files("converters") else name


def encoder_beside(file: Path, source: str) -> str:
    path = file.parent / os.path.expanduser(source)
    return os.path.abspath(path) if source not in ("", "none") and os.path.isdir(path) else source


def changed_keys(one: msgspec.Struct, other: msgspec.Struct) -> list[str]:
    return [key for key, value in asdict(one).items() if value != getattr(other, key, None)]


def _recipe_file(file: Path, name: str) -> Path:
    own = name.lower().endswith(".toml")
    try:
        return find_recipe("baselines", file.parent / os.path.expanduser(name) if own else name)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _check_distinct(file: Path, noun: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise InputError(f"{file}: it has the {noun} {name} twice. Drop or rename one.")
        if name in ("", ".", ".."):
            raise InputError(f"{file}: a {noun}'s name must be usable as a folder's. Rename it.")
        seen.add(name.casefold())


def _check_encoders(file: Path, sweep: SweepRecipe, models: dict[str, Baseline]) -> None:
    for name, source in sweep.pretrained.items():
        if name not in models:
            raise InputError(
                f"{file}: pretrained weights are set for {name}, which is not among its models."
                f" Choose from {', '.join(models)}."
            )
        model = models[name]
        if source != "none" and not (
            isinstance(model, NetworkRecipe) and model.task != "detection"
        ):
            raise InputError(f"{file}: {name} has no encoder to pretrain. Leave that out.")


def _settled(file: Path, sweep: SweepRecipe, title: str, model: Baseline) -> Baseline:
    name = sweep.schedule
    if not isinstance(model, NetworkRecipe):
        return model
    if name not in model.schedules:
        raise InputError(
            f"{file}: {title} has no schedule {name!r}. Set `schedule` to one that every model"
            f" has. This one has: {', '.join(model.schedules) or 'none'}."
        )
    keys = msgspec.to_builtins(model.schedules[name]) | sweep.settings
    try:
        schedule = msgspec.convert(keys, Schedule)
        preset(schedule.preset, size=schedule.size)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(
            f"{file}: {title}'s schedule is not valid: {str(error).rstrip('.')}. Correct"
            " [settings], which takes a schedule's keys."
        ) from error
    source = sweep.pretrained.get(title, model.pretrained)
    source = "" if source == "none" else source
    return replace(
        model,
        pretrained=os.path.abspath(source) if os.path.isdir(source) else source,
        schedules={name: replace(schedule, budget=sweep.budget or schedule.budget)},
        default_schedule=DefaultSchedules(name, name),
    )


def _shared_task(file: Path, models: dict[str, Baseline]) -> Task:
    by_task = {model.task: name for name, model in models.items()}
    if len(by_task) > 1:
        raise InputError(
            f"{file}: {by_task['detection']} is for detection and {by_task['segmentation']} for"
            " segmentation, so their scores do not compare. Make a sweep for each."
        )
    return next(iter(by_task))


def _shared_schedule(file: Path, schedules: dict[str, Schedule]) -> Schedule | None:
    first = next(iter(schedules), "")
    for name, schedule in schedules.items():
        if keys := [k for k in changed_keys(schedules[first], schedule) if k not in _OWN_KEYS]:
            raise InputError(
                f"{file}: the schedules of {first} and {name} differ in {', '.join(keys)}, and a"
                " sweep trains all its models alike. Give one value for each under [settings]."
            )
    return schedules.get(first)
