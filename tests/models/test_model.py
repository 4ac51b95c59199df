import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from pcbbench import InputError
from pcbbench.models import build, create, fuse
from pcbbench.models.segmentation.attention import DynamicConv
from pcbbench.models.segmentation.unet import GSConv
from pcbbench.recipes.networks import UNet, YoloV5

EVERY_STRUCTURE = [
    *("pcbnet", "fpn-resnet18", "pcba-yolo", "yolov5n", "yolov3", "yolov7"),
    *("unet-dham-rgsm", "unet-resnet18", "unet-resnet50", "unet-mobilenetv3"),
    *("unet-vgg16-bam", "unet-vgg16-caa", "deeplabv3plus", "segformer-b1", "pspnet", "hrnet"),
]


@pytest.mark.parametrize("name", EVERY_STRUCTURE)
@torch.no_grad()
def test_fusion_is_exact_with_a_template_and_at_an_odd_size(name, pictures, as_if_trained):
    model = as_if_trained(create(name, 3, template=True)).double()  # or rounding would hide faults
    images, templates = pictures(1, 59, 30), pictures(1, 59, 30)
    fused = fuse(model)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in fused.modules())
    assert any(isinstance(layer, torch.nn.BatchNorm2d) for layer in model.modules())
    plain = model(images, templates)
    torch.testing.assert_close(fused(images, templates), plain, atol=1e-7, rtol=0)
    assert (fused(images, images)[0] - plain[0]).abs().max() > 0.02
    if name == "pcbnet":
        assert [part.shape for part in plain] == [(1, 8, 4, 3), (1, 8, 4, 4, 16)]
    elif isinstance(plain, list):
        assert [level.shape[1:3] for level in plain] == [(8, 4), (4, 2), (2, 1)]
    else:
        assert plain.shape == (1, 3, 59, 30)


def test_bytes_and_floats_are_the_same_image_and_neither_is_altered(pictures):
    model, images = build(YoloV5(width=8), "a").eval(), pictures()
    floats = images / 255
    torch.testing.assert_close(model(images), model(floats), atol=0, rtol=0)
    assert floats.equal(images / 255)


@pytest.mark.parametrize("side", [128, 640])
@torch.no_grad()
def test_a_fresh_detector_expects_the_same_density_at_any_size(side, pictures):
    model = create("yolov5n", 6).eval()
    levels = model(pictures(1, side, side))
    for level in levels:
        objects = level[..., 4].sigmoid().sum() / 3
        assert objects * (640 / side) ** 2 == pytest.approx(8, rel=0.15)
    assert model.decode(levels)[1].shape == (1, 25_200 * side**2 // 640**2, 6)


def test_decoding_a_worked_example():
    levels = [torch.zeros(1, 64 // stride, 96 // stride, 3, 7) for stride in (8, 16, 32)]
    levels[1][0, 1, 4, 2] = torch.tensor([0.75, 0.25, 0.25, 0.5, 0.8, 0.5, 0.9]).logit()
    xyxy, scores = build(YoloV5(width=8), "ab").decode(levels)
    best = scores[0, :, 1].argmax()
    assert scores[0, best].tolist() == pytest.approx([0.4, 0.72])
    # The centre is (4 + 1, 1 + 0) cells of 16, and the size (1/4, 1) of the anchor 59 x 119.
    assert xyxy[0, best].tolist() == pytest.approx([72.625, -43.5, 87.375, 75.5])


def test_dynamic_conv_equals_a_conv_with_the_mixed_kernel():
    layer, x = DynamicConv(5, 4), torch.randn(3, 5, 6, 7) + 3 * torch.randn(3, 5, 1, 1)
    for image, shares, output in zip(x, layer.shares(x).flatten(1), layer(x), strict=True):
        kernel = torch.tensordot(shares, layer.bank.weight.view(4, 5, 5, 3, 3), 1)
        expected = functional.conv2d(image, kernel, shares @ layer.bank.bias.view(4, 5), padding=1)
        torch.testing.assert_close(output, expected)
        assert shares.sum().item() == pytest.approx(1)


def test_gsconv_interleaves_its_halves(pictures):
    layer, x = GSConv(3, 8, None), pictures() / 255
    output, dense = layer(x), layer.dense(x)
    torch.testing.assert_close((output[:, 0::2], output[:, 1::2]), (dense, layer.depthwise(dense)))
    assert output.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: create("yolov9", 3), "no such baseline"),
        (lambda: create("template-diff", 3), "has no network"),
        (lambda: create("yolov5n", 0), "Give 1 to 2000"),
        (lambda: create("yolov5n", 2.5), "Give 1 to 2000"),
        (lambda: create("unet", 1), "2 to 255, the background included"),
        (lambda: build(YoloV5(width=4096), "a"), "width"),
        (lambda: build(UNet(encoder="vgg19"), "a"), "encoder"),
        (lambda: build(UNet(), ["a", "a"]), "same name"),
        (lambda: create("yolov5n-template", 2)(torch.zeros(1, 3, 32, 32)), "template"),
        (lambda: create("yolov5n", 2)(torch.zeros(1, 32, 32, 3)), "batch, 3, height, width"),
    ],
)
def test_bad_use_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_without_the_extra_the_import_says_how_to_install_it():
    script = "import sys; sys.modules['torch'] = None; import pcbbench.models"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.stderr.strip().endswith('pip install ".[train]"')
