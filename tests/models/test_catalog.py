"""Every network recipe, against the counts recovered from the papers."""

import pytest
import torch

from pcbbench.models import create, fuse, network_recipe
from pcbbench.recipes.baseline import read_baseline
from pcbbench.recipes.catalog import recipe_files
from pcbbench.recipes.networks import NetworkRecipe

# With 8 classes: as trained, and fused.
DETECTORS = {
    "yolov5n": (1_774_741, 1_769_989),
    "yolov5s": (7_041_205, 7_031_701),
    "yolov5s-siou": (7_041_205, 7_031_701),
    "yolov5s-sppcspc": (13_469_365, 13_457_045),
    "yolov5s-sppcspc-siou": (13_469_365, 13_457_045),
    "yolov5s-replk": (6_568_117, 6_550_933),
    "yolov5s-replk-siou": (6_568_117, 6_550_933),
    "yolov5s-replk-sppcspc": (12_996_277, 12_976_277),
    "pcba-yolo": (12_996_277, 12_976_277),
    "pcba-yolo-k17": (13_026_997, 13_006_997),
    "pcba-yolo-k27": (13_139_637, 13_119_637),
    "yolov5m": (20_899_605, 20_881_221),
    "yolov3": (61_561_429, 61_535_125),
    "yolov7": (37_234_314 - 1_909, None),  # less the original head's offsets and scales
    "yolov5n-template": (1_774_741 + 6 * 16 * 36, None),  # six more channels into the stem
}
# With 6 outputs.
SEGMENTERS = {
    "unet": 19_587_654,
    "unet-vgg16": 24_891_462,
    "unet-dham": 19_660_956,
    "unet-rgsm": 16_757_718,
    "unet-vgg16-dham": 24_964_764,
    "unet-vgg16-rgsm": 22_061_526,
    "unet-dham-rgsm": 16_831_020,
    "improved-unet": 22_134_828,
    **{f"improved-unet-{loss}": 22_134_828 for loss in ("dice", "focal", "ce", "ce-dice")},
    "unet-resnet50": 43_933_126,
    "unet-mobilenetv3": 8_956_726,
    "unet-vgg16-eca": 24_891_480,
    "unet-vgg16-cbam": 24_935_374,
    "unet-vgg16-bam": 24_995_386,
    "unet-vgg16-lsk": 25_489_374,
    "unet-vgg16-caa": 25_616_582,
    "segformer-b1": 13_678_790,
    "hrnet": 29_540_262,
    "deeplabv3plus": 54_709_702,
    "pspnet": 46_708_678 - 123_776,  # less the deep stem, which has no pretrained weights here
}
NETWORKS = [
    name
    for name, path in recipe_files("baselines").items()
    if isinstance(read_baseline(path), NetworkRecipe)
]


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize("name", DETECTORS)
def test_detector_parameters(name):
    trained, fused = DETECTORS[name]
    model = create(name, num_classes=8)
    assert count(model) == trained
    assert fused is None or count(fuse(model)) == fused


@pytest.mark.parametrize("name", SEGMENTERS)
def test_segmenter_parameters(name):
    assert count(create(name, num_classes=6)) == SEGMENTERS[name]


def test_pcbnet_is_small_enough_for_its_weights_to_be_entered():
    model, single = (create(name, num_classes=6) for name in ("pcbnet", "pcbnet-single"))
    assert count(model) == count(single) + 6 * 16 * 9 == 591_158


def test_the_pyramid_keeps_three_stages_of_resnet18():
    model = create("fpn-resnet18", num_classes=6)
    assert count(model.encoder) == 11_689_512 - 513_000 - 8_393_728  # less the head and stage 4
    assert count(model) == 2_846_534


def test_light_unet_has_the_parameters_of_the_library_one():
    import segmentation_models_pytorch as smp

    widths = 128, 64, 32, 16, 16
    theirs = smp.Unet("resnet18", encoder_weights=None, classes=6, decoder_channels=widths)
    ours = create("unet-resnet18", num_classes=6)
    assert count(ours) - count(ours.classifier) == count(theirs) - count(theirs.segmentation_head)


@pytest.mark.parametrize(
    ("name", "classes", "side", "gflops"),
    [
        ("yolov5s", 8, 640, 15.82),
        ("pcba-yolo", 8, 640, 20.58),
        ("yolov7", 8, 640, 104.5),
        ("unet", 6, 512, 407.0),
        ("improved-unet", 6, 512, 383.6),
    ],
)
def test_operations(name, classes, side, gflops):
    """Parameter counts cannot see strides; these can."""
    model, operations = create(name, classes).eval(), []
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(
                lambda conv, _, out: operations.append(2 * conv.weight[0].numel() * out.numel())
            )
    with torch.no_grad():
        model(torch.zeros(1, 3, 64, 64))
    # DHAM's and the pooled convs do not grow with the image, but are under 0.1% of it.
    assert sum(operations) * (side / 64) ** 2 / 1e9 == pytest.approx(gflops, rel=0.002)


def test_no_two_recipes_are_the_same():
    recipes = [network_recipe(name) for name in NETWORKS]
    assert len({(recipe.model, recipe.loss) for recipe in recipes}) == len(recipes) >= 39


def test_names_say_which_box_loss_is_used():
    for name in DETECTORS:
        siou = name.endswith("siou") or name.startswith("pcba-yolo")
        assert network_recipe(name).loss.overlap == ("siou" if siou else "ciou")
