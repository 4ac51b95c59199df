"""A trained network as an ONNX file or an OpenVINO folder, checked against its source."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pcbbench.core.checks import check_choice, check_number
from pcbbench.core.dataset import Dataset
from pcbbench.core.extras import require_extra
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike, staged_file, staged_folder
from pcbbench.datasets.destination import input_places
from pcbbench.inference.export_check import Check, compare_outputs, compare_scores
from pcbbench.inference.exported import FORMAT_VERSION, METADATA_KEY, Header, open_exported
from pcbbench.inference.plain_images import open_images
from pcbbench.inference.predicted import check_fit
from pcbbench.inference.runtimes import OPENVINO_FILE, RuntimeOptions
from pcbbench.inference.sample_boards import sample_boards

_ENGINES = {"onnx": "onnxruntime", "openvino": "openvino"}


@dataclass(frozen=True)
class Exported:
    """out: None if the check failed, since nothing is written then."""

    model: str
    format: str
    precision: str
    out: str | None
    check: Check


class _RejectedError(Exception):
    """Leaves the staged output unused."""


def export(
    model: PathLike,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    int8: bool = False,
    dataset: PathLike | Dataset | None = None,
    max_drop: float = 0.01,
    overwrite: bool = False,
) -> Exported:
    """Export a run folder or weights file, by default to `<name>.onnx` or `<name>-openvino`.

    format: onnx or openvino; by default onnx, unless `int8` is set or `out` lacks `.onnx`.
    dataset: images for the check, in place of synthetic ones. `int8` needs it.
    max_drop: the mAP or mIoU, from 0 to 1, that `int8` may lose.
    """
    from pcbbench.inference.network import NetworkPredictor, card_of, find_weights
    from pcbbench.models import load_checkpoint
    from pcbbench.models.conversion import to_onnx

    format = _choose_format(format, out, int8)
    require_extra("deploy", "onnx", _ENGINES[format])
    check_number("--max-drop", max_drop, 0, 1)
    if int8 and dataset is None:
        raise InputError("--int8 is calibrated on training images. Name their dataset with --on.")
    weights, name = find_weights(model)
    out = out or (f"{name}.onnx" if format == "onnx" else f"{name}{'-int8' * int8}-openvino")
    network, data = load_checkpoint(weights), None if dataset is None else open_images(dataset)
    source = NetworkPredictor(network, name, weights, RuntimeOptions("eager", "cpu"))
    if int8 and data is not None:
        check_fit(source, data)
    header = Header(FORMAT_VERSION, card_of(network), int8)
    inputs: list[PathLike] = [weights, *([] if data is None else input_places(data, out))]
    staged = staged_file if format == "onnx" else staged_folder
    with suppress(_RejectedError), staged(out, overwrite, inputs) as stage:
        if format == "onnx":
            _write_onnx(to_onnx(network), header, stage)
        else:
            _write_openvino(to_onnx(network), header, stage, data)
        exported = open_exported(
            stage, RuntimeOptions("auto" if int8 else _ENGINES[format]), format
        )
        if int8 and data is not None:
            check = compare_scores(source, exported, data, max_drop)
        else:
            with sample_boards(data) as boards:
                check = compare_outputs(source, exported, boards)
        if not check.passed:
            raise _RejectedError
    return Exported(name, format, exported.precision, str(out) if check.passed else None, check)


def _choose_format(format: str | None, out: PathLike | None, int8: bool) -> str:
    name = Path(out or "").name.lower()
    implied = "onnx" if name.endswith(".onnx") or not (int8 or name) else "openvino"
    format = (format or implied).lower()
    check_choice("--format", format, _ENGINES)
    if format == "onnx" and int8:
        raise InputError(
            "--int8 is written for OpenVINO only. Pass --format openvino and a folder."
        )
    if name.endswith((".xml", ".bin")) or (format == "openvino" and name.endswith(".onnx")):
        raise InputError(
            f"{out}: an OpenVINO export is a folder. Name one, with --format openvino."
        )
    return format


def _write_onnx(graph: bytes, header: Header, file: Path) -> None:
    import onnx

    model = onnx.load_model_from_string(graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: msgspec.json.encode(header).decode()})
    file.write_bytes(model.SerializeToString())


def _write_openvino(graph: bytes, header: Header, folder: Path, dataset: Dataset | None) -> None:
    import openvino

    from pcbbench.inference.runtimes.in_openvino import read_onnx
    from pcbbench.inference.runtimes.quantising import quantise

    model = quantise(read_onnx(graph), header.card, dataset) if header.int8 else read_onnx(graph)
    model.set_rt_info(msgspec.json.encode(header).decode(), METADATA_KEY)
    openvino.save_model(model, folder / OPENVINO_FILE, compress_to_fp16=False)
