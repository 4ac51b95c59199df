"""Reading a dataset in any format."""

import os
from dataclasses import replace

from pcbbench.core.dataset import Dataset
from pcbbench.core.memory import paused_collector
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.formats.assemble import assemble
from pcbbench.formats.names import ARCHIVE_ENDINGS, extension_of
from pcbbench.formats.options import ReadOptions
from pcbbench.formats.scratch import scratch_folder
from pcbbench.formats.table import FORMATS, detect, get_format, has_files
from pcbbench.formats.tree import Tree, scan_around, scan_folder

_DEFAULTS = ReadOptions()


def read(path: PathLike, options: ReadOptions = _DEFAULTS) -> Dataset:
    """Read a folder, an archive or one label file. Raises InputError with every fault found."""
    with paused_collector():
        tree = scan(os.fspath(path))
        name = options.format or detect(tree)
        module = get_format(name)
        if not has_files(tree, name):
            endings = ", ".join(FORMATS[name])
            raise InputError(f"{path}: it has no {name} labels ({endings}). Check path and --from.")
        for option, value, owner in (
            ("--one-based", options.one_based, "voc"),
            ("--threshold", options.threshold, "masks"),
        ):
            if value and name != owner:
                raise InputError(f"{path}: {option} is for {owner}, and this is {name}. Remove it.")
        dataset = assemble(tree, module.read(tree, options), options)
    listed = {folder for listing in tree.by_extension.values() for folder in listing}
    folders = tuple(sorted({os.path.realpath(tree.root + folder) for folder in listed}))
    return replace(dataset, source=os.fspath(path), format=name, folders=folders)


def scan(path: str) -> Tree:
    if os.path.isdir(path):
        return scan_folder(path, path)
    if not os.path.isfile(path):
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.lower().endswith(ARCHIVE_ENDINGS):
        return scan_folder(_unpacked(path), path)
    tree = scan_around(path)
    if extension_of(path) in ("yaml", "yml") and not tree.photos:
        from pcbbench.formats.yolo_config import dataset_folder

        if folder := dataset_folder(path):
            tree = scan_folder(folder, folder)
            tree.chosen = os.path.relpath(path, folder).replace(os.sep, "/")
            tree.add(tree.chosen)
    return tree


def _unpacked(archive: str) -> str:
    """The archive's content, without the single folder that most archives wrap it in."""
    from pcbbench.formats.archives import unpack

    folder = scratch_folder()
    unpack(archive, folder)
    entries = [name for name in os.listdir(folder) if name[0] != "." and name != "__MACOSX"]
    inner = os.path.join(folder, *entries[:1])
    return inner if len(entries) == 1 and os.path.isdir(inner) else folder
