import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import pcbbench
from pcbbench.datasets.synthetic import generate
from tests.guides.reader import Reader

THRESHOLD = 0.5


def outside_predictions(truth):
    """As Ultralytics writes them: every defect a little loose, one unsure, and one false call."""
    stems = {image["id"]: Path(image["file_name"]).stem for image in truth.dataset["images"]}
    found = [
        {
            "image_id": stems[label["image_id"]],
            "category_id": label["category_id"],
            "bbox": [*label["bbox"][:2], label["bbox"][2] * 1.07, label["bbox"][3]],
            "score": 0.9 - number / 1000,
        }
        for number, label in enumerate(truth.dataset["annotations"])
    ]
    found[0]["score"] = THRESHOLD - 0.1
    return [*found, {**found[1], "bbox": [0, 0, 3, 3], "score": 0.95}]


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def job(tmp_path_factory, command):
    folder, scratch = tmp_path_factory.mktemp("job"), tmp_path_factory.mktemp("scratch")
    boards = generate(scratch / "pictures", count=30, size=192)
    pcbbench.convert(boards, folder / "boards", to="yolo", shapes="boxes")
    pcbbench.convert(boards, scratch / "coco", to="coco", shapes="boxes", images="none")
    truth = COCO(scratch / "coco/annotations/instances_test.json")
    found = outside_predictions(truth)
    (folder / "found.json").write_text(json.dumps(found))
    reader = Reader("score-and-gate.md", folder, command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GITHUB_STEP_SUMMARY", str(folder / "step summary.md"))
        said = reader.follow()
    return SimpleNamespace(folder=folder, truth=truth, found=found, said=said)


@pytest.fixture(scope="module")
def true_map(job):
    ids = {Path(image["file_name"]).stem: image["id"] for image in job.truth.dataset["images"]}
    found = job.truth.loadRes([{**box, "image_id": ids[box["image_id"]]} for box in job.found])
    peer = COCOeval(job.truth, found, "bbox")
    peer.evaluate()
    peer.accumulate()
    peer.summarize()
    return peer.stats[0]


def test_the_stored_result_has_pycocotools_map_and_the_planted_mistakes(job, true_map):
    stored = read(job.folder / "stored.json")
    assert stored["metrics"]["map"] == pytest.approx(true_map, abs=1e-9)
    point = stored["operating_point"]
    assert point["score_threshold"] == THRESHOLD
    assert (point["overall"]["escapes"], point["overall"]["false_calls"]) == (1, 1)
    assert f"{job.found[0]['image_id']}.jpg" in (job.folder / "found.html").read_text("utf-8")


def test_the_comparison_and_the_leaderboard_agree_with_the_scores(job, true_map):
    baseline = read(job.folder / "runs/boards/template-diff/result.json")["metrics"]["map"]
    assert 0 < true_map < baseline
    assert f"{true_map - baseline:.4f}" in job.said["Compare with a baseline"]
    with (job.folder / "line-v1/leaderboard.csv").open(encoding="utf-8") as table:
        ranked = [(row["entry"], float(row["map"])) for row in csv.DictReader(table)]
    assert ranked == [
        ("template-diff", pytest.approx(baseline, abs=1e-4)),
        ("my-detector", pytest.approx(true_map, abs=1e-4)),
    ]


def test_the_gate_passes_the_same_predictions(job):
    assert "Gate passed" in (job.folder / "step summary.md").read_text(encoding="utf-8")


def test_the_gate_fails_on_one_more_escape(job, command, tmp_path, monkeypatch):
    shutil.copytree(job.folder / "boards", tmp_path / "boards")
    shutil.copy(job.folder / "stored.json", tmp_path)
    # The least sure call slips under the threshold. No rank changes, so mAP cannot notice.
    worse = [dict(box) for box in job.found]
    worse[-2]["score"] = THRESHOLD - 0.05
    (tmp_path / "found.json").write_text(json.dumps(worse))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))

    reader = Reader("score-and-gate.md", tmp_path, command)
    score, gate = reader.sections["Gate in CI"]
    reader.run(score)
    verdict = json.loads(reader.run(f"{gate} --json", code=1))
    assert [check["name"] for check in verdict["checks"] if not check["passed"]] == ["escapes"]
