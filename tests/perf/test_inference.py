"""Each runtime beside eager fp32, end to end at batch 1, as `speed` times an untrained baseline.

A row holds the median latency that `speed` reports, so the OPS column is frames a second.
"""

import pytest

import pcbbench
from tests.perf.conftest import ChildClock

torch = pytest.importorskip("torch", reason="needs the train extra")

from pcbbench.models.devices import choose_precision  # noqa: E402

REFERENCES = ["pcba-yolo", "improved-unet"]
DETECTORS = ["pcba-yolo-k17", "pcba-yolo-k27", "yolov5n", "yolov5s", "yolov5m", "yolov3", "yolov7"]
OURS = ["pcbnet", "pcbnet-single"]
SEGMENTERS = ["unet", "unet-vgg16", "deeplabv3plus", "segformer-b1", "pspnet", "hrnet"]
ON_CPU = ["eager", "fused", "onnxruntime", "openvino", "openvino-winograd", "openvino-int8"]
ON_CPU_WITH_BF16 = ["fused-bf16", "openvino-bf16"]
ON_GPU = ["eager", "fused", "cuda-graphs", "auto"]


def measure(benchmark, model, runtime, device):
    speed = pcbbench.speed(model, runtime=runtime, device=device, seconds=3, batch=1)
    clock = ChildClock()

    def replay():
        clock.now += speed.latency_ms["median"] / 1000

    benchmark._timer, benchmark.group = clock, f"{model} on {speed.device_name or device}"
    benchmark.extra_info.update(vars(speed))
    benchmark.pedantic(replay, rounds=1)


@pytest.mark.parametrize("runtime", ON_CPU + ON_CPU_WITH_BF16)
@pytest.mark.parametrize("model", REFERENCES)
def test_on_cpu(benchmark, model, runtime):
    if runtime in ON_CPU_WITH_BF16 and choose_precision("auto", torch.device("cpu")) != "bf16":
        pytest.skip("this processor only emulates bf16")
    measure(benchmark, model, runtime, "cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("runtime", ON_GPU)
@pytest.mark.parametrize("model", REFERENCES + DETECTORS + SEGMENTERS + OURS)
def test_on_gpu(benchmark, model, runtime):
    measure(benchmark, model, runtime, "cuda")
