import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pycocotools.mask import iou

from tests.guides.reader import GUIDES, Reader

# The guide's ten minutes are cut to a few seconds, and the defects are plain enough for that.
SHORTER_TRAINING = {"--minutes 10": "--samples 640 --batch 8"}
COLOURS = {"solder": (240, 240, 240), "burn": (10, 10, 10)}
SIDE = 96
ESCAPE_LIMIT = 0.02


def photograph(rng, width, height, places):
    """A board with a blot near each place, its template, and the blots as (class, x, y, w, h)."""
    template = np.full((height, width, 3), (30, 110, 60), np.uint8)
    template[:, np.arange(width) % 24 < 5] = (190, 120, 60)
    image, defects = template.copy(), []
    for number, place in enumerate(places):
        (x, y), (w, h) = place + rng.integers(0, 16, 2), rng.integers(16, 24, 2)
        image[y : y + h, x : x + w] = list(COLOURS.values())[number % 2]
        defects.append((number % 2, x, y, w, h))
    return Image.fromarray(image), Image.fromarray(template), defects


def write_dataset(folder, rng):
    truth = {}
    for split, count in {"train": 24, "val": 6, "test": 6}.items():
        for part in ("images", "templates", "labels"):
            (folder / part / split).mkdir(parents=True)
        for name in (f"{split}{number}.png" for number in range(count)):
            places = rng.permutation([(4, 4), (52, 4), (4, 52), (52, 52)])[:2]
            image, template, truth[name] = photograph(rng, SIDE, SIDE, places)
            image.save(folder / "images" / split / name)
            template.save(folder / "templates" / split / name)
            rows = [
                f"{kind} {(x + w / 2) / SIDE} {(y + h / 2) / SIDE} {w / SIDE} {h / SIDE}\n"
                for kind, x, y, w, h in truth[name]
            ]
            (folder / "labels" / split / name).with_suffix(".txt").write_text("".join(rows))
    (folder / "classes.txt").write_text("\n".join(COLOURS))
    return truth


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def best_scores(defects, calls):
    """Each defect's surest call, by pycocotools' IoU, or 0 where it has none."""
    boxes = np.array([defect[1:] for defect in defects], float)
    on = iou(np.array([call["bbox"] for call in calls], float), boxes, [0] * len(boxes)) >= 0.5
    return (on * np.array([[call["score"]] for call in calls])).max(axis=0)


@pytest.fixture(scope="module")
def job(tmp_path_factory, command):
    folder, rng = tmp_path_factory.mktemp("job"), np.random.default_rng(0)
    truth = write_dataset(folder / "boards", rng)
    # Wide enough to be cut into tiles.
    places = [(x, 4 + x % 50) for x in range(20, 1600, 130)]
    panel, golden, planted = photograph(rng, 1664, SIDE, places)
    panel.save(folder / "panel.png")
    golden.save(folder / "golden.png")
    said = Reader("train-and-inspect.md", folder, command).follow(SHORTER_TRAINING)
    result = read(folder / "runs/boards/line-onnx/result.json")
    threshold = result["operating_point"]["score_threshold"]
    return SimpleNamespace(
        folder=folder, truth=truth, planted=planted, said=said, result=result, threshold=threshold
    )


def test_the_export_has_learned_the_defects(job):
    assert (job.result["split"], job.result["uses_template"]) == ("test", True)
    assert job.result["metrics"]["map50"] > 0.8
    assert (job.folder / "line/curves.png").is_file()


def test_mistakes_are_studied_on_val(job):
    assert read(job.folder / "runs/boards/line/result.json")["split"] == "val"
    assert (job.folder / "runs/boards/line/report.html").is_file()


def test_the_threshold_is_the_highest_that_keeps_the_limit_on_val(job, command, tmp_path):
    model, boards, out = job.folder / "line.onnx", job.folder / "boards", tmp_path / "val.json"
    command("predict", model, boards, "--split", "val", "--out", out)
    calls = read(out)
    scores = np.concatenate(
        [
            best_scores(defects, [call for call in calls if call["file_name"] == name])
            for name, defects in job.truth.items()
            if name.startswith("val")
        ]
    )
    assert np.mean(scores < job.threshold) <= ESCAPE_LIMIT
    assert np.mean(scores < job.threshold * 1.02) > ESCAPE_LIMIT


def test_the_whole_board_is_inspected_at_that_threshold(job, command, tmp_path):
    assert "tiles" in job.said["Inspect a whole board"]
    model, panel, golden = (job.folder / name for name in ("line.onnx", "panel.png", "golden.png"))
    command("predict", model, panel, "--template", golden, "--out", tmp_path / "all.json")
    everything, calls = read(tmp_path / "all.json"), read(job.folder / "calls.json")
    assert 0 < len(calls) < len(everything)
    assert calls == [call for call in everything if call["score"] >= job.threshold]
    assert best_scores(job.planted, everything).min() > 0.25


def test_the_calls_are_drawn_on_the_board(job):
    with Image.open(job.folder / "panel.png") as panel:
        before = np.asarray(panel, int)
    with Image.open(job.folder / "seen/panel.jpg") as drawn:
        change = np.abs(np.asarray(drawn, int) - before).max(axis=2)
    for call in read(job.folder / "calls.json"):
        x, y, w, h = (round(value) for value in call["bbox"])
        assert np.mean(change[max(y - 2, 0) : y + h + 2, max(x - 2, 0) : x + w + 2] > 80) > 0.05


def test_the_baseline_for_boards_without_templates_exists(command):
    assert "`pcbnet-single`" in (GUIDES / "train-and-inspect.md").read_text(encoding="utf-8")
    assert '"pcbnet-single"' in command("list", "--json").stdout
