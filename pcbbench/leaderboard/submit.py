"""Pack predictions, with who made them and how, as an entry of a leaderboard."""

import os
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from pcbbench.benchmark.result import Result, read_result
from pcbbench.core.dataset import Dataset
from pcbbench.core.fingerprint import file_hash
from pcbbench.core.problems import InputError, Problem
from pcbbench.core.records import write_record
from pcbbench.core.staging import PathLike, staged_folder
from pcbbench.datasets.destination import input_places
from pcbbench.evaluation.scorecard import RESULT_FILE
from pcbbench.formats.predictions import Keys, Source, label_of
from pcbbench.leaderboard.claims import checked_claims, claims_of, require_claims, training_notes
from pcbbench.leaderboard.entry import (
    FORMAT_VERSION,
    PREDICTIONS_FILE,
    Entry,
    check_name,
    read_entry,
)
from pcbbench.leaderboard.judge import Judge, Scores
from pcbbench.leaderboard.locating import SUBMISSIONS, Leaderboard, open_leaderboard
from pcbbench.leaderboard.packing import pack_predictions
from pcbbench.leaderboard.sources import default_name, kind_of
from pcbbench.leaderboard.weights import run_model, store_weights


@dataclass(frozen=True)
class Submitted:
    folder: Path
    entry: Entry
    leaderboard: Leaderboard
    problems: tuple[Problem, ...]


def submit(
    source: Source,
    leaderboard: PathLike,
    *,
    author: str,
    name: str | None = None,
    url: str | None = None,
    notes: str | None = None,
    training_data: str | None = None,
    budget: str | None = None,
    pretraining: str | None = None,
    template: bool | None = None,
    seed: int | None = None,
    weights: PathLike | None = None,
    fps: float | None = None,
    hardware: str | None = None,
    include_weights: bool = False,
    dataset: PathLike | Dataset | None = None,
    class_offset: int | None = None,
    image_key: Literal["id", "name"] | None = None,
    overwrite: bool = False,
    **run_options: Any,
) -> Submitted:
    """Write `<leaderboard>/submissions/<name>`. Nothing is sent anywhere.

    source: a folder from `run`; a model, which is run; or any predictions that `evaluate` takes.
    training_data, budget, pretraining, template: needed where the source does not record them.
    weights: a file whose SHA-256 is recorded. It is not copied or parsed.
    include_weights: store a trained model's weights in fp16, and predict with them as stored.
    dataset: a copy of the data, in place of the one that `benchmark.toml` names.
    run_options: `runtime`, `device`, `tile` and `overlap`, as for `run`, where a model is run.
    """
    claims = checked_claims(
        author=author,
        url=url,
        notes=notes,
        fps=fps,
        hardware=hardware,
        training_data=training_data,
        budget=budget,
        pretraining=pretraining,
        template=template,
        seed=seed,
    )
    board, kind, label = open_leaderboard(leaderboard), kind_of(source), label_of(source)
    run_options = {key: value for key, value in run_options.items() if value not in (None, "auto")}
    _check_options(kind, label, include_weights, weights, run_options)
    if kind == "predictions":
        require_claims(claims, label, named=name is not None)
    name = default_name(label, kind) if name is None else name
    out = _destination(board, name)
    weights_hash = None if weights is None else file_hash(weights)
    judge = Judge(board, dataset)
    inputs = [*input_places(judge.whole, out), *filter(os.path.exists, [label, weights or ""])]

    with staged_folder(out, overwrite, inputs) as stage, tempfile.TemporaryDirectory() as scratch:
        run_folder = Path(label).parent if os.path.isfile(label) else Path(label)
        if kind in ("network", "model"):
            model = store_weights(label, stage) if include_weights else label
            run_folder = run_model(model, judge, scratch, include_weights, run_options)
            claims |= {
                "tile": run_options.get("tile", "auto"),
                "overlap": run_options.get("overlap"),
            }
        if kind != "predictions":
            result = read_result(run_folder / RESULT_FILE)
            _check_run(result, judge, label, weights_hash)
            source, claims = run_folder / Path(result.predictions).name, claims_of(result, claims)
            weights_hash = weights_hash or result.weights_sha256
            require_claims(claims, label)
            if training_notes(result).get("chosen_on") == judge.hash_for(result.task):
                claims["training_data"] += "; weights chosen on the scored images"
        file = stage / PREDICTIONS_FILE
        problems = pack_predictions(judge, source, Keys(image_key, class_offset), file)
        entry = _entry(name, board, judge, judge.score(file), claims, weights_hash)
        write_record(stage / RESULT_FILE, entry)
        read_entry(stage)
    return Submitted(out, entry, board, problems)


def _check_options(
    kind: str, label: str, include: bool, weights: PathLike | None, run_options: dict[str, Any]
) -> None:
    if include and kind != "network":
        raise InputError(
            f"{label}: --include-weights needs the folder or weights file from `pcbbench train` as"
            " the source, since the predictions are made from the weights as stored."
        )
    if kind in ("run", "predictions") and run_options:
        option = next(iter(run_options))
        raise InputError(f"{label}: no model is run for this source. Leave out --{option}.")
    if kind in ("network", "model") and weights is not None:
        raise InputError(f"{label}: a model's own weights are hashed. Leave out --weights.")
    if weights is not None and not os.path.isfile(weights):
        raise InputError(f"{weights}: there is no such file. Give --weights the weights file.")


def _destination(board: Leaderboard, name: str) -> Path:
    check_name(name, "Choose another with --name.")
    board.check_case(name)
    return board.folder / SUBMISSIONS / name


def _check_run(result: Result, judge: Judge, label: str, weights_hash: str | None) -> None:
    rules = judge.rules
    if result.labels_hash != judge.labels_hash and result.task == rules.task:
        raise InputError(
            f"{label}: this run was scored on other labels ({result.dataset}, split"
            f" {result.split}) than the leaderboard's. Run it on {rules.dataset}, split"
            f" {rules.split}."
        )
    if training_notes(result).get("labels_hash") == judge.hash_for(result.task):
        raise InputError(f"{label}: it was trained on the images that are scored. Train it again.")
    if weights_hash and result.weights_sha256 not in (None, weights_hash):
        raise InputError(f"{label}: this run was made with other weights. Leave out --weights.")


def _entry(
    name: str,
    board: Leaderboard,
    judge: Judge,
    scores: Scores,
    claims: dict[str, Any],
    weights_hash: str | None,
) -> Entry:
    rules = board.rules
    speed = {key: claims.get(key) for key in ("fps", "hardware", "runtime")}
    fields = {
        "format_version": FORMAT_VERSION,
        "model": name,
        **{key: claims.get(key) for key in ("author", "url", "notes", "tile", "overlap")},
        "training": {key: claims.get(key) for key in ("budget", "pretraining", "seed")}
        | {"data": claims["training_data"]},
        "uses_template": claims["template"],
        "weights_sha256": weights_hash,
        "speed": speed | {"latency_ms": claims.get("latency_ms", {})} if speed["fps"] else None,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "leaderboard": board.name,
        "rules_hash": rules.rules_hash(),
        "dataset": Path(rules.dataset).name,
        **{key: getattr(rules, key) for key in ("task", "split", "protocol")},
        "max_detections": judge.cap,
        "images": len(judge.split),
        "labels_hash": judge.labels_hash,
        **{key: getattr(scores, key) for key in ("metrics", "per_class", "slices")},
    }
    try:
        return msgspec.convert(fields, Entry)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{name}: what its run records does not fit an entry ({error}). State it with an"
            " option of `submit`."
        ) from error
