"""Exported files as predictors. They need no torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from pcbbench.core.extras import require_extra
from pcbbench.core.parallel import core_count
from pcbbench.core.problems import InputError
from pcbbench.core.records import decode_record
from pcbbench.core.staging import PathLike
from pcbbench.inference.pipeline import Card, Pipeline
from pcbbench.inference.runtimes import AUTO, OPENVINO_FILE, RuntimeOptions
from pcbbench.inference.runtimes.compiled import best_compiled, open_compiled
from pcbbench.inference.ultralytics_onnx import Export, UltralyticsOnnx

FORMAT_VERSION = 1
METADATA_KEY = "pcbbench"

_OPENVINO_RUNTIMES = "openvino", "openvino-winograd", "openvino-bf16"


class Header(msgspec.Struct):
    """The JSON that an export holds under METADATA_KEY."""

    format_version: int
    card: Card
    int8: bool = False


def open_exported(path: PathLike, options: RuntimeOptions = AUTO, format: str = "onnx") -> Pipeline:
    """An ONNX file of ours or of Ultralytics', or an OpenVINO folder or .xml file of ours."""
    file = Path(os.path.abspath(path))
    if format == "openvino" and file.is_dir():
        file /= OPENVINO_FILE
    if not file.is_file():
        raise InputError(f"{file}: there is no such file. Name what `pcbbench export` wrote.")
    if options.device not in ("auto", "cpu"):
        raise InputError(
            f"--device {options.device}: {path} is an exported file, and those run on the CPU."
            " Leave out --device, or name the model's own weights."
        )
    stem = file.parent.name if file.name == OPENVINO_FILE else file.stem
    name = stem if stem.endswith(f"-{format}") else f"{stem}-{format}"
    return (_open_onnx if format == "onnx" else _open_openvino)(file, name, options.runtime)


def _open_onnx(file: Path, name: str, runtime: str) -> Pipeline:
    require_extra("deploy", "onnx")
    import onnx

    graph, export = file.read_bytes(), None
    with _reading(file):
        model = onnx.load_model_from_string(graph)
        stated = {entry.key: entry.value for entry in model.metadata_props}
        if any(map(onnx.external_data_helper.uses_external_data, model.graph.initializer)):
            raise InputError(f"{file}: its weights lie in other files. Export it as one file.")
        if stated.get("author") == "Ultralytics":
            images = model.graph.input[0].type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(images.elem_type)
            export = Export.read(file, stated, images.shape.dim[0].dim_value or None, dtype)
        card = export.card if export else _read_header(file, stated.get(METADATA_KEY)).card
        allowed = "onnxruntime", *_OPENVINO_RUNTIMES
        runtime = _chosen(file, runtime, best_compiled(card, _threads()) or "onnxruntime", allowed)
        engine = open_compiled(graph, card, runtime, _threads())
    if export is None:
        return Pipeline(name, card, engine, file)
    predictor = UltralyticsOnnx(name, export, engine, file)
    if any(node.op_type == "QuantizeLinear" for node in model.graph.node):
        predictor.precision = "int8"
    elif any(each.data_type == onnx.TensorProto.FLOAT16 for each in model.graph.initializer):
        predictor.precision = "fp16"
    return predictor


def _open_openvino(file: Path, name: str, runtime: str) -> Pipeline:
    require_extra("deploy", "openvino")
    from pcbbench.inference.runtimes.in_openvino import OpenVinoEngine, core

    if file.suffix.lower() != ".xml":
        raise InputError(f"{file}: name an OpenVINO folder or its .xml file. For ONNX, use onnx:.")
    with _reading(file):
        model = core().read_model(file)
        text = (
            model.get_rt_info(METADATA_KEY).astype(str) if model.has_rt_info(METADATA_KEY) else ""
        )
    header = _read_header(file, text)
    if header.int8:
        runtime = _chosen(file, runtime, "openvino-int8", ("openvino-int8",))
    else:
        runtime = _chosen(
            file, runtime, str(best_compiled(header.card, _threads())), _OPENVINO_RUNTIMES
        )
    engine = OpenVinoEngine(model, runtime, _threads())
    return Pipeline(name, header.card, engine, file.with_suffix(".bin"))


def _chosen(file: Path, runtime: str, best: str, allowed: tuple[str, ...]) -> str:
    if runtime not in ("auto", *allowed):
        raise InputError(
            f"{file}: --runtime {runtime} cannot run this file. Choose from auto,"
            f" {', '.join(allowed)}."
        )
    return best if runtime == "auto" else runtime


def _read_header(file: Path, text: str | None) -> Header:
    if not text:
        raise InputError(
            f"{file}: it does not say what its classes are or how to feed it. Use a file from"
            " `pcbbench export` or Ultralytics' ONNX, or wrap it as python:module:factory."
        )
    with _reading(file):
        return decode_record(text, Header, FORMAT_VERSION, file)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # protobuf, ONNX Runtime and OpenVINO share no narrower class
        cause = str(error).strip().rpartition("\n")[2][:200]
        raise InputError(
            f"{file}: the model is damaged or cannot be run ({cause}). Export it again."
        ) from error


def _threads() -> int:
    """As many as torch would take."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return (int(asked) if asked.isdecimal() else 0) or core_count()
