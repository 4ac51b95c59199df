"""Load a dataset, with predictions and their outcomes, into FiftyOne."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

from pcbbench.audit.boards import with_boards
from pcbbench.core.dataset import Dataset
from pcbbench.core.memory import paused_collector
from pcbbench.core.problems import InputError, Problem, Problems
from pcbbench.core.staging import PathLike
from pcbbench.core.suppression import DEFAULT_THRESHOLD
from pcbbench.datasets.load import load
from pcbbench.evaluation.review import Review
from pcbbench.evaluation.scorer import Scorer
from pcbbench.evaluation.scoring import ScoredPixels
from pcbbench.formats.predictions import Keys, label_of
from pcbbench.formats.predictions.keys import require_sizes
from pcbbench.viewer.database import connected, require_fiftyone
from pcbbench.viewer.naming import Models, named_models


@dataclass(frozen=True)
class Shown:
    """One model. `field` holds its predictions, and the counts are those of `eval`."""

    field: str
    split: str
    protocol: str
    score_threshold: float | None
    escapes: int
    false_calls: int


@dataclass(frozen=True)
class Loaded:
    """dataset: the `fiftyone.Dataset`.

    views: the names of its saved views. `first_view` is the one to open.
    """

    dataset: Any
    images: int
    models: list[Shown]
    views: list[str]
    first_view: str | None
    problems: tuple[Problem, ...]
    skipped: tuple[str, ...]


def to_fiftyone(
    dataset: PathLike | Dataset, predictions: Models | None = None, **options: Any
) -> Any:
    """The persistent `fiftyone.Dataset` for `dataset`, with any earlier tags and corrections.

    The options are those of `load_into_fiftyone`. Problems graver than a note become warnings.
    """
    loaded = load_into_fiftyone(dataset, predictions, **options)
    for problem in loaded.problems:
        if problem.level != "note":
            examples = "".join(f"\n    {example}" for example in problem.examples)
            warnings.warn(f"{problem.count:,} {problem.message}{examples}", stacklevel=2)
    return loaded.dataset


@paused_collector()
def load_into_fiftyone(
    dataset: PathLike | Dataset,
    predictions: Models | None = None,
    *,
    split: str | None = None,
    protocol: str | None = None,
    score_threshold: float | None = None,
    max_detections: int | None = None,
    class_offset: int | None = None,
    image_key: Literal["id", "name"] | None = None,
    check: bool = True,
    board: str | None = None,
    name: str | None = None,
    **read_options: Any,
) -> Loaded:
    """Load every split, and lay the predictions against one.

    predictions: whatever `evaluate` takes, a list of paths, or a mapping from names to either.
    split to image_key: as for `evaluate`, but detections count from 0.25 by default.
    check, board: add what `check` finds.
    name: of the FiftyOne dataset. By default it is `pcbbench-` and the dataset's.
    read_options: the fields of `pcbbench.formats.ReadOptions`.
    """
    require_fiftyone()
    problems = Problems()
    whole = _read(dataset, board, read_options, problems)
    models = named_models(predictions)
    chosen = whole.split(split) if models or split else None
    least = DEFAULT_THRESHOLD if score_threshold is None else score_threshold
    reviews = []
    for _, source in models:
        assert chosen is not None
        keys = Keys(image_key, class_offset)
        scorer = Scorer(chosen, protocol, max_detections, score_threshold, keys, problems, whole)
        read = scorer.read_one_of_several(source) if len(models) > 1 else scorer.read(source)
        reviews.append(Review(scorer.score(read, label_of(source)), least))

    split = None if chosen is None else chosen.images.split[0]
    with connected():
        from pcbbench.viewer.publishing import publish

        named = [(model, review) for (model, _), review in zip(models, reviews, strict=True)]
        from_memory = isinstance(dataset, Dataset)
        stored, fields, views = publish(whole, named, split, check, name, from_memory, problems)

    shown = [
        Shown(
            field,
            review.dataset.images.split[0],
            review.scored.protocol,
            None if isinstance(review.scored, ScoredPixels) else least,
            int(review.escaped.sum()),
            int(review.false_call.sum()),
        )
        for field, review in zip(fields, reviews, strict=True)
    ]
    first, found = views[0] if split and views else None, whole.problems + problems.found()
    return Loaded(stored, len(whole), shown, views, first, found, whole.skipped)


def _read(
    dataset: PathLike | Dataset, board: str | None, read_options: dict[str, Any], problems: Problems
) -> Dataset:
    """Unrepaired, as `eval` takes it, so that a faulty label can be seen."""
    whole = with_boards(load(dataset, **{"repair": False, **read_options}), board, problems)
    if not len(whole):
        raise InputError(f"{whole.source}: the dataset has no images to show.")
    require_sizes(whole, "viewing needs")
    return whole
