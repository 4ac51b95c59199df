import csv
import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from pcbbench import InputError, Instances, convert, models
from pcbbench.core.fingerprint import boxes_hash
from pcbbench.training.learner import Learner
from pcbbench.training.train import train
from tests.augmentation.boards import make_boards


@pytest.mark.parametrize(("task", "metric"), [("detection", "map"), ("segmentation", "miou")])
def test_run_and_predict_take_what_the_command_writes(
    tiny, board_folder, tmp_path, command, drawing, task, metric
):
    out = tmp_path / "mine"
    done = command("train", tiny(task, validations=1), board_folder, "--out", out, "--json")
    record = json.loads(done.stdout)
    assert record == json.loads((out / "run.json").read_text())
    assert "Schedule short: 24 samples, in batches of 4" in done.stderr
    assert Image.open(out / "curves.png").size == (1600, 640)
    rows = list(csv.DictReader((out / "log.csv").read_text().splitlines()))
    assert [int(row["samples"]) for row in rows] == [4, 8, 12, 16, 20, 24]
    score = record["outcome"]["validation"][metric]
    assert float(rows[-1][f"val_{metric}"]) == score

    command("run", out, "--on", board_folder, "--split", "val", "--out", tmp_path / "scored")
    result = (tmp_path / "scored" / "mine" / "result.json").read_text()
    assert json.loads(result)["metrics"][metric] == pytest.approx(score, abs=1e-4)
    assert json.loads(result)["details"]["training"]["budget"] == "24 samples"
    assert str(tmp_path.parent) not in result
    weights = out / "model.safetensors"
    command("predict", weights, board_folder, "--out", out / "found.json")
    command("eval", board_folder, out / "found.json")

    # Neither may replace the model with its own results.
    command("run", out, "--on", board_folder, "--out", tmp_path, "--overwrite", code=2)
    command("predict", out, board_folder, "--out", weights, "--overwrite", code=2)
    assert models.load_checkpoint(weights).description.classes == ("red", "green", "blue")


@pytest.mark.parametrize(
    ("splits", "validated"),
    [(("train", "test"), 0), (("val", "val"), 0), (("train", "val", "test"), 1)],
)
def test_the_test_split_is_never_read(tiny, tmp_path, splits, validated):
    boards = make_boards(tmp_path / "boards", splits=splits)
    for path in boards.images.path[boards.images.split == "test"]:
        Path(path).unlink()
    done = train(tiny(), boards, tmp_path / "run", samples=4)
    assert (done.plan.data.val_images, bool(done.outcome.validation)) == (validated, validated)


@pytest.mark.parametrize(("patience", "samples", "kept_at"), [(0, 24, 20), (2, 16, 8)])
def test_the_best_weights_are_kept(
    tiny, boards, tmp_path, scripted_scores, patience, samples, kept_at
):
    scripted_scores({4: 0.1, 8: 0.5, 12: 0.4, 16: 0.3, 20: 0.6, 24: 0.2})
    outcome = train(tiny(validations=6, patience=patience), boards, tmp_path / "run").outcome
    assert (outcome.samples, outcome.kept_at) == (samples, kept_at)
    assert outcome.stopped_early == bool(patience)
    assert models.read_description(tmp_path / "run/model.safetensors").notes["samples"] == kept_at


def test_an_epoch_of_whole_images_shows_each_once_and_is_validated(tiny, boards, tmp_path):
    lines, recipe = [], tiny(schedule="paper", batch=3, accumulate_to=0, validations=0)
    done = train(recipe, boards, tmp_path / "run", schedule="paper", epochs=3, report=lines.append)
    assert (done.outcome.steps, done.outcome.samples) == (6, 18)
    assert sum("val mAP50" in line for line in lines) == 3


def test_a_budget_in_minutes_ends_by_the_clock_with_the_rate_down(
    tiny, boards, tmp_path, monkeypatch
):
    now = [0.0]

    def five_seconds(*arguments, step=Learner.step):
        now[0] += 5
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", five_seconds)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    outcome = train(tiny(rate=0.01), boards, tmp_path / "run", minutes=2).outcome
    assert 110 <= outcome.seconds <= 120
    rows = list(csv.DictReader((tmp_path / "run/log.csv").read_text().splitlines()))
    rates = [float(row["rate"]) for row in rows]
    assert max(rates) > 0.009 > 0.0005 > rates[-1]


