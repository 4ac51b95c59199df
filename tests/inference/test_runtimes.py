from unittest import mock

import numpy as np
import pytest

from pcbbench import InputError
from pcbbench.core.suppression import suppress
from pcbbench.inference.decoding import label_map
from pcbbench.inference.pipeline import Card
from pcbbench.inference.runtimes import RuntimeOptions, compiled
from tests.augmentation.boards import make_boards
from tests.inference.networks import (
    DETECTOR,
    agreement,
    every_kind,
    lively,
    predictions_of,
    torch,
)
from tests.models.conftest import seeded_on_one_thread  # noqa: F401

# isort: split
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pcbbench.inference.network import NetworkPredictor, card_of
from pcbbench.inference.runtimes import choosing
from pcbbench.inference.runtimes.in_torch import TorchEngine
from pcbbench.models.conversion import _GridMeans, to_onnx

SIZES = (96, 64), (75, 51), (96, 64), (40, 90), (64, 64)


def on(model, runtime, device="cpu"):
    return NetworkPredictor(model, "mine", None, RuntimeOptions(runtime, device))


@pytest.fixture(scope="module")
def openvino():
    pytest.importorskip("onnx", reason="needs the deploy extra")
    return pytest.importorskip("openvino", reason="needs the deploy extra")


@every_kind
def test_every_fp32_runtime_predicts_as_eager_on_mixed_sizes(openvino, monkeypatch, architecture):
    model = lively(architecture, factor=0.8)
    graph = to_onnx(model)
    monkeypatch.setattr(choosing, "to_onnx", lambda _: graph)
    wanted = predictions_of(on(model, "eager"), *SIZES)
    for runtime in "fused", "onnxruntime", "openvino-winograd":
        predictor = on(model, runtime)
        predictions_of(predictor, *SIZES, seed=5)  # compiled graphs give back their memory
        assert agreement(predictions_of(predictor, *SIZES), wanted) > 0.99
        assert (predictor.runtime, predictor.precision) == (runtime, "fp32")
    assert len(predictor.engine.requests) == 3  # for four shapes


@pytest.mark.parametrize("shape", [(1, 128, 16, 16), (3, 128, 13, 22), (1, 256, 30, 41)])
def test_winograd_equals_a_direct_convolution(openvino, shape):
    from openvino import opset13 as ops

    from pcbbench.inference.runtimes.in_openvino import OpenVinoEngine
    from pcbbench.inference.runtimes.winograd import use_winograd

    x, kernels = torch.randn(shape), torch.randn(64, shape[1], 3, 3)
    source = ops.parameter(shape, np.float32)
    layers = (
        ops.convolution(source, kernels.numpy(), [stride] * 2, [1, 1], [1, 1], [1, 1])
        for stride in (1, 2)
    )
    graph = openvino.Model([ops.relu(layer) for layer in layers], [source])
    assert use_winograd(graph, 4 * kernels.nbytes - 1, 1) == 0
    assert use_winograd(graph, 2**30, 1) == 4 * kernels.nbytes  # the strided one is left
    for stride, found in enumerate(OpenVinoEngine(graph, "openvino", 1)(x.numpy()), 1):
        wanted = torch.nn.functional.conv2d(x, kernels, None, stride, 1).relu()
        np.testing.assert_allclose(found, wanted, atol=5e-3)


@pytest.mark.parametrize("size", [(2, 3), (7, 12), (32, 19)])
def test_exported_pooling_equals_torchs(size):
    x = torch.rand(2, 4, *size)
    for cells in 2, 3, 6:
        torch.testing.assert_close(_GridMeans(cells)(x), torch.nn.AdaptiveAvgPool2d(cells)(x))


@pytest.mark.parametrize("own", [(30, 20), (75, 47), (11, 9)])
def test_label_maps_are_the_same_from_arrays_and_from_tensors(own):
    logits = torch.randn(5, 20, 30)
    logits[2] = logits[0] - 1
    assert (label_map(logits.numpy(), own) == label_map(logits, own)).mean() > 0.999


