import json
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
import yaml
from PIL import Image

from pcbbench.datasets.synthetic import generate
from tests.guides.reader import Reader

SIDE = 128
COPY, ORIGINAL = "90_again", "00_left"


def write_voc(path, objects):
    rows = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for name, x1, y1, x2, y2 in objects
    )
    size = f"<size><width>{SIDE}</width><height>{SIDE}</height></size>"
    path.write_text(f"<annotation>{size}{rows}</annotation>")


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def write_messy_export(folder, pictures):
    """Write two shots of each board with one of each fault, and give what should survive."""
    sound = {}
    for number, picture in enumerate(pictures):
        stem = f"{number // 2:02}_{('left', 'right')[number % 2]}"
        place = folder / ("valid" if number % 5 == 4 else "train")
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture, place / f"{stem}.jpg")
        pair = [("open", 10 + number, 20, 30 + number, 36), ("short", 70, 5 + number, 90, 60)]
        sound[stem] = [] if number % 8 == 7 else pair
        write_voc(place / f"{stem}.xml", sound[stem])

    train = folder / "train"
    write_voc(
        train / "00_right.xml",
        [(name.title() if name == "short" else name, *box) for name, *box in sound["00_right"]],
    )
    write_voc(train / "01_left.xml", sound["01_left"] + sound["01_left"][:1])
    write_voc(train / "01_right.xml", [*sound["01_right"], ("unsure", 100, 100, 120, 120)])
    cut_short(train / "02_right.xml")
    cut_short(train / "03_left.jpg")
    del sound["02_right"], sound["03_left"]

    # The planted leak has another board's name and other bytes: only its pixels give it away.
    with Image.open(train / f"{ORIGINAL}.jpg") as original:
        original.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / "valid" / f"{COPY}.jpg")
    sound[COPY] = [(name, SIDE - x2, y1, SIDE - x1, y2) for name, x1, y1, x2, y2 in sound[ORIGINAL]]
    write_voc(folder / "valid" / f"{COPY}.xml", sound[COPY])
    return sound


@pytest.fixture(scope="module")
def job(tmp_path_factory, command):
    folder, scratch = tmp_path_factory.mktemp("job"), tmp_path_factory.mktemp("scratch")
    pictures = generate(scratch / "pictures", count=28, size=SIDE).images.path
    sound = write_messy_export(scratch / "export", pictures)
    shutil.make_archive(folder / "export", "zip", scratch / "export")
    said = Reader("clean-an-export.md", folder, command).follow()
    labels = {path.stem: path for path in folder.glob("boards/labels/*/*.txt")}
    return SimpleNamespace(folder=folder, sound=sound, said=said, labels=labels)


def test_the_first_check_names_each_planted_fault(job):
    page = (job.folder / "export.html").read_text(encoding="utf-8")
    for fault in (COPY, ORIGINAL, "Short", "01_left", "02_right", "03_left"):
        assert fault in job.said["See what is wrong"]
        assert fault in page


def test_every_sound_label_survives_and_no_other(job):
    names = yaml.safe_load((job.folder / "boards/data.yaml").read_text())["names"]
    assert sorted(names.values()) == ["open", "short"]

    def in_pixels(row):
        x, y, width, height = (float(value) * SIDE for value in row[1:])
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        return (names[int(row[0])], *(round(corner, 2) for corner in corners))

    written = {
        stem: sorted(in_pixels(line.split()) for line in path.read_text().splitlines())
        for stem, path in job.labels.items()
    }
    assert written == job.sound


def test_each_split_of_data_yaml_has_its_share_of_whole_images(job):
    listed = yaml.safe_load((job.folder / "boards/data.yaml").read_text())
    for split, share in {"train": 0.7, "val": 0.15, "test": 0.15}.items():
        images = list((job.folder / "boards" / listed[split]).iterdir())
        assert len(images) == pytest.approx(share * len(job.sound), abs=1.5)
        for path in images:
            assert job.labels[path.stem].parent.name == split
            with Image.open(path) as image:
                image.load()


def test_no_board_and_no_copy_crosses_a_split(job, command):
    split_of = {stem: path.parent.name for stem, path in job.labels.items()}
    assert split_of[COPY] == split_of[ORIGINAL]
    places = {(stem[:2], split) for stem, split in split_of.items()}
    assert set(Counter(board for board, _ in places).values()) == {1}

    # The pair is still recognised, so the last check did not pass by overlooking it.
    found = json.loads(command("check", job.folder / "boards", "--json").stdout)
    assert found["leaks"] == []
    assert any(COPY in str(pair) and ORIGINAL in str(pair) for pair in found["duplicates"])


def test_a_fixed_camera_is_split_by_its_boards(job, command, tmp_path):
    (tmp_path / "clean").mkdir()
    with Image.open(next(job.folder.glob(f"boards/images/*/{ORIGINAL}.jpg"))) as layout:
        for number in range(20):
            shot, stem = layout.copy(), f"{number // 2:02}_{number % 2}"
            box = (10 + 5 * number, 20, 14 + 5 * number, 24)
            shot.paste("white", box)
            shot.save(tmp_path / "clean" / f"{stem}.png")
            write_voc(tmp_path / "clean" / f"{stem}.xml", [("open", *box)])
    reader = Reader("clean-an-export.md", tmp_path, command)
    reader.run(*reader.sections["Split by board"], code=2)

    for line in reader.sections["With a fixed camera"]:
        reader.run(line)
    lists = tmp_path / "one-product/ImageSets/Main"
    boards = [
        {stem[:2] for stem in (lists / f"{split}.txt").read_text().split()}
        for split in ("train", "val", "test")
    ]
    assert [len(side) for side in boards] == [8, 1, 1]
    assert len(set.union(*boards)) == 10
