"""What every format must do. A new one is tested by being in the table."""

import codecs
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcbbench import Dataset, Images, InputError, Instances, LabelMaps, convert, load
from pcbbench.formats import FORMATS
from pcbbench.formats.table import get_format
from tests.formats.builders import boxes, kinds, picture, snapshot

CLASSES = ("short", "开路", "pin hole", "a&b <c>", "no", "void", "écaille", "010", "__ignore__")
STEMS = ("a", "panel.v1.2", "carte é", "x&y", "classes", "train", "007", "p_test", "q_mask")
TEXT = {".xml", ".txt", ".json", ".yaml", ".jsonl"}

every_format = pytest.mark.parametrize("name", FORMATS)


def holds_shapes(holds):
    return holds.polygons or holds.label_maps


def boards(root, seed, fractions=False, count=None):
    """Images whose boxes neither touch nor repeat, so that masks can hold them too."""
    rng = np.random.default_rng(seed)
    stems = rng.choice(STEMS, count or rng.integers(1, 6), replace=False)
    sizes = rng.integers(40, 90, (len(stems), 2))
    paths = [str(root / f"{stem}.jpg") for stem in stems]
    templates = [str(root / f"{stem}.png") for stem in stems]
    root.mkdir()
    for path, template, size in zip(paths, templates, sizes.tolist(), strict=True):
        Path(path).write_bytes(picture(size=size))
        Path(template).write_bytes(picture(kind="PNG", size=size))
    rows = [(row, slot) for row in range(len(stems)) for slot in range(4) if rng.random() < 0.5]
    rows = np.array(rows or [(0, 0)])
    near = np.column_stack([rows[:, 1] * 10, rng.integers(0, 30, len(rows))])
    xyxy = np.hstack([near, near + rng.integers(1, 9, (len(rows), 2))])
    xyxy = xyxy + fractions * rng.integers(0, 100, xyxy.shape) / 100
    images = Images(
        [f"{stem}.jpg" for stem in stems],
        *sizes.T,
        rng.choice(["train", "val", "test"], len(stems)).tolist(),
        paths,
        rng.choice(["00041", "=lot 7"], len(stems)).tolist(),
        templates,
    )
    return Dataset(CLASSES, images, Instances(rows[:, 0], xyxy, rng.integers(0, 7, len(rows))))


def described(dataset):
    images = dataset.images
    files = [
        (Path(path).read_bytes(), Path(template).read_bytes())
        for path, template in zip(images.path, images.template, strict=True)
    ]
    rows = zip(images.name, images.width, images.height, images.board, files, strict=True)
    return dataset.classes, boxes(dataset), sorted(rows)


@every_format
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_boxes_round_trip(name, seed):
    holds = get_format(name).HOLDS
    with tempfile.TemporaryDirectory() as folder:
        dataset = boards(Path(folder, "in"), seed, holds.fractions and not holds.label_maps)
        convert(dataset, Path(folder, "out"), name)
        back = load(Path(folder, "out"))
        assert back.format == name
        assert described(back) == described(dataset)
        assert not [problem for problem in back.problems if problem.level != "note"]


@pytest.mark.parametrize("shapes", ["keep", "polygons"])
@pytest.mark.parametrize("name", [name for name in FORMATS if holds_shapes(get_format(name).HOLDS)])
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), density=st.sampled_from([0.05, 0.5, 0.8, 1]))
def test_masks_round_trip_pixel_for_pixel(name, shapes, seed, density):
    rng = np.random.default_rng(seed)
    pixels = (rng.integers(1, 3, (1, 23)) * (rng.random((17, 23)) < density)).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.jpg").write_bytes(picture(size=(23, 17)))
        images = Images(["a.jpg"], [23], [17], ["train"], [f"{folder}/a.jpg"])
        dataset = Dataset(("x", "y"), images, label_maps=LabelMaps.from_arrays([pixels]))
        report = convert(dataset, Path(folder, "out"), name, shapes=shapes)
        assert np.array_equal(load(Path(folder, "out")).to_label_maps().array(0), pixels)
        assert not [problem for problem in report.problems if problem.level == "loss"]