@pytest.mark.parametrize("task", ["detection", "segmentation"])
def test_images_of_mixed_sizes_with_masks_alone(tiny, tmp_path, task):
    small = make_boards(tmp_path / "a", "maps", ("train", "val"), size=(97, 45))
    large = make_boards(tmp_path / "b", "maps", ("train", "val"), size=(130, 301))
    for name, part in ("a", small), ("b", large):
        for row, split in enumerate(part.images.split):
            for kind, picture in [
                ("images", Image.open(part.images.path[row])),
                ("masks", Image.fromarray(part.label_maps.array(row))),
            ]:
                (tmp_path / "data" / kind / split).mkdir(parents=True, exist_ok=True)
                picture.save(tmp_path / "data" / kind / split / f"{name}{row}.png")
    done = train(tiny(task), tmp_path / "data", tmp_path / "run", samples=4)
    assert (done.plan.data.images, len(done.plan.data.classes)) == (2, 3)
    assert done.outcome.validation


def test_only_the_seed_changes_the_weights(tiny, boards, tmp_path):
    def trained(name, **options):
        train(tiny(), boards.split("train"), tmp_path / name, samples=8, **options)
        return (tmp_path / name / "model.safetensors").read_bytes()

    before = torch.get_rng_state()
    assert trained("a") == trained("b", workers=1, cache_mb=0) != trained("c", seed=np.int64(1))
    assert torch.get_rng_state().equal(before)


