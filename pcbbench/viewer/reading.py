"""Read a FiftyOne dataset back, with its tags and corrections."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pcbbench.core.dataset import Dataset
from pcbbench.core.memory import paused_collector
from pcbbench.core.problems import InputError
from pcbbench.viewer.assembling import Entry, assemble
from pcbbench.viewer.database import connected
from pcbbench.viewer.labels import Document, labels_in
from pcbbench.viewer.lookup import find, image_ids, settle_tags
from pcbbench.viewer.record import Record
from pcbbench.viewer.schema import IGNORED, ORIGINAL, TEMPLATE


@dataclass(frozen=True)
class ReadBack:
    """name: of the FiftyOne dataset.

    edited: the images that were tagged or corrected, as `split/name`.
    tags: for each tag, the images that have it, themselves or on an object.
    """

    dataset: Dataset
    name: str
    edited: list[str]
    tags: dict[str, list[str]]


def from_fiftyone(source: Any, **selection: Any) -> Dataset:
    """The images and labels as they now are in FiftyOne. `convert` writes them in any format.

    The arguments are those of `read_back`.
    """
    return read_back(source, **selection).dataset


@paused_collector()
def read_back(
    source: Any,
    *,
    tags: Collection[str] = (),
    drop_tags: Collection[str] = (),
    accept_tags: Collection[str] = (),
    edited: bool = False,
    view: str | None = None,
) -> ReadBack:
    """Each image that is chosen comes with all its labels, even where a view hides some.

    source: a FiftyOne dataset, view or name, or the path or name that `view` was given.
    tags: only images that have one of these, themselves or on an object.
    drop_tags: leave out the images, and the objects, that have one of these.
    accept_tags: predictions with one of these become labels.
    edited: only images that were tagged or corrected.
    view: only the images of this saved view.
    """
    with connected():
        collection, record = find(source, view)
        stored, shown = collection._root_dataset, image_ids(collection)
        groups = _groups(stored)
    if shown is not None:
        groups = [group for group in groups if any(str(own["_id"]) in shown for own in group)]
    pictures = [_Picture.of(group, record) for group in groups]

    known = {tag for picture in pictures for tag in picture.every_tag}
    on_calls = {tag for p in pictures for label in p.predictions for tag in _tags(label)}
    only, dropped = (settle_tags(stored.name, own, known) for own in (tags, drop_tags))
    accepted = settle_tags(stored.name, accept_tags, on_calls)
    chosen = [
        picture
        for picture in pictures
        if not (picture.tags & dropped)
        and (not only or picture.every_tag & only)
        and (picture.edited or not edited)
    ]
    if not chosen:
        raise InputError(f"{stored.name}: no image is left to read. Loosen the selection.")
    dataset = assemble([own.entry(dropped, accepted) for own in chosen], record, stored.name)

    names = dataset.images.full_name
    tagged = defaultdict(list)
    for name, picture in zip(names, chosen, strict=True):
        for tag in picture.every_tag:
            tagged[tag].append(name)
    changed = [name for name, picture in zip(names, chosen, strict=True) if picture.edited]
    return ReadBack(dataset, stored.name, changed, dict(sorted(tagged.items())))


def _groups(stored: Any) -> list[list[Document]]:
    """Each image's sample, followed by its template's if it has one."""
    import fiftyone as fo

    unread = dict.fromkeys(
        ["_rand", *stored.get_field_schema(embedded_doc_type=fo.Segmentation)], 0
    )
    groups: dict[object, list[Document]] = defaultdict(list)
    templates = []
    for sample in stored._sample_collection.find({}, unread).sort("_id"):
        group = sample.get(stored.group_field) or {}
        if group.get("name") == TEMPLATE:
            templates.append((group["_id"], sample))
        else:
            groups[group.get("_id", sample["_id"])].append(sample)
    for key, template in templates:
        if key in groups:
            groups[key].insert(1, template)
    return list(groups.values())


def _tags(document: Document) -> set[str]:
    return set(document.get("tags") or ())


@dataclass(frozen=True)
class _Picture:
    sample: Document
    template: Document | None
    labels: list[Document]
    predictions: list[Document]
    tags: set[str]
    every_tag: set[str]
    edited: bool

    @classmethod
    def of(cls, group: list[Document], record: Record) -> "_Picture":
        sample, *others = group
        labels = [label for name in record.truth for label in labels_in(sample.get(name))]
        rest = (value for name, value in sample.items() if name not in (*record.truth, IGNORED))
        predictions = [label for value in rest for label in labels_in(value)]
        tags = set().union(*map(_tags, group))
        every_tag = tags.union(*(own["tags"] for own in labels + predictions if own.get("tags")))
        ours = sample.get(ORIGINAL) is not None
        edited = not ours or any(own["last_modified_at"] != own["created_at"] for own in group)
        template = others[0] if others else None
        return cls(sample, template, labels, predictions, tags, every_tag, edited)

    def entry(self, dropped: set[str], accepted: set[str]) -> Entry:
        calls = [own | {"confidence": None} for own in self.predictions if _tags(own) & accepted]
        labels, ignored = (
            [label for label in own if not (dropped and _tags(label) & dropped)]
            for own in (self.labels + calls, labels_in(self.sample.get(IGNORED)))
        )
        template = _file_of(self.template) if self.template else None
        return Entry(self.sample, _file_of(self.sample), template, labels, ignored)


def _file_of(sample: Document) -> str | None:
    """A sample that the user added has no `original`."""
    path: str | None = (sample.get(ORIGINAL) or {"path": sample["filepath"]}).get("path")
    return path
