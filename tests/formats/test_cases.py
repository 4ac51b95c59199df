"""Tiny messy datasets, each with the one right outcome in its `expect.json`."""

import json
from pathlib import Path

import pytest
from pycocotools.coco import COCO

from pcbbench.formats import FORMATS
from pcbbench.formats.table import get_format

CASES = sorted((Path(__file__).parents[1] / "cases").iterdir())


def coco_boxes(folder):
    """What pycocotools finds in an export, by image stem."""
    found = {}
    for path in sorted((folder / "annotations").glob("instances_*.json")):
        coco = COCO(path)
        for image in coco.imgs.values():
            assert (folder / "images" / path.stem[10:] / image["file_name"]).is_file()
            objects = [
                (coco.cats[a["category_id"]]["name"], a) for a in coco.imgToAnns[image["id"]]
            ]
            objects.sort(key=lambda pair: (pair[0], pair[1]["bbox"]))
            found[Path(image["file_name"]).stem] = (image["width"], image["height"], objects)
    return found


def assert_expected(folder, expected, areas=True):
    found = coco_boxes(folder)
    assert sorted(found) == sorted(image["stem"] for image in expected)
    for image in expected:
        width, height, objects = found[image["stem"]]
        assert (width, height) == (image["width"], image["height"])
        wanted = sorted(image["objects"], key=lambda item: (item["class"], item["bbox"]))
        for (name, annotation), item in zip(objects, wanted, strict=True):
            assert name == item["class"]
            assert annotation["bbox"] == pytest.approx(item["bbox"], abs=0.01)
            if areas and "area" in item:
                assert annotation["area"] == item["area"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, command, tmp_path):
    expect = json.loads((case / "expect.json").read_bytes())
    refused = expect["outcome"] == "refuse"
    out = tmp_path / "out"
    result = command("convert", case / "input", out, "--to", "coco", "--json", code=2 * refused)
    for mention in expect["mentions"]:
        assert mention in result.stderr.replace(str(case), "")
    if refused:
        assert not list(tmp_path.iterdir())
    else:
        assert json.loads(result.stdout)["input"]["format"] == expect["format"]
        assert_expected(out, expect["images"])


@pytest.mark.parametrize("middle", [name for name in FORMATS if get_format(name).HOLDS.polygons])
def test_every_case_survives_another_format(middle, command, tmp_path):
    for case in CASES:
        expect = json.loads((case / "expect.json").read_bytes())
        if expect["outcome"] == "same":
            first, second = tmp_path / case.name / "first", tmp_path / case.name / "second"
            command("convert", case / "input", first, "--to", middle)
            command("convert", first, second, "--to", "coco")
            assert_expected(second, expect["images"])