def test_pretraining_can_be_turned_off_or_read_from_a_folder(boards, tmp_path):
    import timm

    from tests.models.test_pretrained import publish

    (tmp_path / "encoder").mkdir()
    folder = publish(timm.create_model("mobilenetv3_large_100"), tmp_path / "encoder")
    recipe = tmp_path / "small.toml"
    recipe.write_text('extends = "unet-mobilenetv3"\nmodel.widths = [8, 8, 8, 8, 8]')
    for source, name in (folder, "encoder"), ("none", None):
        train(recipe, boards, tmp_path / "run", samples=1, pretrained=source, overwrite=True)
        assert models.read_description(tmp_path / "run/model.safetensors").pretrained == name
    with pytest.raises(InputError, match=r"found no config\.json.*--pretrained none"):
        train(recipe, boards, tmp_path / "run", pretrained=tmp_path / "lost", overwrite=True)
    assert (tmp_path / "run/model.safetensors").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 1, "epochs": 1}, "--epochs and --minutes each set the budget"),
        ({"minutes": 0}, "--minutes must be"),
        ({"minutes": float("nan")}, "--minutes must be"),
        ({"samples": 1.5}, "--samples must be a whole number"),
        ({"seed": -1}, "--seed must be"),
        ({"batch": 0}, "--batch must be"),
        ({"workers": -1}, "--workers must be"),
        ({"pretrained": False}, "--pretrained is"),
        ({"pretrained": "a/b"}, "detectors have no pretrained encoder"),
        ({"schedule": "long"}, "no schedule 'long'.*paper, short"),
        ({"device": "cuda:99"}, "torch finds no cuda:99"),
        ({"precision": "int8"}, "--precision is"),
        ({"resume": True, "overwrite": True}, "Give one"),
    ],
)
def test_bad_options_are_refused(tiny, boards, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(tiny(), boards, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_unusable_data_is_refused(tiny, boards, tmp_path):
    bare = replace(boards, images=replace(boards.images, template=None))
    for baseline, dataset, message in [
        (tiny(), boards.split("test"), "test, which is never trained on"),
        (tiny(), replace(boards, instances=Instances.empty()), "no labelled defect"),
        ("yolov5n-template", bare, "needs each image's template"),
        ("template-diff", boards, "has no network"),
    ]:
        with pytest.raises(InputError, match=message):
            train(baseline, dataset, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_nothing_is_replaced_unasked(tiny, board_folder, tmp_path):
    train(tiny(), board_folder, tmp_path / "run", samples=4)
    for out, options, message in [
        (tmp_path / "run", {}, "holds a run already"),
        (tmp_path, {"overwrite": True}, "would alter the input"),
        (board_folder, {"overwrite": True}, "would alter the input"),
    ]:
        with pytest.raises(InputError, match=message):
            train(tiny(), board_folder, out, **options)
    (tmp_path / "run/run.json").unlink()
    with pytest.raises(InputError, match="already exists"):
        train(tiny(), board_folder, tmp_path / "run", resume=True)


def test_overwrite_spares_a_folder_of_runs(tiny, boards, tmp_path):
    (tmp_path / "models/earlier").mkdir(parents=True)
    with pytest.raises(InputError, match="is not a run"):
        train(tiny(), boards, tmp_path / "models", overwrite=True)
    assert (tmp_path / "models/earlier").is_dir()


def test_a_damaged_val_image_is_found_before_a_run_is_replaced(tiny, tmp_path):
    boards = make_boards(tmp_path / "boards", splits=("train", "val"))
    train(tiny(), boards, tmp_path / "run", samples=4)
    Path(boards.images.path[1]).write_bytes(b"cut short")
    with pytest.raises(InputError, match="the image is damaged"):
        train(tiny(), boards, tmp_path / "run", overwrite=True)
    assert (tmp_path / "run/model.safetensors").exists()


def test_a_val_split_without_defects_does_not_choose_the_weights(tiny, boards, tmp_path):
    found = boards.instances
    clean = replace(boards, instances=found.take(boards.images.split[found.image] != "val"))
    outcome = train(tiny("segmentation"), clean, tmp_path / "run", samples=8).outcome
    assert (outcome.validation, outcome.kept_at) == ({}, 8)


def test_names_and_options_as_people_have_them(tiny, boards, tmp_path):
    latin = replace(boards, source="caf\udce9")
    plan = train(tiny(), latin, tmp_path / "run", samples=4, pretrained="None").plan
    assert (plan.data.name, plan.pretrained) == (r"caf\udce9", "")
    notes = models.read_description(tmp_path / "run/model.safetensors").notes
    assert notes["chosen_on"] == boxes_hash(boards.split("val"))


def test_the_command_never_suggests_scoring_the_training_images(tiny, boards, tmp_path, command):
    convert(boards.split("train"), tmp_path / "alone", to="coco")
    convert(boards, tmp_path / "all", to="coco")
    options = "--samples", 4, "--from", "coco", "--out", tmp_path / "run", "--overwrite"
    assert "pcbbench run" not in command("train", tiny(), tmp_path / "alone", *options).stdout
    assert "all --from coco" in command("train", tiny(), tmp_path / "all", *options).stdout


@pytest.mark.parametrize("workers", [0, 1])
def test_a_finish_changes_only_the_last_steps(tiny, boards, tmp_path, monkeypatch, workers):
    def batches_of(name, **changes):
        seen = []

        def step(learner, batches, number, done):
            seen.append(batches[0].images.numpy().tobytes())
            return {"box": 1.0}

        monkeypatch.setattr("pcbbench.training.learner.Learner.step", step)
        recipe = tiny(**{"plain_finish": 0, "wide_finish": 0} | changes)
        train(recipe, boards.split("train"), tmp_path / name, workers=workers)
        return seen

    flipped, plain = batches_of("flipped"), batches_of("plain", preset='"crop"')
    assert not set(flipped) & set(plain)
    assert batches_of("both", plain_finish=0.4) == flipped[:4] + plain[4:]
    wide = batches_of("wide", stitch=2, wide_finish=1)
    assert wide[2:4] != flipped[2:4]
    mixed = batches_of("mixed", stitch=2, wide_finish=0.7, plain_finish=0.4)
    assert mixed[:4] == flipped[:2] + wide[2:4]
    assert mixed[4:] == batches_of("last", stitch=2, wide_finish=1, preset='"crop"')[4:]
