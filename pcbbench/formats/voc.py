"""Pascal VOC XML, with Roboflow's polygons."""

import re
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from pcbbench.core.dataset import Dataset
from pcbbench.core.images import stem_of
from pcbbench.core.problems import Kind
from pcbbench.core.shapes import Polygons, Shape, polygon_box
from pcbbench.formats.class_lists import read_object_classes, write_class_list
from pcbbench.formats.files import per_image, shapes_of, write_texts
from pcbbench.formats.names import fold, image_stem, parts_of
from pcbbench.formats.numbers import number, plain
from pcbbench.formats.options import Holds, ReadOptions
from pcbbench.formats.pairing import Finder
from pcbbench.formats.reading import Reading, read_files
from pcbbench.formats.sheets import Sheets, one_by_one
from pcbbench.formats.split_lists import image_set_lists
from pcbbench.formats.text import BadFileError, parse_xml
from pcbbench.formats.tree import Tree, folder_of, name_of, paths_in

if TYPE_CHECKING:
    from lxml.etree import _Element

HOLDS = Holds(polygons=True, box_beside_shape=True, difficult=True, folder_per_split=False)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "unspecified": False, "false": False, "1": True, "true": True}

_OTHER_NAME = Kind(
    "filename-differs", "XML files name another image than their own, and were paired by stem"
)
_BY_NAME = Kind("paired-by-filename", "XML files have no namesake, and were paired by <filename>")
_NOT_CARRIED = {
    tag: Kind(f"voc-{tag}", f"objects have <{tag}>, which is not carried over", "loss")
    for tag in ("part", "truncated", "occluded", "attributes", "keypoints", "robndbox", "score")
}


def recognise(tree: Tree) -> str | None:
    starts = tree.glimpses("xml")
    return next((path for path, text in starts if re.search(r"(?i)<annotation[\s>]", text)), None)


def read(tree: Tree, options: ReadOptions) -> Reading:
    parse = partial(one_by_one, partial(_parse, int(options.one_based)))
    reading = read_files(tree, tree.listing("xml"), parse)
    _follow_filenames(reading)
    reading.maybe_one_based = not options.one_based
    reading.classes = read_object_classes(tree)
    reading.split_lists = image_set_lists(tree, "main")
    return reading


def _parse(shift: int, data: bytes, sheets: Sheets) -> None:
    root = parse_xml(data)
    if root.tag != "annotation" and str(root.tag).lower() != "annotation":
        raise BadFileError(f"its root is <{root.tag}>, not VOC's <annotation>. Move it away.")
    filename, width, height = None, 0.0, 0.0
    pending = list(root)
    for element in pending:
        tag = element.tag.lower()
        if tag == "object":
            _parse_object(element, shift, sheets)
        elif tag == "size":
            sizes = {child.tag.lower(): child.text for child in element}
            try:
                width, height = float(sizes["width"]), float(sizes["height"])  # type: ignore[arg-type]
            except (KeyError, TypeError, ValueError):
                width, height = _sides(sizes)
        elif tag == "filename":
            filename = element.text
        elif tag not in ("source", "owner") and len(element):
            pending += (child for child in element if child.tag.lower() == "object" or len(child))
    if filename and (filename.rpartition(".")[0] + ".xml" == name_of(sheets.source[-1])):
        filename = None if filename.endswith(".jpg") else filename  # the usual case needs no record
    sheets.describe(filename and filename.strip(), width, height)


def _sides(sizes: dict[str, str | None]) -> list[float]:
    texts = {side: (sizes.get(side) or "").strip() or "0" for side in ("width", "height")}
    return [number(text, f"<{side}>") for side, text in texts.items()]


def _parse_object(element: "_Element", shift: int, sheets: Sheets) -> None:
    name, difficult, boxes, polygons = "", False, [], []
    for child in element:
        tag = child.tag.lower()
        if tag == "bndbox":
            values = {corner.tag.lower(): corner.text for corner in child}
            try:
                box = [float(values[corner]) - shift for corner in _CORNERS]  # type: ignore[arg-type]
            except (KeyError, TypeError, ValueError):
                where = f"line {child.sourceline}"
                box = [number(values.get(c), f"{where}: <{c}>") - shift for c in _CORNERS]
            boxes.append(box)
        elif tag == "name":
            name = child.text or ""
        elif tag == "pose" or child.text == "0":
            continue
        elif tag == "difficult":
            difficult = _flag(child)
        elif tag == "polygon":
            polygons += _polygon(child, sheets)
        elif tag == "object":
            _parse_object(child, shift, sheets)
        elif tag in _NOT_CARRIED and (len(child) or _FLAGS.get(_word(child), True)):
            sheets.problems.add(_NOT_CARRIED[tag], sheets.source[-1])
    if not name.strip() or not (boxes or polygons):
        lacks = "<bndbox> or <polygon>" if name.strip() else "<name>"
        raise BadFileError(f"line {element.sourceline}: the object has no {lacks}. Add it.")
    if len(boxes) > 1 and polygons:
        raise BadFileError(
            f"line {element.sourceline}: the object has several <bndbox> and a <polygon>. Give"
            " each box an object of its own."
        )
    for corners in boxes or [list(polygon_box(polygons))]:
        row = sheets.add(name, corners, polygons)
        if difficult:
            sheets.difficult[row] = True


