"""Encoders, each giving a list of maps from the finest to the coarsest.

timm and segmentation-models-pytorch take seconds to import, so each waits until it is needed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from pcbbench.models.layers import conv, normed, rectified

_UNET_CHANNELS = 64, 128, 256, 512, 512


class ConvStack(nn.Module):
    """Five stages of 3x3 convs with max-pools between, named as VGG's published weights are."""

    def __init__(
        self, inputs: int, repeats: tuple[int, ...], unit: Callable[[nn.Conv2d], nn.Sequential]
    ) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for width, count in zip(_UNET_CHANNELS, repeats, strict=True):
            if self.features:
                self.features.append(nn.MaxPool2d(2))
            for _ in range(count):
                self.features.extend(unit(conv(inputs, width, 3)))
                inputs = width

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                maps.append(x)
            x = layer(x)
        return [*maps, x]


class MobileNetV3(nn.Module):
    """MobileNetV3-Large without its last 160 -> 960 conv. It keeps timm's names for the weights."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        whole = _timm("mobilenetv3_large_100", inputs)
        self.conv_stem, self.bn1, self.act1 = whole.conv_stem, whole.bn1, whole.act1
        self.blocks = whole.blocks[:-1]

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.act1(self.bn1(self.conv_stem(x)))
        maps = [x := stage(x) for stage in self.blocks]
        return maps[:3] + maps[4:]  # two stages share stride 16


def _mix_transformer(inputs: int) -> Any:
    from segmentation_models_pytorch.encoders import get_encoder

    return get_encoder("mit_b1", in_channels=inputs)


def _timm(name: str, inputs: int, **options: Any) -> Any:
    import timm

    return timm.create_model(name, features_only=True, in_chans=inputs, **options)


class Encoder(NamedTuple):
    """How to build an encoder, given its input's channels, and what comes out.

    channels, strides: those of its last maps, which the decoder reads; of the strides, the
        finest and the coarsest.
    """

    build: Callable[[int], nn.Module]
    channels: tuple[int, ...]
    strides: tuple[int, int]


ENCODERS = {
    "plain": Encoder(partial(ConvStack, repeats=(2,) * 5, unit=normed), _UNET_CHANNELS, (1, 16)),
    "vgg16": Encoder(
        partial(ConvStack, repeats=(2, 2, 3, 3, 3), unit=rectified), _UNET_CHANNELS, (1, 16)
    ),
    "resnet18": Encoder(partial(_timm, "resnet18"), (64, 64, 128, 256, 512), (2, 32)),
    "short-resnet18": Encoder(
        partial(_timm, "resnet18", out_indices=(1, 2, 3)), (64, 128, 256), (4, 16)
    ),
    "resnet50": Encoder(partial(_timm, "resnet50"), (64, 256, 512, 1024, 2048), (2, 32)),
    "mobilenetv3": Encoder(MobileNetV3, (16, 24, 40, 112, 160), (2, 32)),
    "dilated-resnet50": Encoder(
        partial(_timm, "resnet50", output_stride=16, out_indices=(4,)), (2048,), (16, 16)
    ),
    "xception65": Encoder(
        partial(_timm, "xception65", output_stride=16, out_indices=(1, 4)), (256, 2048), (4, 16)
    ),
    "hrnet-w32": Encoder(
        partial(_timm, "hrnet_w32", feature_location="", out_indices=(1, 2, 3, 4)),
        (32, 64, 128, 256),
        (4, 32),
    ),
    "mit-b1": Encoder(_mix_transformer, (64, 128, 320, 512), (4, 32)),
}