@every_format
def test_converting_again_changes_nothing(name, tmp_path):
    convert(boards(tmp_path / "in", 3, fractions=True), tmp_path / "first", name)
    convert(tmp_path / "first", tmp_path / "second", name)
    before = snapshot(tmp_path / "second")
    convert(tmp_path / "second", tmp_path / "third", name)
    assert snapshot(tmp_path / "third") == before == snapshot(tmp_path / "second")


RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "decomposed accents": lambda text: text.replace("é", "e\u0301").encode(),
}


@every_format
@pytest.mark.parametrize("form", [*RESAVED, "capital extensions"])
def test_resaved_files_read_like_clean_ones(name, form, tmp_path):
    dataset = boards(tmp_path / "in", 11, count=len(STEMS))
    convert(dataset, tmp_path / "out", name)
    for path in list((tmp_path / "out").rglob("*")):
        if path.suffix in TEXT and form in RESAVED:
            path.write_bytes(RESAVED[form](path.read_bytes().decode()))
        elif path.suffix in TEXT:
            path.rename(path.with_suffix(path.suffix.upper()))
    assert described(load(tmp_path / "out")) == described(dataset)


@every_format
def test_namesakes_in_two_splits_are_both_kept(name, tmp_path):
    for split, size in (("train", (30, 20)), ("val", (50, 40))):
        (tmp_path / f"{split}.jpg").write_bytes(picture(size=size))
    paths = [str(tmp_path / "train.jpg"), str(tmp_path / "val.jpg")]
    images = Images(["a.jpg"] * 2, [30, 50], [20, 40], ["train", "val"], paths)
    instances = Instances([0, 1], [[1, 2, 3, 4], [5, 6, 7, 8]], [0, 0])
    convert(Dataset(("x",), images, instances), tmp_path / "out", name)
    back = load(tmp_path / "out")
    assert list(boxes(back.split("train")).values()) == [[("x", 1, 2, 3, 4)]]
    assert list(boxes(back.split("val")).values()) == [[("x", 5, 6, 7, 8)]]


@every_format
@pytest.mark.parametrize("flag", ["score", "crowd", "difficult"])
def test_flags_are_kept_or_their_loss_is_reported(name, flag, tmp_path):
    (tmp_path / "a.jpg").write_bytes(picture())
    images = Images(["a.jpg"], [64], [48], ["train"], [str(tmp_path / "a.jpg")])
    instances = Instances([0], [[1, 2, 9, 9]], [0], **{flag: [1]})
    report = convert(Dataset(("x",), images, instances), tmp_path / "out", name)
    kept = getattr(load(tmp_path / "out").to_instances(), flag) is not None
    assert kept != any(kind.startswith(flag) for kind in kinds(report))


@every_format
@settings(max_examples=20)
@given(seed=st.integers(0, 2**32))
def test_damaged_labels_are_read_or_refused(name, seed):
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        convert(boards(Path(folder, "in"), 11, count=4), out, name)
        path = rng.choice(
            [p for p in sorted(out.rglob("*.*")) if p.is_file() and p.suffix != ".jpg"]
        )
        data = path.read_bytes()
        start = rng.integers(len(data) + 1)
        junk = [b"", b"-", b"nan", b"1e999", b"\x00", b"\xff", b"[", b"<", b'"', b"99999999999"]
        path.write_bytes(data[:start] + junk[rng.integers(10)] + data[start + rng.integers(9) :])
        try:
            instances = load(out).to_instances()
        except InputError as error:
            assert str(out) in str(error)  # noqa: PT017
        else:
            assert ((instances.xyxy >= 0) & (instances.xyxy < 90)).all()
