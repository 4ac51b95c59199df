"""Batches in an order that the seed fixes, so that a run can resume and be sharded."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader

from pcbbench.core.checks import require_number
from pcbbench.training.data import AugmentedDataset, Batch, Key
from pcbbench.training.stitching import grid_side


@dataclass
class _Order:
    """The keys of one rank's batch at each of `steps`."""

    samples: int
    batch_size: int
    seed: int
    shuffle: bool
    rank: int
    world_size: int
    steps: Iterable[int] = ()
    plain: bool = False
    span: int = 1

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.samples // (self.batch_size * self.world_size))

    def __iter__(self) -> Iterator[list[Key]]:
        per_step, per_epoch = self.batch_size * self.world_size, self.steps_per_epoch
        for epoch, steps in itertools.groupby(self.steps, lambda step: step // per_epoch):
            order = np.arange(self.samples)
            if self.shuffle:
                rng = np.random.default_rng([self.seed, epoch])
                # The last batch is filled with further variants of random samples.
                extra = np.arange(self.samples, per_epoch * per_step) + rng.integers(self.samples)
                order = np.append(rng.permutation(order), extra)
            for step in steps:
                start = step % per_epoch * per_step
                own = order[start : start + per_step][self.rank :: self.world_size]
                if len(own):
                    yield self._keys(epoch, step, own.tolist())

    def _keys(self, epoch: int, step: int, indices: list[int]) -> list[Key]:
        """Half of the grids are each one wide crop. An odd one is so at every second step."""
        per_grid = self.span**2
        replaced = (len(indices) // per_grid + step % 2) // 2 * per_grid
        wide = [Key(epoch, index, self.plain, self.span) for index in indices[:replaced:per_grid]]
        return wide + [Key(epoch, index, self.plain) for index in indices[replaced:]]


class Loader(Generic[Batch]):
    """Batches of a dataset. Each `for` loop over it is the next epoch.

    batch_size: samples per rank. Together, the ranks see the same samples at each step as one
        process would with `batch_size * world_size`.
    shuffle: if set, every batch is full. If not, each sample comes exactly once, in order.
    workers, pin_memory, start_method: as for torch's DataLoader; none changes a batch.
    """

    def __init__(
        self,
        data: AugmentedDataset[Any, Batch],
        batch_size: int,
        *,
        shuffle: bool = True,
        workers: int = 0,
        rank: int = 0,
        world_size: int = 1,
        pin_memory: bool = False,
        start_method: str | None = None,
    ) -> None:
        require_number("batch_size", batch_size, 1, 2**16, whole=True)
        require_number("workers", workers, 0, 1024, whole=True)
        require_number("world_size", world_size, 1, 2**16, whole=True)
        require_number("rank", rank, 0, world_size - 1, whole=True)
        self.data = data
        self.epoch = 0
        self._order = _Order(len(data), batch_size, data.augmenter.seed, shuffle, rank, world_size)
        self._batches = DataLoader(
            data,
            batch_sampler=self._order,
            collate_fn=data.collate,
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=_use_one_thread,
            multiprocessing_context=start_method if workers else None,
            pin_memory=pin_memory,
            generator=torch.Generator(),  # or each pass would draw from the model's random state
        )

    def __len__(self) -> int:
        """Steps in an epoch."""
        return self._order.steps_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        self.epoch += 1
        return self.steps((self.epoch - 1) * len(self), self.epoch * len(self))

    def steps(
        self, start: int = 0, stop: int | None = None, *, plain: bool = False, wide: int = 1
    ) -> Iterator[Batch]:
        """The batches from step `start`, counted across epochs, until `stop` or for ever.

        Use one iterator at a time. Skipped steps cost nothing. `plain` keeps the preset's layout,
        and leaves out its flips and other changes. `wide` is a schedule's `stitch`: half of the
        grids that a batch of crops is stitched into will then each show one wide crop. Its boxes
        are in place only once the batch is `stitched`.
        """
        require_number("start", start, 0, 2**62, whole=True)
        self._order.steps = range(start, 2**62 if stop is None else stop)
        self._order.plain = plain
        self._order.span = self._span(wide)
        yield from self._batches

    def _span(self, stitch: int) -> int:
        """1 where a wide crop would be longer than the usual image, and so largely padding."""
        preset, images = self.data.augmenter.preset, self.data.dataset.images
        span = grid_side(self._order.batch_size, stitch, self.data.masks)
        usual = preset.scale * np.median(np.maximum(images.width, images.height))
        return span if preset.layout == "crop" and span * preset.size <= usual else 1


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
