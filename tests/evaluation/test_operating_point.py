from dataclasses import replace

import numpy as np
import pytest

from pcbbench import InputError, evaluate
from pcbbench.evaluation.scorer import Scorer
from pcbbench.metrics.outcomes import Outcome, outcomes_at
from tests.metrics.scenes import boxes, dataset_of, random_scene

P, Q, R = (0, 0, 40, 40), (100, 0, 140, 40), (0, 100, 20, 120)
TRUTH = boxes(
    *((0, 0, *P), (0, 1, *Q), (0, 0, *R), (1, 1, *P), (3, 0, *P)), crowd=[False] * 4 + [True]
)
DATASET = dataset_of(TRUTH, 4, "ab", board=["x", "x", "y", "z"])
FOUND = boxes(
    (0, 0, *P, 0.9),
    (0, 0, *P, 0.8),
    (0, 0, *Q, 0.7),
    (0, 0, 10, 100, 30, 120, 0.6),
    (1, 1, *P, 0.2),
    (2, 1, *P, 0.5),
    (3, 0, 0, 0, 9, 9, 0.9),
)


def test_every_object_has_its_outcome():
    outcomes = outcomes_at(Scorer(DATASET)(FOUND).matching, 0.5)
    assert [Outcome(k).name for k in outcomes.found] == [
        *("CORRECT", "DUPLICATE", "WRONG_CLASS", "BADLY_PLACED"),
        *("DROPPED", "BACKGROUND", "IGNORED"),
    ]
    assert [Outcome(k).name for k in outcomes.truth] == [
        *("CORRECT", "WRONG_CLASS", "BADLY_PLACED", "MISSED", "IGNORED")
    ]
    assert outcomes.partner.tolist() == [0, 0, 1, 2, -1, -1, 4]


def test_the_figures_of_a_worked_example():
    evaluation = evaluate(DATASET, FOUND, score_threshold=0.5, opportunities=250)
    point = evaluation.operating_point
    assert evaluation.metrics == evaluate(DATASET, FOUND).metrics
    assert point.overall == pytest.approx(
        {"objects": 4, "detections": 5, "correct": 1, "precision": 0.2, "recall": 0.25, "f1": 2 / 9}
        | {"escapes": 2, "escape_rate": 0.5, "escape_ppm": 2000}
        | {"false_calls": 2, "false_calls_per_defect": 0.5, "false_call_ppm": 2000}
    )
    assert list(point.errors.values()) == [1] * 5
    assert evaluation.confusion.counts == [[1, 0, 1], [1, 0, 1], [2, 1, 0]]
    assert [own["escapes"] for own in point.per_size.values()] == [1, 1, 0]
    assert point.per_image == (
        {"count": 4, "defective": 2, "with_escape": 2, "with_false_call": 2}
        | {"defective_passed": 1, "good_failed": 1, "first_pass_yield": 0.5}
        | {"escapes_each": 0.5, "false_calls_each": 0.5}
    )
    assert (point.per_board["count"], point.per_board["defective_passed"]) == (3, 0)


@pytest.mark.parametrize("protocol", ["coco", "voc12", "yolov5", "deeppcb"])
@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_is_the_same_as_dropping_detections(protocol, seed):
    dataset, found = random_scene(seed)
    options = {"protocol": protocol, "score_threshold": 0.5}
    ours = evaluate(dataset, found, **options)
    dropped = evaluate(dataset, found.take(found.score >= 0.5), **options)
    assert ours.operating_point == dropped.operating_point
    counts, overall = np.array(ours.confusion.counts), ours.operating_point.overall
    assert counts.min() >= 0
    assert (counts.trace(), counts[:-1].sum()) == (overall["correct"], overall["objects"])


def test_the_escape_threshold_is_chosen_on_another_split():
    rows = [(image, 0, 50 * k, 0, 50 * k + 40, 40) for image in (0, 1) for k in range(5)]
    dataset = dataset_of(boxes(*rows), split=["val", "test"])
    val = boxes(*((*row, score) for row, score in zip(rows, [0.9, 0.8, 0.6, 0.3], strict=False)))
    test = boxes(*((*row, 0.35 + k / 10) for k, row in enumerate(rows[:5])))
    for limit, threshold, escapes in [(0.2, 0.3, 0), (0.39, 0.3, 0), (0.4, 0.6, 3)]:
        point = evaluate(dataset, test, escape_limit=limit, calibration=val).operating_point
        assert (point.score_threshold, point.overall["escapes"]) == (threshold, escapes)
        assert point.chosen_on == "val"
    with pytest.raises(InputError, match="1 of 5 defects in val"):
        evaluate(dataset, test, escape_limit=0.1, calibration=val)
    with pytest.raises(InputError, match="the split that is scored"):
        evaluate(dataset, test, escape_limit=0.2, calibration=test, calibration_split="test")


@pytest.mark.parametrize("protocol", ["coco", "deeppcb", "semantic"])
def test_a_slice_scores_as_its_images_alone(protocol):
    whole, found = random_scene(3, count=8)
    images = replace(whole.images, split=["test"] * 7 + ["train"], board=list("xyzxyzxx"))
    whole, found = replace(whole, images=images), found.take(found.image < 7)
    slices = evaluate(whole, found, protocol=protocol, by=["board", "seen"]).slices
    assert slices["seen"]["seen"] == slices["board"]["x"]
    for figures, rows in [(slices["board"]["y"], [1, 4]), (slices["seen"]["unseen"], [1, 2, 4, 5])]:
        alone = evaluate(whole.take(rows), found.of_images(np.array(rows), 7), protocol=protocol)
        main = next(iter(alone.metrics))
        assert (figures["images"], figures[main]) == (len(rows), pytest.approx(alone.metrics[main]))


def test_a_curves_mean_is_its_ap():
    evaluation = evaluate(*random_scene(2), curves=True)
    assert list(evaluation.curves) == ["a", "b", "c"]
    for name, curve in evaluation.curves.items():
        assert np.mean(curve) == pytest.approx(evaluation.per_class[name]["ap50"])


@pytest.mark.parametrize(
    ("next_lower", "expected"), [(0.2, 0.545), (0.5451, 0.5452), (0.5452259, 0.545225)]
)
def test_a_chosen_threshold_can_be_typed_as_it_is_shown(next_lower, expected):
    dataset = dataset_of(boxes((0, 0, *P), (1, 0, *P)), split=["val", "test"])
    found = boxes((0, 0, *P, 0.545225977897644), (0, 0, *Q, next_lower))
    point = evaluate(dataset, found, escape_limit=0, calibration=found).operating_point
    assert point.score_threshold == float(f"{point.score_threshold:g}") == expected


def test_the_cap_warns_only_when_it_cuts_calls():
    def level(**options):
        (problem,) = evaluate(DATASET, FOUND, max_detections=3, **options).problems
        return problem.level

    assert (level(), level(score_threshold=0.65)) == ("warning", "note")
