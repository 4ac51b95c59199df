"""Read someone's copy of a published dataset as its recipe says."""

import glob
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcbbench import formats
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError, Problems
from pcbbench.core.staging import PathLike
from pcbbench.datasets.fixed_splits import with_fixed_splits
from pcbbench.formats.names import ARCHIVE_ENDINGS
from pcbbench.formats.reader import scan
from pcbbench.recipes.dataset import DatasetRecipe
from pcbbench.recipes.parsing import plain_name


def read_copy(
    name: str, recipe: DatasetRecipe, source: PathLike | None, scratch: Path, format: str | None
) -> Dataset:
    """The copy with the recipe's classes, boards and splits. A download goes in `scratch`."""
    given = root = _fetch(name, recipe, scratch) if source is None else Path(source)
    try:
        if given.is_file() and given.name.lower().endswith(ARCHIVE_ENDINGS):
            root = Path(scan(str(given)).root)
        return _read(_dataset_folder(root, recipe.source.folder), recipe, format)
    except InputError as error:  # name what the user knows, not a temporary place
        shown = str(recipe.source.url if source is None else given)
        raise InputError(*(fault.replace(str(root), shown) for fault in error.faults)) from error


def _fetch(name: str, recipe: DatasetRecipe, scratch: Path) -> Path:
    from pcbbench.datasets.download import download

    remedy = f"{recipe.source.where} Then pass the folder or archive with --source."
    if recipe.source.url is None:
        raise InputError(f"{name}: this cannot be downloaded. {remedy} Terms: {recipe.terms}")
    archive = scratch / ("download.zip" if recipe.source.url.endswith(".zip") else "download.tar")
    download(recipe.source.url, archive, remedy)
    return archive


def _dataset_folder(root: Path, inner: str) -> Path:
    """A repository holds more than its dataset, and may itself lie in a folder."""
    inner = glob.escape(inner)
    found = [*root.glob(f"{inner}/"), *root.glob(f"*/{inner}/")] if inner else []
    return found[0] if len(found) == 1 else root


def _read(folder: Path, recipe: DatasetRecipe, format: str | None) -> Dataset:
    plain = formats.read(folder, formats.ReadOptions(format))
    _check_images(plain)
    options = formats.ReadOptions(
        format=plain.format,
        classes=recipe.classes,
        rename=_renames(plain, recipe),
        one_based=recipe.reading.one_based and plain.format == "voc",
    )
    problems = Problems()
    dataset = with_fixed_splits(formats.read(folder, options), recipe, problems)
    found = (*dataset.problems, *problems.found())
    return replace(dataset, problems=found, paint_order=recipe.reading.paint_order)


def _renames(plain: Dataset, recipe: DatasetRecipe) -> dict[str, str]:
    expected = ", ".join(recipe.classes)
    if any(problem.kind == "no-class-list" for problem in plain.problems):
        if recipe.reading.numbered:
            return {}
        raise InputError(
            f"{plain.source}: there is no class list, and copies differ in their order. Add a"
            f" classes.txt with {expected} in this copy's order, after `background` for masks."
        )
    spellings = recipe.spellings()
    if recipe.reading.numbered and "0" in plain.classes:  # as `convert` names bare YOLO ids
        spellings = {str(k): name for k, name in enumerate(recipe.classes)} | spellings
    known = {own: spellings[key] for own in plain.classes if (key := plain_name(own)) in spellings}
    used = {plain.classes[k] for k in np.unique(plain.to_instances().class_id)}
    if unknown := sorted(used - known.keys()):
        raise InputError(
            f"{plain.source}: it has the classes {', '.join(unknown)}, and this dataset has"
            f" {expected}. Check --source, or rename them with `pcbbench convert --rename`."
        )
    return known


def _check_images(dataset: Dataset) -> None:
    images = dataset.images
    lacking = images.name if images.path is None else images.name[~images.path.astype(bool)]
    if len(lacking):
        raise InputError(
            f"{dataset.source}: {len(lacking):,} labels have no image file, such as {lacking[0]}."
            " Give --source a folder that holds the images too."
        )
