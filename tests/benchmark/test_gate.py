"""The results come from real runs of a model that reads the boards' colours."""

import json
import time
from dataclasses import dataclass, field

import pytest

from pcbbench import InputError, Instances, LabelMaps, gate, read_result, run
from tests.augmentation.boards import CLASSES, box_of, make_boards, painted

BOARDS = 4


@dataclass
class ByColour:
    name: str
    task: str = "detection"
    blind_to: int | None = None
    score: float = 0.9
    delay: float = 0.0
    classes: tuple = CLASSES
    uses_template: bool = False
    details: dict = field(default_factory=dict)

    def __call__(self, images, templates):
        time.sleep(self.delay)
        (image,) = images
        seen = [k for k in range(3) if k != self.blind_to]
        if self.task == "segmentation":
            return LabelMaps.from_arrays([sum((k + 1) * painted(image, k) for k in seen)])
        boxes = [box_of(painted(image, k)) for k in seen]
        return Instances([0] * len(seen), boxes, seen, [self.score] * len(seen))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    boards = make_boards(folder / "boards", "masks", ("test",) * BOARDS + ("val",))
    models = [
        ByColour("good"),
        ByColour("blind", blind_to=2),
        ByColour("timid", score=0.1),
        ByColour("slow", delay=0.05),
        ByColour("masks", "segmentation"),
        ByColour("blind-masks", "segmentation", blind_to=2),
    ]
    run(models, boards, folder, report=False)
    run(ByColour("on-val"), boards, folder, split="val", report=False)
    return folder


@pytest.fixture
def edited(runs, tmp_path):
    """`edited("good", {"metrics.map": 0.5})` is a copy of that result with these values."""

    def write(name, changes):
        result = json.loads((runs / name / "result.json").read_text())
        for key, value in changes.items():
            *path, last = key.split(".")
            table = result
            for step in path:
                table = table[step]
            table[last] = value
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        file.write_text(json.dumps(result))
        return file

    return write


def regressions(*results, **options):
    return {check.name: check.value for check in gate(*results, **options).regressions}


def test_a_result_is_not_gated_against_its_own_file(runs):
    with pytest.raises(InputError, match="could not fail"):
        gate(runs / "good" / "result.json", runs / "good")


def test_an_equal_or_better_result_passes(runs, edited, command):
    done = command("gate", edited("good", {}), "--against", runs / "good", "--json")
    verdict = json.loads(done.stdout)
    assert (verdict["passed"], verdict["not_compared"]) == (True, [])
    kinds = {check["kind"] for check in verdict["checks"]}
    assert kinds == {"overall", "class", "escapes", "false_calls", "latency"}
    assert gate(read_result(runs / "good" / "result.json"), runs / "blind", speed="skip").passed


def test_a_planted_accuracy_regression_is_caught(runs, command, tmp_path):
    two_thirds = pytest.approx(2 / 3)
    assert regressions(runs / "blind", runs / "good", speed="skip") == {
        **dict.fromkeys(["map", "map50", "map75"], two_thirds),
        "blue ap": 0,
        "blue ap50": 0,
        "escapes": BOARDS,
    }
    summary = tmp_path / "summary.md"
    options = "--against", runs / "good", "--speed", "skip", "--summary", summary
    assert "Gate failed: blind, 6 of 11" in command("gate", runs / "blind", *options, code=1).stdout
    text = summary.read_text()
    assert "| mAP | 1.0000 | 0.6667 | -0.3333 | 0.9950 | REGRESSED |" in text
    assert "| escapes | 0 | 4 | +4 | 0 | REGRESSED |" in text
    assert "Latency was not compared, as asked." in text


def test_a_planted_speed_regression_is_caught(runs, command):
    assert list(regressions(runs / "slow", runs / "good")) == ["median latency, ms"]
    command("gate", runs / "slow", "--against", runs / "good", code=1)
    command("gate", runs / "good", "--against", runs / "slow", "--speed", "require")


def test_escapes_catch_scores_that_sank_with_their_order_kept(runs):
    assert regressions(runs / "timid", runs / "good", speed="skip") == {"escapes": 3 * BOARDS}
    assert gate(runs / "timid", runs / "good", speed="skip", escapes=3 * BOARDS).passed


def test_masks_are_gated_by_iou(runs, edited):
    verdict = gate(runs / "blind-masks", runs / "masks", speed="skip")
    found = {check.name: check.value for check in verdict.regressions}
    assert found["blue iou"] == 0
    assert found["miou_defects"] == pytest.approx(2 / 3)
    assert "Escapes and false calls were not compared" in verdict.not_compared[0]
    absent = {"per_class.blue.pixels": 0}
    called, clear = (edited("masks", absent | {"per_class.blue.iou": iou}) for iou in (0, None))
    assert gate(clear, called).passed


