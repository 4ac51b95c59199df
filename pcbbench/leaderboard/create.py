"""A leaderboard for one's own dataset."""

import json
import os
from pathlib import Path

import msgspec

from pcbbench.core.dataset import Dataset
from pcbbench.core.fingerprint import labels_hash
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike, staged_folder
from pcbbench.core.text import printable
from pcbbench.datasets.destination import input_places
from pcbbench.datasets.load import locate
from pcbbench.datasets.store import is_prepared, read_manifest
from pcbbench.evaluation.groups import plan_resampling, slices_of
from pcbbench.evaluation.scorer import load_truth
from pcbbench.evaluation.scoring import cap_for
from pcbbench.leaderboard.build import build_leaderboard
from pcbbench.leaderboard.entry import check_name
from pcbbench.leaderboard.locating import Leaderboard, open_leaderboard
from pcbbench.leaderboard.standings import RESAMPLES
from pcbbench.recipes.benchmark import HEADLINES, Benchmark
from pcbbench.recipes.catalog import BENCHMARK_FILE, recipe_files
from pcbbench.recipes.parsing import FORMAT_VERSION
from pcbbench.report.text import counted


def create_leaderboard(
    dataset: PathLike,
    out: PathLike,
    *,
    split: str | None = None,
    protocol: str | None = None,
    metric: str | None = None,
    summary: str | None = None,
    format: str | None = None,
) -> Leaderboard:
    """Fix a split's labels and the rules in a new folder, whose name is the leaderboard's.

    split: by default test, else val, else the only one.
    protocol: by default `semantic` for masks or a prepared segmentation dataset, else `coco`.
    metric: what entries are ranked by. By default `map` or `miou`.
    """
    name = Path(os.path.abspath(out)).name
    check_name(name, "Name the leaderboard's folder so, such as line3-v1.")
    if name in recipe_files("leaderboards"):
        raise InputError(f"{out}: a public leaderboard has this name. Choose another.")
    if Path(out, BENCHMARK_FILE).exists():
        raise InputError(f"{out}: this leaderboard exists. New rules or labels need a new name.")
    place = locate(dataset)
    whole = load_truth(place, {"format": format})
    chosen = whole.split(split)
    masks = whole.instances is None or (
        is_prepared(place) and read_manifest(place).task == "segmentation"
    )
    protocol = protocol or ("semantic" if masks else "coco")
    split = str(chosen.images.split[0])
    # A path is kept from the leaderboard's folder, so that both can move together.
    relative = Path(os.path.relpath(place.resolve(), Path(out).resolve())).as_posix()
    by_name = place != Path(dataset)
    if printable(relative) != relative and not by_name:
        raise InputError(f"{dataset}: this path is not plain UTF-8 text. Rename it.")
    own = f"{counted(len(chosen), 'image')} of {whole.name}, split {split}"
    try:
        rules = Benchmark(
            format_version=FORMAT_VERSION,
            summary=printable(summary or own),
            dataset=os.fspath(dataset) if by_name else relative,
            split=split,
            classes=whole.classes,
            protocol=protocol,
            main_metric=metric or HEADLINES.get(protocol, ("",))[0],
            resample_by="board" if _resampled_by_board(chosen) else "image",
            max_detections=cap_for(chosen) if protocol == "coco" else None,
            format=format,
            seen_apart=_has_seen_and_unseen(whole, chosen),
        )
    except ValueError as error:
        raise InputError(f"{out}: {error}.") from error
    if not len(chosen.to_instances()):
        raise InputError(f"{dataset}: the split {split} has no defects to score. Choose another.")
    rules = msgspec.structs.replace(rules, labels_hash=labels_hash(chosen, rules.task))
    inputs = input_places(whole, out)
    if Path(out).is_dir() and any(Path(out).iterdir()):
        raise InputError(f"{out}: this folder is not empty. Name a new one.")
    with staged_folder(out, False, inputs) as stage:
        (stage / BENCHMARK_FILE).write_text(_toml(rules), "utf-8")
        build_leaderboard(stage)
    return open_leaderboard(Path(out, BENCHMARK_FILE))


def _resampled_by_board(chosen: Dataset) -> bool:
    return plan_resampling(chosen, RESAMPLES, 0, None)[0].unit == "board"


def _has_seen_and_unseen(whole: Dataset, chosen: Dataset) -> bool:
    try:
        return {"seen", "unseen"} <= set(slices_of(whole, chosen, "seen").names)
    except InputError:
        return False


def _toml(rules: Benchmark) -> str:
    """JSON's strings, lists and booleans are also TOML's, bar a raw DEL."""
    values = msgspec.structs.asdict(rules)
    lines = (
        f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in values.items() if v is not None
    )
    return "".join(lines).replace("\x7f", "\\u007f")
