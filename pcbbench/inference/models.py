"""From what a user calls a model to a predictor."""

import os
from typing import TypeAlias

from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.inference.factory import as_predictor, open_factory
from pcbbench.inference.predictor import Predictor
from pcbbench.inference.runtimes import OPENVINO_FILE, RuntimeOptions
from pcbbench.inference.template_diff import template_diff_for
from pcbbench.recipes.baseline import TemplateDiffRecipe, read_baseline
from pcbbench.recipes.catalog import recipe_files
from pcbbench.recipes.parsing import find_recipe

Model: TypeAlias = PathLike | Predictor
"""A baseline's name or recipe, a run folder or its weights file, `kind:target`, or a predictor."""

_KINDS = ("onnx", "openvino", "ultralytics", "python")
_KIND_OF_SUFFIX = {".onnx": "onnx", ".xml": "openvino"}


def open_model(
    model: Model, dataset: Dataset | None = None, *, runtime: str = "auto", device: str = "auto"
) -> Predictor:
    """`dataset` has all its splits, since a model may be calibrated on the training images.

    runtime: for our networks and exported files. Other models run in their own way.
    """
    options = RuntimeOptions(runtime, device)
    if not isinstance(model, str | os.PathLike):
        return _placed(as_predictor(model, type(model).__name__), device)
    text = os.fspath(model)
    kind, colon, target = text.partition(":")
    if isinstance(model, str) and colon and kind.lower() in _KINDS:
        return _open_kind(kind.lower(), target.strip(), options)
    if text in recipe_files("baselines") or text.lower().endswith(".toml"):
        path = find_recipe("baselines", model)
        recipe = read_baseline(path)
        if isinstance(recipe, TemplateDiffRecipe):
            return _placed(template_diff_for(path.stem, recipe, dataset), device)
        if not os.path.isdir(text):  # a run folder may have its baseline's name
            raise InputError(
                f"{model}: this is a network's recipe, and has no trained weights. Train it with"
                " `pcbbench train`, and name the folder that this writes."
            )
    if not os.path.exists(text):
        raise InputError(
            f"{model}: there is no such run folder, weights file or baseline recipe. Give a path,"
            " a name that `pcbbench list` shows, onnx:FILE, openvino:PATH, ultralytics:FILE or"
            " python:module:factory."
        )
    if os.path.isfile(os.path.join(text, OPENVINO_FILE)):
        return _open_kind("openvino", text, options)
    suffix = os.path.splitext(text)[1].lower() if os.path.isfile(text) else ""
    if suffix in _KIND_OF_SUFFIX:
        return _open_kind(_KIND_OF_SUFFIX[suffix], text, options)
    if suffix in (".json", ".gz"):
        raise InputError(
            f"{model}: this is not a model. Score predictions with `pcbbench eval`, whose --result"
            " writes what `gate` reads."
        )
    if suffix == ".pt":
        raise InputError(
            f"{model}: a pickle can run code, so it is never read unasked. If Ultralytics wrote it"
            f" and you trust it, write ultralytics:{model}."
        )
    from pcbbench.inference.network import open_network  # torch is slow to import

    return open_network(model, options, dataset)


def named_files(model: Model) -> list[str]:
    """The recipe, code, graph or weights that `model` names, which output must not replace."""
    if not isinstance(model, str | os.PathLike):
        return []
    path = os.fspath(model)
    kind, _, target = path.partition(":")
    if kind.lower() == "python":
        path = target.strip().rpartition(":")[0]
        path = path if path.endswith(".py") else path.replace(".", os.sep) + ".py"
    elif kind.lower() in _KINDS:
        path = target.strip()
    path = os.path.expanduser(path)
    return list(filter(os.path.isfile, [path, os.path.join(path, OPENVINO_FILE)]))


def _open_kind(kind: str, target: str, options: RuntimeOptions) -> Predictor:
    if kind == "python":
        return _placed(open_factory(target), options.device)
    if not target:
        raise InputError(f"{kind}: name the model's file after the colon, with no space.")
    path = os.path.expanduser(target)  # a shell leaves ~ alone after a prefix
    if kind == "ultralytics":
        from pcbbench.inference.ultralytics_model import open_ultralytics

        return open_ultralytics(path, options.device)
    from pcbbench.inference.exported import open_exported

    return open_exported(path, options, format=kind)


def _placed(predictor: Predictor, device: str) -> Predictor:
    """A model that we cannot move must not be reported as running somewhere else."""
    own = str(getattr(predictor, "device", "cpu"))
    if device.lower() not in ("auto", own, own.partition(":")[0]):
        raise InputError(
            f"--device {device}: {predictor.name} runs on {own}, and cannot be moved. Leave out"
            " --device, and each model takes the best device that it can."
        )
    return predictor
