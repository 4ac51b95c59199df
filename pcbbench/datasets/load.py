"""Open a dataset by its path or by its prepared name."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcbbench import formats
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.datasets.store import SYNTHETIC, data_folder, is_prepared, read_manifest
from pcbbench.recipes.catalog import recipe_files


def load(dataset: PathLike | Dataset, *, split: str | None = None, **read_options: Any) -> Dataset:
    """Read a path in any format, or a prepared dataset by name. A `Dataset` passes through.

    split: one split to keep. By default all are kept.
    read_options: the fields of `pcbbench.formats.ReadOptions`.
    """
    options = formats.ReadOptions(**read_options)
    if not isinstance(dataset, Dataset):
        dataset = _read(locate(dataset), options)
    elif options.classes or options.rename or options.drop or options.drop_repeats:
        raise InputError(
            f"{dataset.source}: labels can be changed only while reading. Pass the path instead"
            " of the Dataset."
        )
    return dataset if split is None else dataset.split(split)


def locate(dataset: PathLike) -> Path:
    """The file or folder that a path or a dataset's name stands for."""
    path = Path(dataset)
    if dataset == "":
        raise InputError("The dataset is an empty string. Give a path or a dataset's name.")
    if dataset != path.name:  # a path object, or text with a folder in it
        return path
    known = path.name in (SYNTHETIC, *recipe_files("converters"))
    if os.path.exists(path) and not known:
        return path
    folder = data_folder() / path
    if os.path.exists(path):
        if is_prepared(folder) and not folder.samefile(path):
            raise InputError(
                f"{path}: this names both a prepared dataset and a path in the working folder."
                f" Write ./{path} for the path, or {folder} for the prepared dataset."
            )
        return path
    if is_prepared(folder):
        return folder
    if path.name == SYNTHETIC:
        from pcbbench.datasets.prepare import prepare

        try:
            prepare(SYNTHETIC)
        except InputError:
            if not is_prepared(folder):  # else another process made it first
                raise
        return folder
    if known:
        raise InputError(
            f"{path}: this dataset is not prepared in {folder.parent}. Run `pcbbench prepare"
            f" {path}`, with `--source PATH` if you have a copy."
        )
    raise InputError(
        f"{path}: there is no such file, folder or prepared dataset. Check the spelling;"
        " `pcbbench list` shows the names."
    )


def _read(path: Path, options: formats.ReadOptions) -> Dataset:
    if not is_prepared(path):
        return formats.read(path, options)
    manifest = read_manifest(path)
    dataset = formats.read(path, replace(options, format=options.format or manifest.format))
    order = tuple(options.rename.get(name, name) for name in manifest.paint_order)
    return replace(dataset, paint_order=order)
