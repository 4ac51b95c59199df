"""Every form of the same predictions gives the same score."""

import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pcbbench import InputError, LabelMaps, evaluate
from pcbbench.formats.predictions import coco_results, write_predictions
from tests.metrics.references import coco_entries
from tests.metrics.scenes import SIDE, dataset_of, random_scene

CLASSES = ("open", "short", "mousebite", "spur")
SCENE, FOUND = random_scene(7, tied=False)
STEMS = ["0070", "0080", "panel.v1.2", "b", "c", "d"]
NAMES = [f"{stem}.jpg" for stem in STEMS]
DATASET = replace(SCENE, classes=CLASSES, images=replace(SCENE.images, name=NAMES))


def assert_same(predictions, dataset=DATASET, **options):
    expected = evaluate(dataset, FOUND).metrics
    assert 0 < expected["map"] < 1
    assert evaluate(dataset, predictions, **options).metrics == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("note", ["", '}, {"', [{}, {}]])
def test_coco_results_in_pieces(tmp_path, monkeypatch, encoding, pack, note):
    monkeypatch.setattr(coco_results, "_PIECE_BYTES", 700)
    text = json.dumps([{"note": note, **entry} for entry in coco_entries(FOUND)], indent=1)
    (tmp_path / "p.json").write_bytes(pack(text.encode(encoding)))
    assert_same(tmp_path / "p.json")


def test_a_fault_is_placed_in_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr(coco_results, "_PIECE_BYTES", 700)
    entries = coco_entries(FOUND)
    del entries[120]["score"]
    (tmp_path / "p.json").write_text(json.dumps(entries))
    with pytest.raises(InputError, match=r"`score` - at `\$\[120\]`"):
        evaluate(DATASET, tmp_path / "p.json")


@pytest.mark.parametrize(
    "keys", [STEMS, NAMES, [70, 80, *STEMS[2:]], [f"C:\\val\\{name}" for name in NAMES]]
)
def test_images_by_name(keys):
    assert_same([{**e, "image_id": keys[e["image_id"] - 1]} for e in coco_entries(FOUND)])


def test_numbers_that_are_both_ids_and_stems():
    images = replace(DATASET.images, name=[f"{6 - k}.jpg" for k in range(6)])
    dataset, entries = replace(DATASET, images=images), coco_entries(FOUND)
    assert_same(entries, dataset)
    assert "ids-or-stems" in {problem.kind for problem in evaluate(dataset, entries).problems}
    assert_same([{**e, "image_id": 7 - e["image_id"]} for e in entries], dataset, image_key="name")


def test_real_ultralytics_output(real_data):
    path = real_data("ultralytics-predictions.json")
    entries = json.loads(path.read_text())
    names = sorted({entry["file_name"] for entry in entries})
    classes = map(str, range(max(entry["category_id"] for entry in entries)))
    dataset = dataset_of(FOUND.take([]), len(names), classes, name=names)
    per_class = evaluate(dataset, path, protocol="voc12").per_class.values()
    counts = np.bincount([entry["category_id"] - 1 for entry in entries])
    assert [own["detections"] for own in per_class] == counts.tolist()


@pytest.mark.parametrize("name", ["p.json", "p.json.gz"])
def test_written_results_follow_names_and_not_numbers(tmp_path, name):
    write_predictions(DATASET, FOUND, tmp_path / name)
    truth = replace(DATASET.instances, class_id=3 - DATASET.instances.class_id)
    turned = replace(DATASET, classes=CLASSES[::-1], instances=truth).take(np.arange(6)[::-1])
    expected = pytest.approx(evaluate(DATASET, FOUND).metrics)
    assert evaluate(turned, tmp_path / name).metrics == expected
    with pytest.raises(InputError, match="not in the split"):
        evaluate(SCENE, tmp_path / name)


def yolo_row(k, box, score):
    centre, size = (box[:2] + box[2:]) / 2 / SIDE, (box[2:] - box[:2]) / SIDE
    return " ".join(map(str, [k, *centre, *size, score]))


def polygon_row(k, box, score):
    return " ".join(map(str, [k, *box[[0, 1, 2, 1, 2, 3]] / SIDE, score]))


def deeppcb_row(k, box, score):
    return ",".join(map(str, [*box, score, CLASSES[k]]))


def numbered_row(k, box, score):
    return " ".join(map(str, [*box, score, k + 1]))


def spreadsheet_row(k, box, score):
    return '"' + deeppcb_row(k, box, score).replace(",", '";"').replace(".", ",") + '"'


@pytest.mark.parametrize("row", [yolo_row, polygon_row, deeppcb_row, numbered_row, spreadsheet_row])
def test_text_files_in_a_folder_or_an_archive(tmp_path, row):
    (tmp_path / "run/labels").mkdir(parents=True)
    for image in np.unique(FOUND.image):
        own = FOUND.take(FOUND.image == image)
        text = "\r\n".join(map(row, own.class_id, own.xyxy, own.score))
        (tmp_path / f"run/labels/{STEMS[image]}.txt").write_text(text, "utf-8-sig")
    (tmp_path / "run/labels/classes.txt").write_text("\n".join(CLASSES))
    assert_same(tmp_path / "run")
    for kind in "zip", "gztar", "bztar", "xztar":
        assert_same(shutil.make_archive(tmp_path / "res", kind, tmp_path / "run"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.txt", "0 0.5 0.5 0.1 0.1", "b.txt: a row has no confidence"),
        ("b.txt", "7 0.5 0.5 0.1 0.1 0.9", "lacks: 7"),
        ("b.txt", "0 0.5 nan 0.1 0.1 0.9", "NaN"),
        ("b.txt", "0 50 50 20 20 0.9", "line 1: the row is neither"),
        ("b.txt", "5,5,20,20,0.9,dent", "lacks: dent"),
        ("other.txt", "0 0.5 0.5 0.1 0.1 0.9", "not in the split test: other.txt"),
        ("b.csv", "", "holds no predictions"),
    ],
)
def test_unusable_text_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(DATASET, tmp_path)


