"""Samples of a dataset that depend only on the seed, the epoch and their index."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcbbench.augmentation import presets
from pcbbench.augmentation.effects import apply_effects, preload
from pcbbench.augmentation.geometry import Size, draw_move, placing, warp
from pcbbench.augmentation.labels import move_objects
from pcbbench.augmentation.pixel_cache import PixelCache
from pcbbench.augmentation.presets import Preset
from pcbbench.augmentation.requirements import IGNORED, check_dataset
from pcbbench.augmentation.scenes import Scene, Scenes, as_rgb
from pcbbench.augmentation.sources import Layer, Sources
from pcbbench.core.checks import require_number
from pcbbench.core.columns import Floats, Ints
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.pixels import Rgb
from pcbbench.core.shapes import Shape


@dataclass(frozen=True, eq=False)
class Sample:
    """One augmented image.

    objects: for each box, its row in the augmenter's `instances`.
    sources: the rows of the images that it shows, four for a mosaic.
    steps: the steps that it was given.
    """

    image: Rgb
    template: Rgb | None
    label_map: NDArray[np.uint8] | None
    xyxy: Floats
    class_id: Ints
    shapes: list[Shape | None]
    objects: Ints
    sources: tuple[int, ...]
    steps: tuple[str, ...]


class Augmenter:
    """Makes samples of every image of `dataset`, so pass it one split.

    templates, label_maps, boxes, outlines: what a sample carries beside its image.
        `templates=None` gives one where all of a sample's images have one.
    cache_mb: how much memory may hold decoded pixels.
    """

    def __init__(
        self,
        dataset: Dataset,
        preset: str | Preset,
        *,
        seed: int = 0,
        templates: bool | None = False,
        label_maps: bool = False,
        boxes: bool = True,
        outlines: bool = False,
        cache_mb: int = 0,
    ) -> None:
        self.preset = presets.preset(preset)
        require_number("seed", seed, 0, 2**32 - 1, whole=True)
        require_number("cache_mb", cache_mb, 0, 2**30, whole=True)
        check_dataset(dataset, bool(templates), label_maps)
        self.seed = seed
        self._boxes, self._outlines = boxes, outlines
        needed = boxes or self.preset.layout == "crop"
        self.instances = dataset.to_instances() if needed else Instances.empty()
        maps = dataset.to_label_maps() if label_maps else None
        self._sources = Sources(dataset.images, maps, self.preset)
        self._scenes = Scenes(self._sources, self.instances)
        self._templates = None if templates is False else dataset.images.template
        keys = [(layer, row) for row in range(len(dataset)) for layer in self._layers([row])]
        self.cache = PixelCache(self._sources.decode, keys, cache_mb * 2**20)
        self.cached_share = len(self.cache) / len(keys)
        preload(self.preset.steps + self.preset.some_of)

    def sample(self, index: int, epoch: int = 0, plain: bool = False, span: int = 1) -> Sample:
        """A sample of image `index % len(dataset)`; larger indices give further variants.

        A mosaic's other images, and the defect of a crop, come from anywhere in the dataset.
        `plain` keeps the preset's layout and skips its steps. `span` multiplies a crop's side.
        """
        return self._make(index, epoch, None, {}, plain, span)

    def variants(self, row: int, count: int, partners: Sequence[int]) -> Iterator[Sample]:
        """Samples that all show image `row`, decoded once. Mosaics add only `partners`."""
        decoded = {(layer, row): self.cache[layer, row] for layer in self._layers([row])}
        return (self._make(row, number, partners, decoded) for number in range(count))

    def object_count(self, row: int) -> int:
        return self._scenes.offsets[row + 1] - self._scenes.offsets[row]

    def _make(
        self,
        index: int,
        epoch: int,
        partners: Sequence[int] | None,
        decoded: Mapping[tuple[Layer, int], NDArray[np.uint8]],
        plain: bool = False,
        span: int = 1,
    ) -> Sample:
        seeds = np.random.SeedSequence(self.seed, spawn_key=(int(epoch), int(index)))
        rng = np.random.Generator(np.random.PCG64(seeds))
        steps = () if plain else self._draw_steps(rng)
        scene = self._scenes.draw(index, partners, rng, span)
        width, height = self._sources.own_size(scene.rows[0])
        stretch = height / width if self.preset.layout == "resize" else 1
        matrix, size = draw_move(steps, scene.window, scene.size, stretch, rng)

        layers = {}
        for layer in self._layers(scene.rows):
            keys = [(layer, row) for row in scene.rows]
            pieces = [decoded[key] if key in decoded else self.cache[key] for key in keys]
            is_map = layer == "label_map"
            fill = IGNORED if is_map else self.preset.fill
            layers[layer] = warp(scene.canvas(pieces, fill), matrix, size, fill, nearest=is_map)
        label_map = layers.pop("label_map", None)
        image, *template = apply_effects(list(map(as_rgb, layers.values())), steps, rng)
        objects, xyxy, shapes = self._move_objects(scene, matrix, size)
        return Sample(
            image=image,
            template=template[0] if template else None,
            label_map=label_map,
            xyxy=xyxy,
            class_id=self.instances.class_id[objects],
            shapes=shapes,
            objects=objects,
            sources=tuple(scene.rows),
            steps=steps,
        )

    def _layers(self, rows: list[int]) -> list[Layer]:
        layers: list[Layer] = ["image"]
        if self._templates is not None and all(self._templates[row] for row in rows):
            layers.append("template")
        return layers if self._sources.label_maps is None else [*layers, "label_map"]

    def _draw_steps(self, rng: np.random.Generator) -> tuple[str, ...]:
        optional = self.preset.some_of
        subset = int(rng.integers(1, 2 ** len(optional))) if optional else 0
        chosen = [step for bit, step in enumerate(optional) if subset >> bit & 1]
        return tuple(dict.fromkeys([*self.preset.steps, *chosen]))

    def _move_objects(
        self, scene: Scene, matrix: Floats, size: Size
    ) -> tuple[Ints, Floats, list[Shape | None]]:
        if not self._boxes:
            return np.zeros(0, np.int64), np.zeros((0, 4)), []
        moved = []
        for row, corner in zip(scene.rows, scene.corners, strict=True):
            scaled, original = self._sources.size(row), self._sources.own_size(row)
            placed = matrix @ placing(*corner, scaled[0] / original[0], scaled[1] / original[1])
            own = slice(*self._scenes.offsets[row : row + 2])
            rules = self.preset.min_visible, self._outlines, self.preset.uncut
            moved.append(move_objects(self.instances, own, placed, size, *rules))
        if len(moved) == 1:
            return moved[0]
        rows, boxes, shapes = zip(*moved, strict=True)
        return np.concatenate(rows), np.concatenate(boxes), [s for own in shapes for s in own]
