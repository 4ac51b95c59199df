"""Recognising what kind of predictions a user has given."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from json import detect_encoding
from pathlib import Path
from typing import Any, TypeAlias

from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import LabelMaps
from pcbbench.core.problems import Kind, Problems
from pcbbench.core.records import too_new
from pcbbench.core.staging import PathLike
from pcbbench.core.text import printable
from pcbbench.formats import names, text
from pcbbench.formats.predictions import label_map_file
from pcbbench.formats.predictions.arrays import from_python
from pcbbench.formats.predictions.checks import check_predictions
from pcbbench.formats.predictions.coco_results import from_pieces, parse_results
from pcbbench.formats.predictions.keys import Keys, Predictions
from pcbbench.formats.text import BadFileError
from pcbbench.formats.tree import Tree, paths_in, scan_folder, without

Source: TypeAlias = PathLike | Instances | LabelMaps | Iterable[Any]

_EMPTY_FOLDER = Kind("no-predictions", "the folder is empty, and was read as no detections")
_EXPECTED = "Give COCO results, the file from `predict`, or a folder of text files or PNG masks."


def label_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the predictions"


def model_name(predictions: object) -> str:
    """The file's name, or its folder's where `run` made it."""
    if not isinstance(predictions, str | os.PathLike):
        return "Predictions"
    path = Path(os.path.abspath(predictions))
    in_run = path.name.startswith("predictions.json") and path.with_name("result.json").is_file()
    return printable(path.parent.name if in_run else path.name)


def read_predictions(
    dataset: Dataset,
    source: Source,
    given: Keys,
    problems: Problems,
    score_threshold: float | None = None,
) -> Predictions:
    """Read and check predictions for `dataset`, which is one split.

    score_threshold: where grey masks of one class are cut, as a share of white.
    """
    with text.blaming(label_of(source)):
        if isinstance(source, LabelMaps):
            read = Predictions(source)
        elif isinstance(source, Instances):
            classes = (
                source.class_id + given.class_offset if given.class_offset else source.class_id
            )
            # A file would not hold the areas, and both must score the same.
            read = Predictions(replace(source, class_id=classes, area=None))
        elif isinstance(source, str | os.PathLike):
            read = _from_path(dataset, os.fspath(source), given, problems, score_threshold)
        else:
            read = from_python(dataset, source, given, problems)
        if given.class_offset and isinstance(read.found, LabelMaps):
            raise BadFileError("--class-offset is for objects, and these are masks. Leave it out.")
        check_predictions(replace(dataset, classes=dataset.classes + read.more_classes), read.found)
    return read


def _from_path(
    dataset: Dataset, path: str, given: Keys, problems: Problems, score_threshold: float | None
) -> Predictions:
    if not os.path.exists(path):
        raise BadFileError("there is no such file or folder. Check the path.")
    if path.lower().endswith(names.ARCHIVE_ENDINGS) and os.path.isfile(path):
        from pcbbench.formats.archives import unpack

        with tempfile.TemporaryDirectory() as folder:
            unpack(path, folder)
            return _from_tree(dataset, scan_folder(folder, path), given, problems, score_threshold)
    if os.path.isdir(path):
        return _from_tree(dataset, scan_folder(path, path), given, problems, score_threshold)
    if names.extension_of(path) in ("txt", *names.IMAGE_EXTENSIONS):
        folder, name = os.path.split(path)
        tree = Tree(os.path.join(os.path.abspath(folder), ""), folder)
        tree.add(name)
        return _from_tree(dataset, tree, given, problems, score_threshold)
    return _from_json(dataset, path, given, problems)


def _from_tree(
    dataset: Dataset, tree: Tree, given: Keys, problems: Problems, score_threshold: float | None
) -> Predictions:
    files = tree.files("json", "gz")
    if saved := [path for path in files if path in ("predictions.json", "predictions.json.gz")]:
        with text.blaming(tree.show(saved[0])):
            return _from_json(dataset, tree.root + saved[0], given, problems)
    if texts := paths_in(without(tree.listing("txt"), tree.notes)):
        from pcbbench.formats.predictions.text_rows import read_text_rows

        return read_text_rows(dataset, tree, texts, given)
    if tree.pictures:
        from pcbbench.formats.mask_layout import find_masks
        from pcbbench.formats.predictions.mask_folder import read_mask_folder

        masks = paths_in(find_masks(tree) or tree.pictures)
        return read_mask_folder(dataset, tree, masks, score_threshold)
    if len(files) == 1:
        with text.blaming(tree.show(files[0])):
            return _from_json(dataset, tree.root + files[0], given, problems)
    if not tree.by_extension and dataset.instances is not None:
        problems.add(_EMPTY_FOLDER, tree.shown)
        return Predictions(Instances.empty())
    raise BadFileError(
        f"it holds no predictions. {_EXPECTED} For none at all, give a file of `[]`."
    )


def _from_json(dataset: Dataset, path: str, given: Keys, problems: Problems) -> Predictions:
    data = stored = text.read_bytes(path)
    if data[:2] == b"\x1f\x8b":
        data = _unzipped(path)
    if detect_encoding(data) != "utf-8":
        data = text.decode(data).encode()
    start = data[:4096].lstrip()[:1]
    if start == b"{":
        heading = text.parse_json(data, label_map_file.Heading)
        if heading.format == label_map_file.FORMAT:
            if heading.format_version > label_map_file.FORMAT_VERSION:
                raise too_new(path, heading.format_version, label_map_file.FORMAT_VERSION)
            return label_map_file.decode_label_maps(dataset, data)
        raise BadFileError(
            f"it is a JSON object, where COCO results are a list. {_EXPECTED} If this is the"
            " dataset, name it before the predictions."
        )
    if start != b"[":
        raise BadFileError(f"it is {'not JSON' if data else 'empty'}. {_EXPECTED}")
    pieces = parse_results(data, path if data is stored else None, given)
    del data, stored
    return from_pieces(dataset, pieces, given, problems)


def _unzipped(path: str) -> bytes:
    blocks, size = [], 0
    try:
        with gzip.open(path) as file:
            while block := file.read(2**24):
                blocks.append(block)
                if (size := size + len(block)) > text.MAX_FILE_BYTES:
                    raise BadFileError("it unpacks to more than the limit of 2 GiB.")
    except (OSError, EOFError, zlib.error) as error:
        raise BadFileError(f"it cannot be unpacked ({error}). Copy the file again.") from None
    return b"".join(blocks)