@pytest.mark.parametrize("every_class", [True, False])
def test_suppression_is_the_same_from_arrays_and_from_tensors(every_class):
    corner = torch.rand(2, 400, 2) * 60 - 30
    xyxy, scores = (
        torch.cat([corner, corner + 20 + 30 * torch.rand(2, 400, 2)], 2),
        torch.rand(2, 400, 3),
    )
    scores[1] = 0
    options = {"every_class": every_class, "iou": 0.3, "limit": 40}
    found = suppress(xyxy.numpy(), scores.numpy(), **options)
    for ours, wanted in zip(found, suppress(xyxy, scores, **options), strict=True):
        assert [column.tolist() for column in ours] == [column.tolist() for column in wanted]
    assert len(found[0].score) > 10


def test_auto_rounds_only_the_families_that_were_scored(openvino, monkeypatch):
    from pcbbench.inference.runtimes import in_openvino

    known, other = (
        Card("detection", ("a",), details={"architecture": {"kind": kind}})
        for kind in ("yolov5", "yolov7")
    )
    gpu, cpu = torch.device("cuda"), torch.device("cpu")
    unet = Card("segmentation", ("a",), details={"architecture": {"kind": "unet"}})
    for native, runtime in (False, "cuda-graphs"), (True, "cuda-graphs-bf16"):
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", mock.Mock(return_value=native))
        assert choosing._best(unet, gpu) == runtime  # never fp16, which a VGG encoder overflows
    assert [choosing._best(card, gpu) for card in (known, other)] == [
        "cuda-graphs-fp16",
        "cuda-graphs",
    ]
    monkeypatch.setattr(in_openvino, "has_bf16", lambda: True)
    assert [choosing._best(card, cpu) for card in (known, other)] == [
        "openvino-bf16",
        "openvino-winograd",
    ]
    monkeypatch.setattr(in_openvino, "has_bf16", lambda: False)
    assert compiled.best_compiled(known, 64) == "openvino"
    monkeypatch.setattr(compiled, "find_spec", lambda name: name == "onnxruntime")
    assert choosing._best(known, cpu) == "onnxruntime"
    monkeypatch.setattr(compiled, "find_spec", lambda name: None)
    assert choosing._best(other, cpu) == "fused"


@every_kind
def test_nothing_passes_between_host_and_device_in_a_graph(architecture):
    """A CUDA graph cannot hold a copy or a wait. The meta device stands in, and has no values."""
    devices = set()

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **(options or {}))
            seen = tree_leaves([arguments, result])
            devices.update(each.device.type for each in seen if isinstance(each, torch.Tensor))
            return result

    engine = TorchEngine(lively(architecture), "cuda-graphs-fp16", torch.device("meta"))
    images = torch.empty(1, 40, 50, 3, dtype=torch.uint8, device="meta")
    copy = AssertionError("a copy from the host")
    with Watching(), mock.patch("torch.tensor", side_effect=copy):
        outputs = engine.graph(images, images)
    assert devices == {"meta"}
    assert {output.dtype for output in outputs} == {torch.float32}


def test_fp16_that_overflows_is_an_error_and_not_an_empty_result():
    model = lively(DETECTOR)
    model.body.backbone8[0][1].weight.data *= 1e6
    with pytest.raises(InputError, match="too large for fp16"):
        predictions_of(on(model, "fused-fp16"), (32, 32))


def test_int8_is_calibrated_round_defects_and_never_on_test(openvino, tmp_path):
    from pcbbench.inference.runtimes.quantising import calibration_crops

    card = card_of(lively(DETECTOR))
    boards = make_boards(tmp_path, splits=["test", "train", "val", "train"], size=(900, 600))
    crops = list(calibration_crops(card, boards))
    assert [image.min() for image, _ in crops] == [0, 0]  # only a defect is this dark
    assert [np.median(image) for image, _ in crops] == [11, 13]  # the train boards' colours
    assert crops[0][1].shape == (1, 256, 256, 3)
    for dataset in None, boards.split("test"):
        with pytest.raises(InputError, match="training images"):
            list(calibration_crops(card, dataset))
