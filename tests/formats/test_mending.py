"""What `convert` mends on request, and the messages that lead to it."""

import json

import numpy as np

from pcbbench import convert, load
from tests.formats.builders import JPEG, bndbox, boxes, coco, kinds, lay_out, picture, voc


def test_skip_bad_leaves_out_an_image_that_is_cut_short(command, tmp_path):
    noise = picture(np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8))
    files = {"a.jpg": JPEG, "b.jpg": noise[:-900], "a.xml": voc("open"), "b.xml": voc("short")}
    source = lay_out(tmp_path / "in", files)
    refused = command("split", source, tmp_path / "split", code=2).stderr
    assert "all/b.jpg cannot be read" in refused
    assert "convert --skip-bad" in refused
    done = convert(source, tmp_path / "out", "coco", skip_bad=True)
    assert (len(done.skipped), "all/b.jpg" in done.skipped[0]) == (1, True)
    assert boxes(load(tmp_path / "out")) == {"train/a": [("open", 8, 6, 24, 18)]}


def test_a_bad_label_file_names_the_way_past_it(command, tmp_path):
    source = lay_out(tmp_path, {"a.jpg": JPEG, "a.xml": voc("open")[:-9]})
    *faults, advice = command("stats", source, code=2).stderr.splitlines()
    assert (len(faults), "convert --skip-bad" in advice) == (1, True)


def test_drop_repeats_keeps_objects_that_differ_in_any_way(command, tmp_path):
    rising, falling = ({"segmentation": [[8, y, 24, 24 - y, 20, 12]]} for y in (18, 6))
    document = coco({}, {}, {}, {"iscrowd": 1}, rising, falling, rising)
    source = lay_out(tmp_path / "in", {"instances.json": document, "a.jpg": JPEG})
    assert "--drop-repeats" in command("stats", source).stderr
    done = command("convert", source, tmp_path / "out", "--to", "coco", "--drop-repeats", "--json")
    assert {p["kind"]: p["count"] for p in json.loads(done.stdout)["problems"]} == {
        "dropped-repeat": 3,
        "duplicate-box": 3,
    }
    kept = load(tmp_path / "out").instances
    assert kept.shape.tolist() == [None, None, rising["segmentation"], falling["segmentation"]]
    assert kept.crowd.tolist() == [False, True, False, False]


def test_an_overhang_of_one_pixel_points_to_one_based(tmp_path):
    def read(right, **options):
        labels = voc(f"<name>open</name>{bndbox(1, 6, right, 18)}")
        return load(lay_out(tmp_path, {"a.jpg": JPEG, "a.xml": labels}), **options)

    assert "--one-based" in read(65).problems[0].message
    assert "--one-based" not in read(70).problems[0].message
    assert "--one-based" not in read(66, one_based=True).problems[0].message
    assert kinds(read(65, one_based=True)) == {}
