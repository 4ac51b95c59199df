import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pcbbench.curation.check import check
from pcbbench.datasets.load import load
from tests.audit import planting
from tests.audit.builders import draw_board, of_files, write_yolo


@pytest.fixture
def folder(tmp_path):
    return write_yolo(tmp_path / "boards", {"train": 6, "val": 2})


def checked(command, *arguments, code):
    return json.loads(command("check", *arguments, "--json", code=code).stdout)


def test_a_sound_dataset_passes(command, folder):
    assert "Passed" in command("check", folder).stdout


def test_a_leak_fails_but_a_duplicate_does_not(command, folder):
    train, random = folder / "images/train", np.random.default_rng(0)
    shutil.copy(train / "00_a.jpg", train / "01_a.jpg")
    [duplicate] = checked(command, folder, code=0)["duplicates"]
    assert duplicate["images"] == ["train/00_a.jpg", "train/01_a.jpg"]
    assert duplicate["kind"] == "identical"
    planting.plant(train / "02_a.jpg", folder / "images/val/07_a.jpg", planting.flipped, random)
    [leak] = checked(command, folder, code=1)["leaks"]
    assert (sorted(leak["images"]), leak["kind"]) == (["train/02_a.jpg", "val/07_a.jpg"], "flipped")
    assert "1 of 2 val images match one in train" in command("check", folder, code=1).stdout


def test_ignoring_content_leaves_identical_files(command, folder, tmp_path):
    first, other = folder / "images/train/02_a.jpg", folder / "images/val/07_a.jpg"
    planting.plant(first, other, planting.flipped, np.random.default_rng(0))
    command("check", folder, code=1)
    command("check", folder, "--ignore-content", "--report", tmp_path / "a.html")
    shutil.copy(first, other)
    [leak] = checked(command, folder, "--ignore-content", code=1)["leaks"]
    assert leak["kind"] == "identical"


def test_a_shared_board_fails(command, folder):
    draw_board(folder / "images/val/00_b.jpg", 99)
    (folder / "labels/val/00_b.txt").touch()
    command("check", folder)
    found = checked(command, folder, "--board", r"^(\d+)_", code=1)
    assert found["shared_boards"] == [{"board": "00", "images": {"train": 1, "val": 1}}]
    assert found["leaks"] == []


@pytest.mark.parametrize(
    ("path", "damage"),
    [
        ("images/val/07_a.jpg", lambda content: content[: len(content) // 2]),
        ("images/val/07_a.jpg", lambda content: b""),
        ("labels/val/07_a.txt", lambda content: b"0 0.5 0.5 0.1"),
        ("labels/val/07_a.txt", lambda content: content + b"0 0.99 0.5 0.2 0.2\n"),
        ("labels/val/07_a.txt", lambda content: content * 2),
    ],
    ids=["cut image", "empty image", "short row", "overhang", "repeat"],
)
def test_a_bad_file_is_one_finding_that_names_it(command, folder, path, damage):
    (folder / path).write_bytes(damage((folder / path).read_bytes()))
    problems = checked(command, folder, code=1)["problems"]
    [fault] = [problem for problem in problems if problem["level"] != "note"]
    assert "07_a" in fault["examples"][0]


def test_roboflow_export(real_data):
    found = check(real_data("roboflow-yolo"))
    [pair] = [pair for pair in found.duplicates if pair.kind == "identical"]
    assert len({Path(path).read_bytes() for path in pair.paths}) == 1
    same = [sorted(pair.splits) for pair in found.leaks if pair.kind == "identical"]
    assert same == [["test", "val"]]
    assert not found.passed


def test_deeppcb_repeats(real_data):
    listed = {line.split()[0] for line in real_data("deeppcb-repeats.txt").read_text().splitlines()}
    leaks = [
        [name.partition("/")[2][:8] for name in pair.images]
        for pair in check(real_data("deeppcb")).leaks
    ]
    assert len(listed & {name for pair in leaks for name in pair}) >= 48
    # Tiles of two boards, which the first digits name, cannot be copies.
    assert sum(first[:5] != second[:5] for first, second in leaks) <= len(leaks) / 50


def test_copies_planted_among_real_photos(real_data, tmp_path):
    paths = [Path(path) for path in load(real_data("solder-defects")).split("val").images.path]
    paths += sorted(real_data("pku-sample").rglob("*.jpg"))[:2]
    random, count, planted = np.random.default_rng(2), len(paths), set()
    for number, change in enumerate(planting.CHANGES * 4):
        source, target = paths[number % count], tmp_path / f"{number}.jpg"
        planting.plant(source, target, change, random)
        paths.append(target)
        planted.add((str(source), str(target)))
    leaks = check(of_files(paths, ["train"] * count + ["test"] * len(planted))).leaks
    assert len(planted & {pair.paths for pair in leaks}) >= 0.95 * len(planted)


def test_the_verdict_counts_images_that_were_not_searched(command, tmp_path):
    folder = write_yolo(tmp_path / "boards", {"train": 2, "val": 1})
    command("convert", folder, tmp_path / "labels", "--to", "coco", "--images", "none")
    assert "not searched for leaks: 3." in command("check", tmp_path / "labels").stdout
