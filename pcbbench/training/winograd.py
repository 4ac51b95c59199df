"""Wide 3x3 convolutions and their gradients by Winograd's method, for training in fp32 on a CPU."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcbbench.core import winograd
from pcbbench.core.winograd import FEWEST_TILES, KERNEL, PATCH, TILE

# With fewer channels, or maps too large for the cache, the transforms cost what the products save.
_FEWEST_CHANNELS = 128
_MOST_INPUTS = 2**23

_OF_INPUT, _OF_KERNEL, _OF_OUTPUT = map(
    torch.tensor, (winograd.OF_INPUT, winograd.OF_KERNEL, winograd.OF_OUTPUT)
)


def use_winograd(model: nn.Module) -> None:
    """Reroute the convolutions that can gain. Their weights keep their names and meaning."""
    for layer in model.modules():
        if type(layer) is nn.Conv2d and _can_gain(layer):
            layer.forward = partial(_forward, layer)  # type: ignore[method-assign]


def _can_gain(layer: nn.Conv2d) -> bool:
    plain = layer.stride == layer.dilation == layer.padding == (1, 1) and layer.groups == 1
    wide = min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
    return plain and wide and layer.kernel_size == (KERNEL, KERNEL)


def _forward(layer: nn.Conv2d, x: Tensor) -> Tensor:
    count, _, height, width = x.shape
    tiles = count * (height // TILE) * (width // TILE)
    if height % TILE or width % TILE or tiles < FEWEST_TILES or x.numel() > _MOST_INPUTS:
        return nn.Conv2d.forward(layer, x)
    y: Tensor = _Convolution.apply(x, layer.weight)
    return y if layer.bias is None else y.add_(layer.bias[:, None, None])


class _Convolution(torch.autograd.Function):
    """Autograd's own gradient of overlapping patches would cost more than is saved."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        count, channels, height, width = x.shape
        padded = functional.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        patches = padded.unfold(1, PATCH, TILE).unfold(2, PATCH, TILE).movedim(3, 5)
        inputs = (_OF_INPUT @ patches.reshape(-1, PATCH**2, channels)).transpose(0, 1)
        kernels = (_OF_KERNEL @ weight.permute(0, 2, 3, 1).flatten(1, 2)).transpose(0, 1)
        context.save_for_backward(inputs, kernels)
        tiles = _OF_OUTPUT @ (inputs @ kernels.mT).flatten(1)
        # Filled through a view, since later layers may not change a view that we return.
        y = torch.empty(count, len(weight), height, width, memory_format=torch.channels_last)
        places = _tiles_of(y)
        places.copy_(tiles.view(places.shape))
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        inputs, kernels = context.saved_tensors
        count, outputs, height, width = gradient.shape
        products = _OF_OUTPUT.T @ _tiles_of(gradient).reshape(TILE**2, -1)
        products = products.view(PATCH**2, -1, outputs)
        of_weight = _OF_KERNEL.T @ (products.mT @ inputs).flatten(1)
        of_weight = of_weight.view(KERNEL, KERNEL, outputs, -1).permute(2, 3, 0, 1)
        patches = _OF_INPUT.T @ (products @ kernels).flatten(1)
        padded = _summed(patches.view(PATCH, PATCH, count, height // TILE, width // TILE, -1))
        return padded[:, :, 1 : height + 1, 1 : width + 1], of_weight


def _tiles_of(maps: Tensor) -> Tensor:
    """A view `(row in tile, column in tile, image, tile's row, tile's column, channel)`."""
    return maps.unfold(2, TILE, TILE).unfold(3, TILE, TILE).permute(4, 5, 0, 2, 3, 1)


def _summed(patches: Tensor) -> Tensor:
    """Maps in which each patch lies on its tile, and spills into the next down and across."""
    count, rows, columns, channels = patches.shape[2:]
    maps = patches.new_zeros(count, (rows + 1) * TILE, (columns + 1) * TILE, channels)
    tiles = _tiles_of(maps.permute(0, 3, 1, 2))
    for down, strip in enumerate(torch.split(patches, TILE, 0)):
        for across, part in enumerate(torch.split(strip, TILE, 1)):
            reached = tiles[: part.shape[0], : part.shape[1]]
            reached[:, :, :, down : down + rows, across : across + columns].add_(part)
    return maps.permute(0, 3, 1, 2)