def test_batches_from_a_training_loop():
    torch = pytest.importorskip("torch")

    def outputs(image):
        own = FOUND.take(FOUND.image == image)
        columns = {"boxes": own.xyxy, "scores": own.score, "labels": own.class_id}
        return {name: torch.tensor(column.copy()) for name, column in columns.items()}

    assert_same([outputs(k) for k in batch] for batch in [(0, 1, 2, 3), (4, 5)])
    with pytest.raises(InputError, match="for 4 images, and the split has 6"):
        evaluate(DATASET, map(outputs, range(4)))


def test_results_in_memory_are_told_which_key_they_lack():
    with pytest.raises(InputError, match="image_id"):
        evaluate(DATASET, [{"file_name": "a.jpg", "category_id": 1, "score": 1.0}])


TRUE, PREDICTED = np.random.default_rng(0).choice([0, 0, 1, 2], (2, 3, 4, 16)).repeat(4, axis=2)
COLOURS = np.array([[255, 255, 255], [200, 0, 0], [0, 0, 0]])


def masks_in(folder, maps, suffix=""):
    folder.mkdir(parents=True)
    for k, pixels in enumerate(maps):
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"im{k}{suffix}.png")
    return folder


def miou_of(true, predicted):
    values = np.union1d(true, predicted)
    pairs = [(true == k, predicted == k) for k in values]
    return pytest.approx(np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs]))


@pytest.mark.parametrize("predicted", [COLOURS[PREDICTED], PREDICTED], ids=["colours", "indices"])
def test_masks_are_coded_as_the_truth_is(tmp_path, predicted):
    masks_in(tmp_path / "truth/masks", COLOURS[TRUE])
    (tmp_path / "truth/labelmap.txt").write_text("background:255,255,255\na:200,0,0\nb:0,0,0\n")
    evaluation = evaluate(tmp_path / "truth", masks_in(tmp_path / "out", predicted, "_pred"))
    assert evaluation.metrics["miou"] == miou_of(TRUE, PREDICTED)


@pytest.mark.parametrize("true", [1, 255])
@pytest.mark.parametrize(
    ("off", "on", "cut"), [(0, 1, None), (0, 255, None), (0, 1, 0.5), (90, 140, 0.5)]
)
def test_one_class_in_any_binary_coding(tmp_path, true, off, on, cut):
    folders = (
        masks_in(tmp_path / "t", (TRUE > 0) * true),
        masks_in(tmp_path / "p", np.where(PREDICTED, on, off)),
    )
    assert evaluate(*folders, score_threshold=cut).metrics["miou"] == miou_of(
        TRUE > 0, PREDICTED > 0
    )


@pytest.mark.parametrize("true", [TRUE % 2, TRUE & 2, TRUE * 0])
@pytest.mark.parametrize("predicted", [PREDICTED, PREDICTED % 2])
def test_unnamed_truth_gains_the_classes_that_are_only_predicted(tmp_path, true, predicted):
    evaluation = evaluate(masks_in(tmp_path / "t", true), masks_in(tmp_path / "p", predicted))
    assert evaluation.metrics["miou"] == miou_of(true, predicted)


@pytest.mark.parametrize(
    ("maps", "message"),
    [
        (PREDICTED[:2], "no predicted mask for im2.jpg"),
        (PREDICTED[:, :8], "16 x 8, not 16 x 16"),
        (PREDICTED * 7, "value or colour 7, 14, found in im0.png"),
    ],
)
def test_unusable_masks_are_refused(tmp_path, maps, message):
    dataset = dataset_of(maps=LabelMaps.from_arrays(TRUE), side=16)
    with pytest.raises(InputError, match=message):
        evaluate(dataset, masks_in(tmp_path / "p", maps))


def test_label_maps_in_one_file(tmp_path):
    dataset, path = dataset_of(maps=LabelMaps.from_arrays(TRUE), side=16), tmp_path / "p.json"
    predicted = np.stack(
        [PREDICTED[0] * 0, PREDICTED[1] * 0 + 1, np.where(TRUE[2], PREDICTED[2], 255)]
    )
    write_predictions(dataset, LabelMaps.from_arrays(predicted), path)
    assert evaluate(dataset, path) == evaluate(dataset, predicted)
    saved = json.loads(path.read_text())
    for change, message in [
        ({"images": saved["images"][1:]}, "no predicted mask for im0.jpg"),
        ({"format_version": 2}, "Upgrade pcbbench"),
        ({"images": [{**each, "width": 9} for each in saved["images"]]}, "im1.jpg is broken"),
    ]:
        path.write_text(json.dumps(saved | change))
        with pytest.raises(InputError, match=message):
            evaluate(dataset, path)


def test_an_empty_folder_is_no_detections(tmp_path):
    evaluation = evaluate(DATASET, tmp_path)
    assert (evaluation.metrics["map"], evaluation.problems[0].kind) == (0, "no-predictions")
