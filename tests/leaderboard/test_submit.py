import gzip
import hashlib
import json
import shutil

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import pcbbench
from pcbbench.core.fingerprint import boxes_hash
from pcbbench.leaderboard.claims import require_claims
from pcbbench.recipes import catalog
from tests.leaderboard.builders import CLAIMS, CLASSES, IMAGES, OPTIONS, detections


class Corner:
    name, task, classes, uses_template = "my corner", "detection", CLASSES, False

    def __init__(self, **details):
        self.details = details

    def __call__(self, images, templates):
        return pcbbench.Instances(image=[0], xyxy=[[4, 15, 24, 38]], class_id=[0], score=[0.9])


def test_an_entry_scores_as_pycocotools_does_and_is_smaller_than_its_source(home, entry):
    truth = COCO("data/annotations/instances_test.json")
    reference = COCOeval(truth, truth.loadRes("good.json"), "bbox")
    for step in reference.evaluate, reference.accumulate, reference.summarize:
        step()
    result = json.loads((entry / "result.json").read_text())
    assert [result["metrics"][m] for m in ("map", "map50")] == pytest.approx(reference.stats[:2])
    assert {name: own["images"] for name, own in result["slices"].items()} == {
        "seen": 8,
        "unseen": IMAGES - 8,
    }
    assert sorted(path.name for path in entry.iterdir()) == ["predictions.json.gz", "result.json"]
    plain = gzip.compress((home / "good.json").read_bytes())
    assert (entry / "predictions.json.gz").stat().st_size < len(plain) * 0.6


def test_digits_that_decide_a_score_are_kept(home):
    found = detections(jitter=4)
    for own in found:
        own["score"] *= 1e-12
    packed = pcbbench.submit(found, "line-v1", name="faint", **CLAIMS)
    assert packed.entry.metrics == pcbbench.evaluate("data", found).metrics


def test_the_submitters_account_is_recorded(home, command):
    (home / "best.pt").write_bytes(b"never unpickled")
    more = ["--seed", 7, "--weights", "best.pt", "--fps", 50, "--hardware", " A\nlaptop ", "--json"]
    done = command("submit", "good.json", "--to", "line-v1", "--name", "mine", *OPTIONS, *more)
    result = json.loads((home / "line-v1/submissions/mine/result.json").read_text())
    assert json.loads(done.stdout)["result"] == result
    assert result["weights_sha256"] == hashlib.sha256(b"never unpickled").hexdigest()
    assert (result["speed"]["fps"], result["speed"]["hardware"]) == (50, "A laptop")
    assert result["training"] == {
        "data": "line",
        "budget": "1 epoch",
        "pretraining": "none",
        "seed": 7,
    }


def test_a_run_brings_its_name_and_speed(home, command):
    (done,) = pcbbench.run(Corner(), "data", "runs")
    refusal = command("submit", done.folder, "--to", "line-v1", "--author", "A", code=2)
    assert "--training-data, --budget, --pretraining;" in refusal.stderr
    entry = pcbbench.submit(done.folder / "result.json", "line-v1", **CLAIMS).entry
    assert (entry.model, entry.metrics) == ("my-corner", done.result.metrics)
    assert entry.speed.fps == done.result.speed.fps
    assert done.result.environment.processor in entry.speed.hardware


def test_a_run_on_other_labels_or_trained_on_these_is_refused(home, entry):
    (other,) = pcbbench.run(Corner(), "data", "other", split="train")
    with pytest.raises(pcbbench.InputError, match="other labels"):
        pcbbench.submit(other.folder, "line-v1", **CLAIMS)
    scored = json.loads((entry / "result.json").read_text())["labels_hash"]
    (leaky,) = pcbbench.run(Corner(training={"labels_hash": scored}), "data", "leaky")
    with pytest.raises(pcbbench.InputError, match="trained on the images that are scored"):
        pcbbench.submit(leaky.folder, "line-v1", **CLAIMS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--name", "good"], "--overwrite"),
        (["--name", "GOOD"], "only its case"),
        (["--name", "../up"], "a name has"),
        ([], "Add --name"),
        (["--name", "x", "--fps", "9"], "go together"),
        (["--name", "x", "--fps", "nan", "--hardware", "PC"], "--fps takes"),
        (["--name", "x", "--url", "javascript:alert(1)"], "--url takes"),
        (["--name", "x", "--author", " "], "--author takes"),
        (["--name", "x", "--notes", "x" * 301], "--notes takes"),
        (["--name", "x", "--weights", "none.pt"], "no such file"),
        (["--name", "x", "--include-weights"], "pcbbench train"),
        (["--name", "x", "--tile", "640"], "Leave out --tile"),
        (["--name", "x", "--class-offset", "1"], "classes that the dataset lacks"),
        (["--name", "x", "--to", "nowhere"], "deeppcb-v1"),
        (["--name", "x", "--to", "pku-v1"], "pcbbench prepare pku"),
    ],
)
def test_a_refusal_leaves_nothing(entry, command, options, cause):
    done = command("submit", "good.json", "--to", "line-v1", *OPTIONS, *options, code=2)
    assert cause in done.stderr
    assert list(entry.parent.iterdir()) == [entry]


