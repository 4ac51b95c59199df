"""The decoders other than UNet's."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcbbench.models.layers import conv, normed


def resized(x: Tensor, size: Sequence[int]) -> Tensor:
    if x.shape[2:] == tuple(size):
        return x
    scaled: Tensor = functional.interpolate(x, size, mode="bilinear")
    return scaled


class FPNDecoder(nn.Module):
    """Each map is narrowed, and added to the coarser ones on the way up."""

    def __init__(self, inputs: Sequence[int], width: int) -> None:
        super().__init__()
        self.channels = width
        self.narrow = nn.ModuleList(normed(conv(own, width, bias=False)) for own in inputs)
        self.blocks = nn.ModuleList(normed(conv(width, width, 3, bias=False)) for _ in inputs[1:])

    def forward(self, *maps: Tensor) -> Tensor:
        narrowed: list[Tensor] = [layer(x) for layer, x in zip(self.narrow, maps, strict=True)]
        x = narrowed.pop()
        for block, finer in zip(self.blocks, reversed(narrowed), strict=True):
            x = block(finer + resized(x, finer.shape[2:]))
        return x


class _Pyramid(nn.Module):
    """Branches whose outputs are resized to the first one's and merged.

    Each branch reads a map of its own, or all read the only one.
    """

    def __init__(self, branches: Iterable[nn.Module], merge: nn.Module) -> None:
        super().__init__()
        self.branches, self.merge = nn.ModuleList(branches), merge

    def forward(self, *maps: Tensor) -> Tensor:
        maps = maps * len(self.branches) if len(maps) == 1 else maps
        outputs = [branch(x) for branch, x in zip(self.branches, maps, strict=True)]
        size = outputs[0].shape[2:]
        merged: Tensor = self.merge(torch.cat([resized(x, size) for x in outputs], 1))
        return merged


def _pooled(size: int, convolution: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(nn.AdaptiveAvgPool2d(size), normed(convolution))


class HRNetDecoder(_Pyramid):
    def __init__(self, inputs: Sequence[int]) -> None:
        total = sum(inputs)
        super().__init__((nn.Identity() for _ in inputs), normed(conv(total, total)))
        self.channels = total


class SegFormerDecoder(_Pyramid):
    channels = 256

    def __init__(self, inputs: Sequence[int]) -> None:
        merge = normed(conv(len(inputs) * 256, 256, bias=False))
        super().__init__((conv(width, 256) for width in inputs), merge)


class PSPDecoder(_Pyramid):
    channels = 512

    def __init__(self, inputs: Sequence[int]) -> None:
        (deep,) = inputs
        pools = (_pooled(size, conv(deep, 512, bias=False)) for size in (1, 2, 3, 6))
        merge = normed(conv(deep + 4 * 512, 512, 3, bias=False)).append(nn.Dropout2d(0.1))
        super().__init__([nn.Identity(), *pools], merge)


class ASPP(_Pyramid):
    """Atrous spatial pyramid pooling."""

    def __init__(self, inputs: int) -> None:
        dilated = (normed(conv(inputs, 256, 3, dilation=rate)) for rate in (6, 12, 18))
        branches = [normed(conv(inputs, 256)), *dilated, _pooled(1, conv(inputs, 256))]
        super().__init__(branches, normed(conv(5 * 256, 256)))


class DeepLabDecoder(_Pyramid):
    channels = 256

    def __init__(self, inputs: Sequence[int]) -> None:
        fine, deep = inputs
        merge = nn.Sequential(
            normed(conv(48 + 256, 256, 3)),
            nn.Dropout(0.5),
            normed(conv(256, 256, 3)),
            nn.Dropout(0.1),
        )
        super().__init__([normed(conv(fine, 48)), ASPP(deep)], merge)
