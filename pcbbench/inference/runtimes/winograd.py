"""Winograd's convolution, written into an OpenVINO graph of fixed shape."""

from typing import Any

import numpy as np
import openvino
from numpy.typing import NDArray
from openvino import opset13 as ops

from pcbbench.core.winograd import FEWEST_TILES, KERNEL, OF_INPUT, OF_KERNEL, OF_OUTPUT, PATCH, TILE

_PLAIN = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1]}

# In pairs of channels. Below the first, the transforms cost what the products save. Below the
# second, the kernels fit a core's cache, and strips that fit beside them pay.
_FEWEST_PAIRS, _CACHED_PAIRS = 64 * 128, 128 * 128
_CACHED_STRIP_BYTES, _STRIP_BYTES = 2**20, 2**24


def use_winograd(graph: openvino.Model, most_bytes: int, threads: int) -> int:
    """Replace the convolutions that gain most, and give the bytes of their transformed kernels."""
    used = 0
    for node in sorted(filter(_gains, graph.get_ordered_ops()), key=_pixels, reverse=True):
        kernels = node.input_value(1).get_node().get_data()
        size = kernels.nbytes * PATCH**2 // KERNEL**2
        if used + size <= most_bytes:
            node.output(0).replace(_convolve(node.input_value(0), kernels, threads).output(0))
            used += size
    return used


def _pixels(node: openvino.Node) -> int:
    batch, _, height, width = node.get_output_shape(0)
    return int(batch * height * width)


def _gains(node: openvino.Node) -> bool:
    if node.get_type_name() != "Convolution" or node.get_output_partial_shape(0).is_dynamic:
        return False
    source = node.input_value(1).get_node()
    outputs, inputs, *kernel = node.input_value(1).get_shape()
    return (
        source.get_type_name() == "Constant"
        and source.get_element_type() == openvino.Type.f32
        and kernel == [KERNEL, KERNEL]
        and all(node.get_attributes()[name] == value for name, value in _PLAIN.items())
        and outputs * inputs >= _FEWEST_PAIRS
        and min(outputs, inputs) >= 64
        and _pixels(node) >= FEWEST_TILES * TILE**2
    )


def _convolve(x: openvino.Output, kernels: NDArray[np.float32], threads: int) -> openvino.Node:
    batch, inputs, height, width = x.get_shape()
    outputs = len(kernels)
    pixels = ops.reshape(ops.transpose(x, [0, 2, 3, 1]), [-1, inputs], False)
    transformed = OF_KERNEL @ kernels.transpose(2, 3, 1, 0).reshape(KERNEL**2, -1)
    weights = ops.constant(transformed.reshape(PATCH**2, inputs, outputs))
    patches, tile, place = _layout(batch, height, width)
    across = -(-width // TILE)
    budget = _CACHED_STRIP_BYTES * threads if inputs * outputs <= _CACHED_PAIRS else _STRIP_BYTES
    step = across * max(budget // (across * PATCH**2 * inputs * 4), 1)
    strips = []
    for first in range(0, patches.shape[1], step):
        own = patches[:, first : first + step]
        count = own.shape[1]
        spectra = _product(OF_INPUT, _rows(pixels, own), [PATCH**2, count, inputs])
        tiles = _product(OF_OUTPUT, ops.matmul(spectra, weights, False, False), [-1, outputs])
        inside = (first <= tile) & (tile < first + count)
        strips.append(_rows(tiles, (place * count + tile - first)[inside]))
    joined = ops.reshape(ops.concat(strips, 0), [batch, height, width, outputs], False)
    # This changes no value. It takes in the bias and the activation, and keeps channels last.
    ones = np.ones((outputs, 1, 1, 1, 1), np.float32)
    planar = ops.transpose(joined, [0, 3, 1, 2])
    return ops.group_convolution(planar, ones, [1, 1], [0, 0], [0, 0], [1, 1])


def _layout(batch: int, height: int, width: int) -> tuple[NDArray[Any], ...]:
    """The pixels `(36, tiles)` that each tile reads, then each pixel's tile and its place there."""
    down, across = -(-height // TILE), -(-width // TILE)
    dy, dx, image, row, column = np.ogrid[:PATCH, :PATCH, :batch, :down, :across]
    y, x = TILE * row + dy - 1, TILE * column + dx - 1
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    # Gather gives zeros for an index out of range, which is the padding.
    patches = np.where(inside, (image * height + y) * width + x, batch * height * width)
    image, y, x = np.indices((batch, height, width))
    tile = (image * down + y // TILE) * across + x // TILE
    return patches.reshape(PATCH**2, -1), tile, y % TILE * TILE + x % TILE


def _rows(table: openvino.Node, rows: NDArray[Any]) -> openvino.Node:
    return ops.gather(table, rows.astype(np.int32), 0)


def _product(matrix: NDArray[np.float32], x: openvino.Node, shape: list[int]) -> openvino.Node:
    """`matrix` applied along the first axis of `x`."""
    flat = ops.reshape(x, [matrix.shape[1], -1], False)
    return ops.reshape(ops.matmul(matrix, flat, False, False), shape, False)
