import pytest

import pcbbench
from pcbbench.inference.runtimes import RuntimeOptions
from tests.inference.networks import (
    DETECTOR,
    SEGMENTER,
    agreement,
    every_kind,
    lively,
    predictions_of,
    torch,
)

# isort: split
from pcbbench.inference.network import NetworkPredictor

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
both_tasks = pytest.mark.parametrize("architecture", [DETECTOR, SEGMENTER], ids=["boxes", "masks"])

SIZES = (96, 64), (75, 51), (96, 64), (40, 130), (64, 64), (128, 96), (33, 47)


def on(model, runtime, device="cuda"):
    return NetworkPredictor(model, "mine", None, RuntimeOptions(runtime, device))


@every_kind
@pytest.mark.parametrize("runtime", ["eager", "fused", "cuda-graphs"])
def test_fp32_predicts_as_the_cpu_does(monkeypatch, architecture, runtime):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    model = lively(architecture, factor=0.8)
    reference, predictor = on(model, "eager", "cpu"), on(model, runtime)
    for seed in range(3):  # a replayed graph must see each new image
        found, wanted = (predictions_of(each, *SIZES, seed=seed) for each in (predictor, reference))
        assert agreement(found, wanted) > 0.98


@both_tasks
def test_auto_is_half_precision_in_a_bounded_number_of_graphs(architecture):
    model = lively(architecture)
    predictor = on(model, "auto", "auto")
    found, wanted = (
        predictions_of(each, *SIZES) for each in (predictor, on(model, "eager", "cpu"))
    )
    for_masks = "bf16" if torch.cuda.get_device_capability() >= (8, 0) else "fp32"
    assert predictor.precision == ("fp16" if architecture is DETECTOR else for_masks)
    assert predictor.device == "cuda:0"
    assert agreement(found, wanted, pixels=2) > 0.85
    assert len(predictor.engine.captures) == 4  # for six shapes


def test_speed_waits_for_the_gpu_and_names_it():
    quick = {"device": "cuda", "runtime": "cuda-graphs", "samples": 10}
    small, large = (pcbbench.speed("unet", size=size, **quick) for size in (128, 1024))
    # Launching a graph takes the same time at any size.
    assert large.stages_ms["forward"]["median"] > 4 * small.stages_ms["forward"]["median"]
    assert large.device_name == torch.cuda.get_device_name(0)
    assert large.peak_memory_mb["device"] > 0