def _word(element: "_Element") -> str:
    return (element.text or "").strip().lower()


def _flag(element: "_Element") -> bool:
    text = _word(element)
    return _FLAGS[text] if text in _FLAGS else number(text, f"<{element.tag}>") != 0


def _polygon(element: "_Element", sheets: Sheets) -> Polygons:
    """Roboflow numbers its tags `x1, y1, ...`; MIT's LabelMe wraps `x` and `y` in `pt`."""
    axes: dict[str, list[tuple[int, float]]] = {"x": [], "y": []}
    for child in element.iter("*"):
        if match := re.fullmatch(r"([xy])(\d{0,9})", child.tag.lower()):
            value = number(child.text, f"line {child.sourceline}: <{child.tag}>")
            axes[match[1]].append((int(match[2] or len(axes[match[1]])), value))
    xs, ys = sorted(axes["x"]), sorted(axes["y"])
    if [k for k, _ in xs] != [k for k, _ in ys]:
        raise BadFileError(f"line {element.sourceline}: the polygon lacks an x or a y. Add it.")
    return sheets.solid([[value for x, y in zip(xs, ys, strict=True) for value in (x[1], y[1])]])


def _follow_filenames(reading: Reading) -> None:
    sheets, image = reading.sheets, reading.image
    if not sheets.named:
        return
    taken = set(image)
    finder = Finder([path for path in paths_in(reading.photos) if path not in taken])
    for sheet, named in sheets.named.items():
        source = sheets.source[sheet]
        if fold(image_stem("".join(parts_of(named)[-1:]))) == fold(stem_of(name_of(source))):
            continue
        if image[sheet] or not reading.photos:
            sheets.problems.add(_OTHER_NAME, f"{source} names {named}")
            continue
        try:
            found = finder.find(named, folder_of(source))
        except BadFileError:
            continue
        if found not in taken:
            image[sheet] = found
            taken.add(found)
            sheets.problems.add(_BY_NAME, source)


def image_place(split: str, name: str, board: str | None) -> str:
    return f"JPEGImages/{name}"


def write(dataset: Dataset, root: Path) -> None:
    images, instances = dataset.images, dataset.to_instances()
    classes = [escape(name, quote=False) for name in dataset.classes]
    difficult = [False] * len(instances) if instances.difficult is None else instances.difficult
    objects = [
        f"\t<object>\n\t\t<name>{classes[class_id]}</name>\n\t\t<pose>Unspecified</pose>\n"
        f"\t\t<truncated>0</truncated>\n\t\t<difficult>{1 if flag else 0}</difficult>\n"
        f"\t\t<bndbox>\n\t\t\t<xmin>{left}</xmin>\n\t\t\t<ymin>{top}</ymin>\n"
        f"\t\t\t<xmax>{right}</xmax>\n\t\t\t<ymax>{bottom}</ymax>\n\t\t</bndbox>\n"
        f"{_polygon_xml(shape) if shape else ''}\t</object>\n"
        for class_id, flag, (left, top, right, bottom), shape in zip(
            instances.class_id.tolist(),
            difficult,
            plain(instances.xyxy),
            shapes_of(dataset),
            strict=True,
        )
    ]
    sizes = zip(images.name, images.width.tolist(), images.height.tolist(), strict=True)
    texts = (
        f"<annotation>\n\t<folder>JPEGImages</folder>\n"
        f"\t<filename>{escape(name, quote=False)}</filename>\n\t<size>\n"
        f"\t\t<width>{width}</width>\n\t\t<height>{height}</height>\n\t\t<depth>3</depth>\n"
        f"\t</size>\n\t<segmented>0</segmented>\n{''.join(own)}</annotation>\n"
        for (name, width, height), own in zip(sizes, per_image(dataset, objects), strict=True)
    )
    write_texts(root, [f"Annotations/{stem}.xml" for stem in images.stem], texts)
    lists = ["\n".join(images.stem[images.split == split]) + "\n" for split in images.split_sizes]
    write_texts(root, [f"ImageSets/Main/{split}.txt" for split in images.split_sizes], lists)
    write_class_list(dataset.classes, root)
    if not any(":" in name or name[0] == "#" for name in dataset.classes):  # for CVAT's importer
        write_texts(root, ["labelmap.txt"], ["".join(f"{name}:::\n" for name in dataset.classes)])


def _polygon_xml(shape: Shape) -> str:
    values = enumerate(plain(shape[0]))
    tags = ((f"{'xy'[k % 2]}{k // 2 + 1}", value) for k, value in values)
    return "".join(
        ["\t\t<polygon>\n", *(f"\t\t\t<{t}>{v}</{t}>\n" for t, v in tags), "\t\t</polygon>\n"]
    )
