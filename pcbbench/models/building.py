"""Untrained models, from an architecture or from a baseline's name. Nothing here downloads."""

from collections.abc import Sequence
from numbers import Integral

import msgspec

from pcbbench.core.problems import InputError
from pcbbench.core.scaling import Scaling
from pcbbench.core.staging import PathLike
from pcbbench.models.description import MOST_CLASSES, Description
from pcbbench.models.detection.detector import Detector
from pcbbench.models.detection.pcbnet import PcbNetDetector
from pcbbench.models.detection.yolo import YoloDetector
from pcbbench.models.segmentation.segmenter import Segmenter
from pcbbench.recipes.baseline import read_baseline
from pcbbench.recipes.networks import Architecture, NetworkRecipe, PcbNet, Yolo
from pcbbench.recipes.parsing import find_recipe


def create(
    name: PathLike, num_classes: int, *, template: bool | None = None
) -> Detector | Segmenter:
    """The untrained network of a baseline or of a `.toml` recipe.

    For segmentation, `num_classes` counts the background. `template` overrides the recipe.
    """
    architecture = network_recipe(name).model
    if template is not None:
        architecture = msgspec.structs.replace(architecture, template=template)
    background = int(architecture.task == "segmentation")
    fewest, most = 1 + background, MOST_CLASSES[architecture.task] + background
    if not isinstance(num_classes, Integral) or not fewest <= num_classes <= most:
        counted = ", the background included" * background
        raise InputError(f"num_classes is {num_classes!r}. Give {fewest} to {most}{counted}.")
    return build(architecture, [f"class{k}" for k in range(background, num_classes)])


def network_recipe(name: PathLike) -> NetworkRecipe:
    recipe = read_baseline(find_recipe("baselines", name))
    if not isinstance(recipe, NetworkRecipe):
        raise InputError(f"{name}: this baseline has no network. Choose one such as yolov5s.")
    return recipe


def build(
    architecture: Architecture, classes: Sequence[str], *, scaling: Scaling | None = None
) -> Detector | Segmenter:
    """A model for the given classes of defect; background is not one of them."""
    fields = {
        "architecture": architecture,
        "classes": [str(name) for name in classes],
        "scaling": scaling or Scaling(),
    }
    try:
        # Records check their limits when they are decoded, not when Python code makes them.
        description = msgspec.convert(msgspec.to_builtins(fields), Description)
    except msgspec.ValidationError as error:
        raise InputError(f"the model cannot be built: {error}.") from error
    return from_description(description)


def from_description(description: Description) -> Detector | Segmenter:
    architecture = description.architecture
    if isinstance(architecture, Yolo):
        return YoloDetector(description, architecture)
    if isinstance(architecture, PcbNet):
        return PcbNetDetector(description, architecture)
    return Segmenter(description, architecture)
