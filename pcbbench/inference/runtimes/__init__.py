"""The ways to run a network. Each engine's module imports its own library."""

import os
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pcbbench.core.checks import check_choice

# Each is read when its library is first imported.
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("NNCF_CI", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Runtime(NamedTuple):
    engine: Literal["eager", "fused", "onnxruntime", "openvino", "cuda-graphs"]
    precision: Literal["fp32", "bf16", "fp16", "int8"] = "fp32"


RUNTIMES = {
    "eager": Runtime("eager"),
    "fused": Runtime("fused"),
    "fused-bf16": Runtime("fused", "bf16"),
    "fused-fp16": Runtime("fused", "fp16"),
    "onnxruntime": Runtime("onnxruntime"),
    "openvino": Runtime("openvino"),
    "openvino-winograd": Runtime("openvino"),
    "openvino-bf16": Runtime("openvino", "bf16"),
    "openvino-int8": Runtime("openvino", "int8"),
    "cuda-graphs": Runtime("cuda-graphs"),
    "cuda-graphs-bf16": Runtime("cuda-graphs", "bf16"),
    "cuda-graphs-fp16": Runtime("cuda-graphs", "fp16"),
}
COMPILED = "onnxruntime", "openvino"
"""The engines that run an ONNX graph."""

OPENVINO_FILE = "model.xml"


@dataclass(frozen=True)
class RuntimeOptions:
    """runtime: auto or one of RUNTIMES. device: auto, cpu, cuda, cuda:N or mps."""

    runtime: str = "auto"
    device: str = "auto"

    def __post_init__(self) -> None:
        for option in "runtime", "device":
            object.__setattr__(self, option, str(getattr(self, option)).strip().lower())
        check_choice("--runtime", self.runtime, ["auto", *RUNTIMES])


AUTO = RuntimeOptions()
