"""Telling apart the things that can be submitted."""

import os
import re
from pathlib import Path
from typing import Literal, TypeAlias

from pcbbench.benchmark.result import read_result
from pcbbench.evaluation.scorecard import RESULT_FILE, result_file
from pcbbench.formats.predictions import Source
from pcbbench.inference.runtimes import OPENVINO_FILE
from pcbbench.recipes.catalog import recipe_files

Kind: TypeAlias = Literal["run", "network", "model", "predictions"]
"""A folder from `run`; weights from `train`; another model that `run` takes; or predictions."""

_MODEL_FILES = (".toml", ".onnx", ".xml", ".pt")
_TRAINED = "model.safetensors"  # as `models.checkpoints` names it, which would import torch


def kind_of(source: Source) -> Kind:
    if not isinstance(source, str | os.PathLike):
        return "predictions"
    path = Path(source)
    if _is_run(result_file(path)):
        return "run"
    if (path / _TRAINED).is_file() or path.suffix.lower() == ".safetensors":
        return "network"
    named = not path.exists() and (source in recipe_files("baselines") or ":" in str(source)[2:])
    exported = (path / OPENVINO_FILE).is_file() or path.suffix.lower() in _MODEL_FILES
    return "model" if named or exported else "predictions"


def default_name(source: str, kind: Kind) -> str:
    """For a source that is not bare predictions."""
    if kind == "run":
        name = read_result(source).model
    else:
        target = source if os.path.exists(source) else source.rpartition(":")[2]
        path = Path(os.path.abspath(target))
        own = path.parent if path.name in (_TRAINED, OPENVINO_FILE) else path
        name = own.stem if own.is_file() else own.name
    return re.sub(r"\s+", "-", name)


def _is_run(path: Path) -> bool:
    """People also call their COCO results `result.json`, and `eval` writes one with no model."""
    if path.name != RESULT_FILE or not path.is_file():
        return False
    with path.open("rb") as file:
        ours = b'"format_version"' in (start := file.read(64)) and b'"format"' not in start
        return ours and b'"environment"' in file.read()
