"""A sweep's datasets, checked before anything is trained."""

from dataclasses import dataclass
from pathlib import Path

from pcbbench.augmentation.requirements import training_split
from pcbbench.benchmark.sweeps.plan import Plan
from pcbbench.core.dataset import Dataset
from pcbbench.core.fingerprint import labels_hash
from pcbbench.core.problems import InputError, Problem
from pcbbench.core.splits import choose_split
from pcbbench.datasets.destination import input_places
from pcbbench.datasets.load import load, locate
from pcbbench.inference.predictor import check_inputs
from pcbbench.recipes.networks import NetworkRecipe
from pcbbench.recipes.parsing import Task


@dataclass(frozen=True)
class Data:
    """split: the one to score. labels: each split's hash. places: what output must keep out of."""

    path: Path
    split: str
    labels: dict[str, str]
    places: list[str]
    problems: tuple[Problem, ...]


def open_data(plan: Plan, name: str, out: Path | None) -> Data:
    path = locate(plan.datasets[name]).absolute()
    whole = load(path)
    split = choose_split(whole.images.split_sizes, plan.recipe.split, whole.source)
    if plan.schedule and split == training_split(whole):
        raise InputError(
            f"{whole.source}: the models would be scored on {split}, which is the split that they"
            " learn from. Name another with --split, or make one with `pcbbench split`."
        )
    scored = whole.split(split)
    for model, recipe in plan.models.items():
        check_inputs(scored, model, not isinstance(recipe, NetworkRecipe) or recipe.model.template)
    places = input_places(whole, out) if out else []
    return Data(path, split, label_hashes(whole, plan.task), places, whole.problems)


def label_hashes(whole: Dataset, task: Task) -> dict[str, str]:
    return {str(split): labels_hash(whole.split(split), task) for split in whole.images.split_sizes}
