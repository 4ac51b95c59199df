"""What a dataset needs before samples can be made of it."""

from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.splits import TRAINED_ON

IGNORED = 255
"""The value of padding and other ignored pixels in a sample's label map."""


def training_split(dataset: Dataset) -> str:
    """train, else trainval, else the only split."""
    splits = list(dataset.images.split_sizes)
    for name in [*TRAINED_ON, *splits[: len(splits) == 1]]:
        if name in splits:
            return name
    raise InputError(
        f"{dataset.source}: there is no train split among {', '.join(splits) or 'its images'}."
        " Make one with `pcbbench split`."
    )


def check_dataset(dataset: Dataset, templates: bool, label_maps: bool) -> None:
    source, images = dataset.source or "the dataset", dataset.images
    if not len(dataset):
        raise InputError(f"{source}: there are no images to make samples of.")
    if label_maps and len(dataset.classes) >= IGNORED:
        raise InputError(
            f"{source}: masks hold at most {IGNORED - 1} classes, not {len(dataset.classes)}."
            " Merge or drop some."
        )
    needs = [(images.path, "file", "Put the images beside their labels.")]
    if templates:
        needs.append((images.template, "template", "Add them, or go without templates."))
    for paths, what, fix in needs:
        lacking = images.name if paths is None else images.name[[not path for path in paths]]
        if len(lacking):
            raise InputError(
                f"{source}: {len(lacking):,} images have no {what}, such as {lacking[0]}. {fix}"
            )
