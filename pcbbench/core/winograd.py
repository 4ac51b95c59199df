"""The transforms of Winograd's F(4x4, 3x3) convolution, each for a flattened square.

A tile of 4 x 4 outputs takes 36 multiplications for each pair of channels, in place of 144. In
fp32, wide convolutions already run at the processor's peak, so only less arithmetic is faster.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TILE, KERNEL = 4, 3
PATCH = TILE + KERNEL - 1
FEWEST_TILES = 16

_POINTS = 0, 1, -1, 2, -2  # and infinity


def _powers(count: int) -> NDArray[np.float64]:
    """Evaluates a polynomial of `count` coefficients at each point."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


def _on_both_axes(matrix: NDArray[Any]) -> NDArray[np.float32]:
    return np.kron(matrix, matrix).astype(np.float32)


OF_INPUT = _on_both_axes(np.linalg.inv(_powers(PATCH)).T)
OF_KERNEL = _on_both_axes(_powers(KERNEL))
OF_OUTPUT = _on_both_axes(_powers(TILE).T)