@pytest.mark.parametrize(
    ("key", "stored", "worst", "worse", "loosened"),
    [
        ("metrics.map50", 0.7, 0.695, 0.6949, {"overall": 0.006}),
        ("per_class.red.ap", 0.7, 0.68, 0.6799, {"per_class": 0.03}),
        ("operating_point.overall.escapes", 2, 2, 3, {"escapes": 1}),
        ("operating_point.overall.false_calls", 2, 2, 3, {"false_calls": 1 / BOARDS}),
        ("speed.latency_ms.median", 8.0, 10.0, 10.01, {"latency": 0.3}),
    ],
)
def test_each_tolerance_ends_where_it_says(edited, key, stored, worst, worse, loosened):
    stored, worst, worse = (edited("good", {key: value}) for value in (stored, worst, worse))
    assert gate(worst, stored).passed
    assert len(regressions(worse, stored)) == 1
    assert gate(worse, stored, **loosened).passed


def test_a_figure_that_went_missing_fails(runs, edited):
    lacking = edited("good", {"metrics.map75": None, "per_class.red": {}})
    assert regressions(lacking, runs / "good") == {"map75": None, "red ap": None, "red ap50": None}


def test_scores_under_corruptions_are_gated_where_both_have_them(runs, edited):
    def blurred(score):
        stress = {"corruption": "blur", "severity": 1, "setting": "3 px", "metrics": {"map": score}}
        stress |= dict.fromkeys(["drop", "escapes", "false_calls"])
        return edited("good", {"robustness": [stress]})

    assert regressions(blurred(0.5), blurred(0.6)) == {"map under blur 3 px": 0.5}
    assert "corruptions were not compared" in gate(runs / "good", blurred(0.6)).not_compared[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"environment.processor": "Z80"}, "is now Z80"),
        ({"environment.cores": 999}, "core count"),
        ({"speed.device_name": "A GPU"}, "is now A GPU"),
        ({"speed.runtime": "abacus"}, "is now abacus"),
        ({"speed.precision": "int4"}, "is now int4"),
        ({"speed.threads": 999}, "thread count"),
        ({"speed": None}, "does not record its latency"),
        ({"environment": None, "operating_point": None}, "does not record its latency"),
    ],
)
def test_latency_is_compared_only_on_like_terms(runs, edited, command, changes, cause):
    arguments = "gate", edited("slow", changes), "--against", runs / "good"
    shown = command(*arguments).stdout
    assert "Latency was not compared" in shown
    assert cause in shown
    assert cause in command(*arguments, "--speed", "require", code=2).stderr


def test_a_newer_library_is_still_timed(runs, edited):
    assert not gate(edited("slow", {"environment.versions.numpy": "99"}), runs / "good").passed


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("on-val", {}, "different data"),
        ("good", {"labels_hash": "0" * 64}, "different data"),
        ("masks", {}, "one task"),
        ("good", {"protocol": "voc07"}, "different protocols"),
        ("good", {"operating_point.score_threshold": 0.01}, "--score-threshold 0.25"),
        ("good", {"max_detections": 300}, "--max-detections 100"),
        ("good", {"metrics": {}}, "its map is undefined"),
        ("good", {"metrics.map": 97.3}, "not from 0 to 1"),
        ("good", {"metrics.map": float("nan")}, "damaged"),
        ("good", {"format_version": 99}, "Upgrade"),
    ],
)
def test_unlike_or_broken_results_are_refused(runs, edited, command, name, changes, cause):
    file = edited(name, changes)
    done = command("gate", file, "--against", runs / "good", code=2)
    assert cause in done.stderr
    assert str(file) in done.stderr


@pytest.mark.parametrize("option", ["--overall=5", "--per-class=-1", "--latency=nan"])
def test_bad_tolerances_are_refused(runs, command, option):
    done = command("gate", runs / "good", "--against", runs / "good", option, code=2)
    assert option.partition("=")[0] in done.stderr


def test_the_summary_replaces_only_an_empty_file_and_keeps_names_as_text(runs, edited, tmp_path):
    result, summary = edited("good", {"model": "<b>[x](y)|@all"}), tmp_path / "step"
    summary.touch()
    gate(result, runs / "good", summary=summary)
    assert summary.read_text().startswith(r"### Gate passed: &lt;b&gt;\[x\](y)\|\@all")
    with pytest.raises(InputError, match="already exists"):
        gate(result, runs / "good", summary=summary)
    with pytest.raises(InputError, match="alter the input"):
        gate(result, runs / "good", summary=result, overwrite=True)
    with pytest.raises(InputError, match="no such file"):
        gate(runs, runs / "good")