def test_masks_can_be_entered(home):
    pcbbench.convert("data", "masks", to="masks")
    board = pcbbench.create_leaderboard("masks", "pixels-v1")
    assert (board.rules.protocol, board.rules.main_metric) == ("semantic", "miou")
    blank = [np.zeros((64, 96), np.uint8)] * IMAGES
    entry = pcbbench.submit(blank, "pixels-v1", name="blank", **CLAIMS).entry
    truth = pcbbench.load("data", split="test").instances
    assert entry.metrics["miou"] == pytest.approx((1 - truth.wh.prod(1).sum() / np.size(blank)) / 3)
    (built,) = pcbbench.build_leaderboard("pixels-v1")
    assert built.verified


def test_from_a_wheel_the_entry_goes_to_the_working_folder(home, command, monkeypatch):
    packed = home / "site-packages/_catalog"
    shutil.copytree("line-v1", packed / "leaderboards/public-v1", ignore=lambda *_: ["submissions"])
    monkeypatch.setattr(catalog, "_PACKED", packed)
    for named in [], ["public-v1"]:
        assert "holds no entries" in command("leaderboard", "verify", *named, code=2).stderr
    data = ["--dataset", "data"]
    done = command("submit", "good.json", "--to", "public-v1", "--name", "x", *OPTIONS, *data)
    assert "pull request" in done.stdout
    assert (home / "leaderboards/public-v1/submissions/x/result.json").exists()
    assert not (packed / "leaderboards/public-v1/submissions").exists()
    assert "public-v1/x  rescored" in command("leaderboard", "build", *data).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["line-v1"], "new name"),
        (["data/inside-v1"], "alter the input"),
        (["pictures"], "not empty"),
        (["deeppcb-v1"], "public leaderboard"),
        (["new-v1", "--metric", "miou"], "map, map50, map75"),
        (["new-v1", "--protocol", "mine"], "coco, yolov5"),
        (["new-v1", "--split", "val"], "no split 'val'"),
    ],
)
def test_create_refuses(home, command, arguments, cause):
    assert cause in command("leaderboard", "create", "data", *arguments, code=2).stderr
    assert not (home / "new-v1").exists()


@pytest.mark.parametrize("protocol", ["voc07", "yolov5", "deeppcb", "semantic"])
def test_a_leaderboard_ranks_under_its_own_protocol(home, command, protocol):
    command("leaderboard", "create", "data", "own-v1", "--protocol", protocol, "--summary", 'é "\\')
    entry = pcbbench.submit("good.json", "own-v1", name="good", **CLAIMS).entry
    assert entry.metrics == pcbbench.evaluate("data", "good.json", protocol=protocol).metrics
    assert pcbbench.build_leaderboard("own-v1")[0].verified


def test_a_crowded_board_is_not_cut_at_cocos_cap(home):
    corners = np.array([[x, y] for x in range(0, 90, 6) for y in range(0, 60, 6)] * 2)
    rows, xyxy = np.repeat([0, 1], 150), np.c_[corners, corners + 4]
    images = pcbbench.load("data", split="test").images.take([0, 1])
    truth = pcbbench.Instances(rows, xyxy, rows * 0)
    pcbbench.convert(pcbbench.Dataset(CLASSES, images, truth), "crowded", to="coco")
    pcbbench.create_leaderboard("crowded", "crowded-v1")
    perfect = pcbbench.Instances(rows, xyxy, rows * 0, np.linspace(0.1, 1, 300))
    assert pcbbench.submit(perfect, "crowded-v1", name="all", **CLAIMS).entry.metrics["map"] == 1
    assert pcbbench.verify_leaderboard("crowded-v1").verified


def test_training_on_the_scored_images_is_seen_across_tasks_and_choosing_on_them_is_told(home):
    pcbbench.create_leaderboard("data", "pixels-v1", protocol="semantic")
    scored = boxes_hash(pcbbench.load("data", split="test"))
    (leaky,) = pcbbench.run(Corner(training={"labels_hash": scored}), "data", "a", report=False)
    with pytest.raises(pcbbench.InputError, match="trained on the images that are scored"):
        pcbbench.submit(leaky.folder, "pixels-v1", **CLAIMS)
    (chosen,) = pcbbench.run(Corner(training={"chosen_on": scored}), "data", "b", report=False)
    training = pcbbench.submit(chosen.folder, "line-v1", **CLAIMS).entry.training
    assert training.data == "line, train split; weights chosen on the scored images"


def test_a_path_that_toml_cannot_hold_is_refused(home):
    (home / "data").rename("caf\udce9")
    with pytest.raises(pcbbench.InputError, match="not plain UTF-8"):
        pcbbench.create_leaderboard("caf\udce9", "latin-v1")


def test_all_that_predictions_lack_is_named_at_once():
    with pytest.raises(pcbbench.InputError, match="Add --name, --training-data, "):
        require_claims({}, "good.json", named=False)
