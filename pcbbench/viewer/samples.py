"""Writing a new FiftyOne dataset as database documents, with no Python object for each label."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import Any

from bson import ObjectId

from pcbbench.audit.boards import known_boards
from pcbbench.core.dataset import Dataset
from pcbbench.core.instances import Instances
from pcbbench.core.label_maps import BACKGROUND, IGNORE
from pcbbench.core.progress import progress
from pcbbench.core.text import printable
from pcbbench.viewer import schema
from pcbbench.viewer.labels import LISTS, Document, labels_of
from pcbbench.viewer.layers import Layer, fields_of, outcome_attribute
from pcbbench.viewer.media import Medium
from pcbbench.viewer.record import Record, storable
from pcbbench.viewer.schema import Field

_AT_ONCE = 1000
_FIELDS = {
    "file": Field(str, "The image's file name"),
    "split": Field(str),
    "board": Field(str, "The physical board or source photo"),
    schema.ORIGINAL: Field(dict, "Where the image came from, for `pcbbench pull`"),
}


def reserved_names() -> set[str]:
    """What no layer may be called, even in a dataset that has no such field."""
    import fiftyone as fo

    own = {*_FIELDS, schema.TRUTH, schema.OUTLINES, schema.IGNORED, schema.PAIR, "groups"}
    return {*own, *dir(fo.Sample), *fo.core.odm.DatasetSampleDocument._fields}


def truth_fields(truth: Instances) -> dict[str, str]:
    """The fields that these objects need, with their types."""
    shapes = () if truth.shape is None else truth.shape
    outlined = sum(isinstance(shape, list) and bool(shape) for shape in shapes)
    if 0 < outlined < len(truth):
        return {schema.TRUTH: "Detections", schema.OUTLINES: "Polylines"}
    return {schema.TRUTH: "Polylines" if outlined else "Detections"}


def fill(
    stored: Any,
    record: Record,
    dataset: Dataset,
    truth: Instances,
    media: tuple[Sequence[Medium], Sequence[Medium | None]],
    layers: Mapping[str, Layer],
) -> None:
    """Give the empty FiftyOne dataset `stored` its fields and samples."""
    fields = _FIELDS | {name: Field(kind, "The labels") for name, kind in record.truth.items()}
    values = _labelled(record, dataset, truth, layers)
    if record.label_maps and _add_ignored(dataset, values):
        fields[schema.IGNORED] = Field("Detections", "Pixels that are not scored")
    for name, layer in layers.items():
        fields |= fields_of(layer, name, record)
        for row, own in layer.values.items():
            values[row] |= own
    if any(media[1]):
        stored.add_group_field(schema.PAIR, default=schema.IMAGE)
        stored.add_group_slice(schema.IMAGE, "image")
        stored.add_group_slice(schema.TEMPLATE, "image")
    else:
        stored.media_type = "image"
    schema.declare(stored, fields)

    documents = _documents(record, dataset, values, *media)
    batches = iter(lambda: list(islice(documents, _AT_ONCE)), [])
    total = len(dataset) + sum(map(bool, media[1]))
    for batch in progress(batches, total, "Loading FiftyOne", len):
        stored._sample_collection.insert_many(batch, ordered=False)


def _labelled(
    record: Record, dataset: Dataset, truth: Instances, layers: Mapping[str, Layer]
) -> list[Document]:
    ids = record.ids(schema.TRUTH_IDS, len(truth))
    labels = labels_of(truth, dataset.images, dataset.classes, ids)
    for name, layer in layers.items():
        attribute = outcome_attribute(name)
        record.leader = record.leader or (attribute if layer.outcomes else "")
        for own in (attribute, schema.OUTCOME) if record.leader == attribute else (attribute,):
            for outcomes in layer.outcomes.values():
                for row, outcome in outcomes:
                    labels[row][own] = outcome
    kinds = [(name, kind, LISTS[kind], kind[:-1]) for name, kind in record.truth.items()]
    return [
        {
            name: {"_cls": kind, key: [own for own in labels[start:stop] if own["_cls"] == single]}
            for name, kind, key, single in kinds
        }
        for start, stop in pairwise(truth.offsets(len(dataset)).tolist())
    ]


def _add_ignored(dataset: Dataset, values: list[Document]) -> bool:
    maps = dataset.to_label_maps()
    if not any(runs[:, 2].min(initial=0) == IGNORE for runs in maps.runs):
        return False
    only = dict.fromkeys(range(1, len(dataset.classes) + 1), BACKGROUND) | {IGNORE: 1}
    regions = replace(dataset, label_maps=maps.recoded(only)).to_instances()
    ids = [ObjectId() for _ in range(len(regions))]
    labels = labels_of(regions, dataset.images, [schema.IGNORED], ids)
    for own, (start, stop) in zip(values, pairwise(regions.offsets(len(dataset))), strict=True):
        own[schema.IGNORED] = {"_cls": "Detections", "detections": labels[start:stop]}
    return True


def _documents(
    record: Record,
    dataset: Dataset,
    values: list[Document],
    pictures: Sequence[Medium],
    templates: Sequence[Medium | None],
) -> Iterator[Document]:
    images, count, now = dataset.images, len(dataset), datetime.now(UTC)
    image_ids, template_ids, pair_ids = (
        record.ids(kind, count) for kind in (schema.IMAGE_IDS, schema.TEMPLATE_IDS, schema.PAIR_IDS)
    )
    same = {
        "tags": [],
        "created_at": now,
        "last_modified_at": now,
        "_media_type": "image",
        "_dataset_id": ObjectId(record.dataset_id),
    }
    boards, coco_ids, grouped = known_boards(images), images.id, any(templates)
    widths, heights, chance = images.width.tolist(), images.height.tolist(), random.Random()
    for row, (picture, template) in enumerate(zip(pictures, templates, strict=True)):
        shared = same | {
            "metadata": {"_cls": "ImageMetadata", "width": widths[row], "height": heights[row]},
            "file": printable(images.name[row]),
            "split": printable(images.split[row]),
            "board": boards[row] and printable(boards[row]),
        }
        origin = {} if coco_ids is None else {"coco_id": storable(coco_ids[row])}
        slices = [(schema.IMAGE, image_ids[row], picture, values[row])]
        slices += [(schema.TEMPLATE, template_ids[row], template, {})] if template else []
        for name, key, medium, own in slices:
            document = {
                "_id": key,
                "filepath": medium.shown,
                "_rand": 0.999 + chance.random() / 1000,  # FiftyOne's range, for shuffling
                schema.ORIGINAL: {"path": medium.original, **origin},
                **shared,
                **own,
            }
            if grouped:
                document[schema.PAIR] = {"_id": pair_ids[row], "_cls": "Group", "name": name}
            yield document
