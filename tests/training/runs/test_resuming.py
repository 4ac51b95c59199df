import json
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file

from pcbbench import InputError, models
from pcbbench.training import loop
from pcbbench.training.learner import Learner
from pcbbench.training.run_folder import RunFolder
from pcbbench.training.train import train
from tests.training.runs.conftest import Killed, kill_at


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.fixture
def unvalidated(boards):
    """Without val, the weights that are kept are the last ones."""
    return boards.split("train")


@pytest.fixture
def stopped(tiny, boards, tmp_path):
    with pytest.raises(Killed):
        train(tiny(), boards, tmp_path / "run", seed=5, report=kill_at("16 samples"))
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("task", "schedule", "changes"),
    [
        ("detection", "short", {}),
        ("detection", "short", {"plain_finish": 0.2}),
        ("detection", "short", {"plain_finish": 0.6}),
        ("detection", "paper", {"batch": 2, "accumulate_to": 4}),
        ("segmentation", "paper-adam", {}),
    ],
)
def test_a_resumed_run_ends_with_the_same_weights(
    tiny, unvalidated, tmp_path, monkeypatch, task, schedule, changes
):
    def with_dropout(model, *inputs, plain=models.Model.network_input):
        return torch.dropout(plain(model, *inputs), 0.1, model.training)

    monkeypatch.setattr(models.Model, "network_input", with_dropout)
    recipe, lines = tiny(task, schedule, **changes), []
    train(recipe, unvalidated, tmp_path / "whole", schedule=schedule, seed=3)
    with pytest.raises(Killed):
        train(
            recipe, unvalidated, tmp_path / "cut", schedule=schedule, seed=3, report=kill_at("100%")
        )
    assert weights(tmp_path / "cut") != weights(tmp_path / "whole")
    train(recipe, unvalidated, tmp_path / "cut", resume=True, report=lines.append)
    assert "Resuming at 67%, after 16 samples." in lines
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")
    assert not (tmp_path / "cut" / "state.safetensors").exists()


def test_a_process_killed_outright_resumes(tiny, board_folder, tmp_path):
    recipe, out = tiny(validations=2), tmp_path / "cut"
    script = (
        "import sys, torch; from pcbbench.training import loop, train; torch.set_num_threads(1);"
        "loop.SAVE_SECONDS = 0; loop._SAVING_SHARE = 1e9; train.train(*sys.argv[1:], samples=120)"
    )
    with subprocess.Popen([sys.executable, "-c", script, recipe, board_folder, out]) as process:
        while process.poll() is None and not (out / "log.csv").exists():
            time.sleep(0.02)
        with pytest.raises(InputError, match="another process is training here"):
            train(recipe, board_folder, out, resume=True)
        process.kill()
    assert RunFolder(out).read().outcome is None
    train(recipe, board_folder, out, resume=True)
    train(recipe, board_folder, tmp_path / "whole", samples=120)
    assert weights(out) == weights(tmp_path / "whole")


def test_a_kill_between_the_weights_and_the_state_changes_nothing(
    tiny, boards, tmp_path, monkeypatch, scripted_scores
):
    scripted_scores({8: 0.1, 16: 0.5, 24: 0.2})
    recipe, write_state = tiny(patience=1), RunFolder.write_state

    def dying(folder, description, position, tensors):
        if position.samples == 16:
            raise Killed
        write_state(folder, description, position, tensors)

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "write_state", dying)
        with pytest.raises(Killed):
            train(recipe, boards, tmp_path / "run")
    outcome = train(recipe, boards, tmp_path / "run", resume=True).outcome
    assert (outcome.samples, outcome.kept_at, outcome.validation) == (24, 16, {"map": 0.5})


def test_resume_starts_a_run_that_is_not_there_and_leaves_one_that_has_ended(
    tiny, boards, tmp_path
):
    first = train(tiny(), boards, tmp_path / "run", resume=True)
    written = (tmp_path / "run" / "model.safetensors").stat().st_mtime_ns
    assert train(tiny(), boards, tmp_path / "run", resume=True) == first
    assert (tmp_path / "run" / "model.safetensors").stat().st_mtime_ns == written


def test_resuming_with_other_settings_or_data_is_refused(tiny, boards, stopped):
    moved = replace(boards, instances=replace(boards.instances, xyxy=boards.instances.xyxy + 1))
    for changes, dataset, options, message in [
        ({}, boards, {"seed": 0}, "seed was 5 and is now 0"),
        ({}, boards, {"minutes": 1}, "budget was 24 samples and is now 1 minute"),
        ({"rate": 0.5}, boards, {}, "schedule.rate was .* and is now 0.5"),
        ({}, moved, {}, "data.labels_hash was"),
    ]:
        with pytest.raises(InputError, match=message):
            train(tiny(**changes), dataset, stopped, resume=True, **options)
    assert train(tiny(), replace(boards, source="moved"), stopped, resume=True).plan.seed == 5


def test_damaged_and_newer_files_are_refused(tiny, boards, stopped):
    def refused(message):
        with pytest.raises(InputError, match=message):
            train(tiny(), boards, stopped, resume=True)

    folder = RunFolder(stopped)
    description, position, _ = folder.read_state()
    folder.write_state(description, position, {"other": torch.zeros(1)})
    refused("state.safetensors: this is not the run's state")
    save_file({}, folder.state)
    refused("state.safetensors: this is not the run's state")
    folder.state.write_bytes(b"cut short")
    refused("state.safetensors: the file is damaged")
    folder.record.write_text(json.dumps({"format_version": 2}))
    refused("run.json: it has format version 2")


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_weights(
    tiny, unvalidated, tmp_path, monkeypatch
):
    step, good = Learner.step, []

    def poisoned(learner, batches, number, done):
        if number == 3:
            good.append(weights(tmp_path / "run"))
            learner.model.head[0].weight.data.fill_(float("nan"))
        return step(learner, batches, number, done)

    monkeypatch.setattr(Learner, "step", poisoned)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    with pytest.raises(InputError, match=r"step 4, because the loss is nan\. The last good"):
        train(tiny(), unvalidated, tmp_path / "run")
    assert [weights(tmp_path / "run")] == good
    assert models.load_checkpoint(tmp_path / "run" / "model.safetensors")


@pytest.mark.parametrize("name", ["state.safetensors", "model.safetensors"])
def test_another_runs_files_are_refused(tiny, boards, stopped, tmp_path, name):
    with pytest.raises(Killed):
        train(tiny(), boards, tmp_path / "other", seed=6, report=kill_at("16 samples"))
    (tmp_path / "other" / name).replace(stopped / name)
    with pytest.raises(InputError, match=f"{name}: it is from a run with another seed"):
        train(tiny(), boards, stopped, resume=True)


def test_fp16_does_not_skip_a_nan_gradient_for_ever(tiny, unvalidated, tmp_path, monkeypatch):
    def broken(learner, batches):
        for weight in learner.model.parameters():
            weight.grad = learner._scaler.scale(torch.full_like(weight, torch.nan)).detach()
        return {"box": 1.0}

    monkeypatch.setattr(Learner, "_differentiate", broken)
    with pytest.raises(InputError, match="the gradient is not finite"):
        train(tiny(), unvalidated, tmp_path / "run", samples=120, precision="fp16")
