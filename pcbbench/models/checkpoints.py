"""Weights as safetensors files that describe themselves."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from pcbbench.core.problems import InputError
from pcbbench.core.records import decode_record
from pcbbench.core.staging import PathLike, staged_file
from pcbbench.models.building import from_description
from pcbbench.models.description import Description
from pcbbench.models.detection.detector import Detector
from pcbbench.models.model import Model
from pcbbench.models.segmentation.segmenter import Segmenter

FORMAT_VERSION = 1
WEIGHTS_FILE = "model.safetensors"
"""The weights in a run folder."""

_KEY = "pcbbench"


class _Header(msgspec.Struct):
    format_version: int
    description: Description


def save_checkpoint(
    model: Model, path: PathLike, *, half: bool = False, overwrite: bool = False
) -> None:
    """Write the model whole or not at all; `half` stores fp16.

    Weights that are not finite are refused, so that they never replace a good file.
    """
    if model.fused:
        raise InputError(f"{path}: a fused model cannot be saved. Save it before fusing.")
    precision = torch.float16 if half else torch.float32
    tensors = {
        name: tensor.to("cpu", precision if tensor.is_floating_point() else None).contiguous()
        for name, tensor in model.state_dict().items()
    }
    if broken := first_not_finite(tensors):
        raise InputError(
            f"{path}: not written, because {broken} is not finite in {precision}."
            + (" Save in full precision." if half else " Train again at a lower rate.")
        )
    header = msgspec.json.encode(_Header(FORMAT_VERSION, model.description))
    _decode_header(header, path)
    write_tensors(path, tensors, {_KEY: header.decode()}, overwrite)


def write_tensors(
    path: PathLike, tensors: dict[str, Tensor], metadata: dict[str, str], overwrite: bool
) -> None:
    """A safetensors file that is on the disk whole before it takes its name."""
    with staged_file(path, overwrite) as stage, stage.open("wb") as file:
        file.write(safetensors.torch.save(tensors, metadata))
        file.flush()
        os.fsync(file.fileno())


def read_description(path: PathLike) -> Description:
    """A checkpoint's description, without reading its weights."""
    with open_tensors(path) as file:
        header = (file.metadata() or {}).get(_KEY)
    if header is None:
        raise InputError(
            f"{path}: pcbbench did not write these weights. Name a pcbbench checkpoint."
        )
    return _decode_header(header.encode(), path)


def load_checkpoint(path: PathLike) -> Detector | Segmenter:
    """The model in fp32 on the CPU, in evaluation mode. It never downloads or unpickles."""
    description = read_description(path)
    with torch.random.fork_rng(devices=[]):  # loading must not disturb a seeded run
        model = from_description(description)
    shapes = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
    with open_tensors(path) as file:
        stored = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
        if stored != shapes:
            odd = min(name for name in shapes | stored if stored.get(name) != shapes.get(name))
            raise InputError(
                f"{path}: the weights do not fit the model that the file describes ({odd[:80]})."
                " Copy or train it again."
            )
        model.load_state_dict({name: file.get_tensor(name) for name in shapes})
    if broken := first_not_finite(model.state_dict()):
        raise InputError(f"{path}: the weights are not finite ({broken}). Copy or train it again.")
    return model.eval()


@contextmanager
def open_tensors(path: PathLike) -> Iterator[Any]:
    """A `safetensors.safe_open` whose faults name the file."""
    if not os.path.isfile(path):
        raise InputError(f"{path}: there is no such file. Name a .safetensors file.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            yield file
    except safetensors.SafetensorError as error:
        raise InputError(
            f"{path}: the file is damaged or is not safetensors ({error}). Copy it again; pickled"
            " weights such as .pt and .bin files are never read."
        ) from error


def _decode_header(header: bytes, path: PathLike) -> Description:
    try:
        return decode_record(header, _Header, FORMAT_VERSION, path).description
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path}: the model's description is not valid ({error}). Upgrade pcbbench if a newer"
            " one wrote it, or else train the model again."
        ) from error


def first_not_finite(tensors: Mapping[str, Tensor]) -> str | None:
    return next((name for name, tensor in tensors.items() if not tensor.isfinite().all()), None)
