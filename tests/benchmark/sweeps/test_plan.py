import json
import os

import pytest

from pcbbench import InputError, convert, sweep
from pcbbench.recipes.catalog import recipe_files
from tests.augmentation.boards import make_boards
from tests.benchmark.sweeps.conftest import states, write_sweep


@pytest.mark.parametrize("name", recipe_files("sweeps"))
def test_every_shipped_sweep_has_a_plan(name):
    planned = sweep(name, plan=True)
    assert planned.summary
    assert len({cell.model for cell in planned.cells}) > 1
    assert {cell.dataset for cell in planned.cells} <= recipe_files("converters").keys()
    assert "pcbbench prepare" in planned.not_ready[0]


def test_the_plan_goes_seed_by_seed_and_writes_nothing(project, tmp_path, command):
    file = write_sweep(tmp_path / "s.toml", project, ["rules", "tiny", "twin"], seeds=[5, 7])
    planned = json.loads(command("sweep", file, "--out", tmp_path / "o", "--plan", "--json").stdout)
    assert [(cell["model"], cell["seed"]) for cell in planned["cells"]] == [
        ("rules", None), ("tiny", 5), ("twin", 5), ("tiny", 7), ("twin", 7),
    ]  # fmt: skip
    schedule = planned["schedule"]
    assert (schedule["size"], schedule["budget"]["amount"], planned["not_ready"]) == (64, 8, [])
    assert list(tmp_path.iterdir()) == [file]


def test_paths_count_from_the_file_and_options_replace_its_keys(project, tmp_path, command):
    there = os.path.relpath(project, tmp_path).replace(os.sep, "/")
    text = f'models = ["{there}/tiny.toml"]\r\ndatasets = ["{there}/boards"]\r\nseeds = [1, 2]\r\n'
    (file := tmp_path / "Größe 1.TOML").write_bytes(text.encode("utf-8-sig"))
    assert sweep(file, plan=True).not_ready == []
    shown = command("sweep", file, "--plan", "--seed", 9, "--on", "pku").stdout
    assert shown.splitlines()[-1].split() == ["tiny", "pku", "9", "waiting"]
    assert "boards" not in shown


@pytest.mark.parametrize(
    ("keys", "options", "cause"),
    [
        ({"model": ["unet"]}, [], "unknown field `model`"),
        ({"seeds": []}, [], "$.seeds"),
        ({"seeds": [1, 1]}, [], "the seed 1 twice"),
        ({"seeds": list(range(1001))}, [], "at most 1,000 cells"),
        ({"format_version": 2, "later": 1}, [], "Upgrade"),
        ({"models": ["yolov9"]}, [], "no such baseline"),
        ({"models": ["unet", "unet"]}, [], "the model unet twice"),
        ({"models": ["unet", "yolov5n"]}, [], "a sweep for each"),
        ({"schedule": "long"}, [], "no schedule 'long'"),
        ({"protocol": "semantic"}, [], "not a protocol for detection"),
        ({"rest": "settings.sise = 64"}, [], "unknown field `sise`"),
        ({"rest": 'settings.preset = "wobble"'}, [], "no preset 'wobble'"),
        ({"datasets": ["deeppcb"]}, [], "pcbbench prepare deeppcb"),
        ({}, ["--split", "train"], "the split that they learn from"),
        ({}, ["--pretrained", "hrnet=none"], "not among its models"),
        ({}, ["--pretrained", "tiny=somewhere"], "no encoder"),
        ({}, ["--pretrained", "yes"], "MODEL=SOURCE"),
        ({}, ["--device", "gpu"], "--device is"),
        ({}, ["--jobs", 0], "--jobs"),
        ({}, ["--seed", -1], "--seed"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(project, tmp_path, command, keys, options, cause):
    file = write_sweep(tmp_path / "s.toml", project, **{"models": ["tiny"]} | keys)
    assert cause in command("sweep", file, "--out", tmp_path / "o", *options, code=2).stderr
    assert not (tmp_path / "o").exists()


def test_unlike_schedules_are_refused_until_the_sweep_settles_them(project, tmp_path, command):
    (tmp_path / "big.toml").write_text('extends = "yolov5n"\nschedules.short.size = 320')
    file = write_sweep(tmp_path / "s.toml", project, ["tiny", "big.toml"], rest="")
    assert "differ in size" in command("sweep", file, "--plan", code=2).stderr
    write_sweep(file, project, ["tiny", "big.toml"], rest="settings.size = 128")
    assert sweep(file, plan=True).schedule.size == 128


def test_networks_keep_their_own_rates_unless_the_sweep_sets_one(project, tmp_path, command):
    (tmp_path / "slow.toml").write_text('extends = "yolov5n"\nschedules.short.rate = 0.0005')
    file = write_sweep(
        tmp_path / "s.toml", project, ["tiny", "slow.toml"], rest="settings.size = 64"
    )
    assert sweep(file, plan=True).own_rates == {"slow": {"rate": 0.0005}}
    assert "slow has its own rate, 0.0005." in command("sweep", file, "--plan").stdout
    write_sweep(file, project, ["tiny", "slow.toml"], rest="settings = { size = 64, rate = 0.1 }")
    assert sweep(file, plan=True).own_rates == {}


def test_a_model_that_needs_templates_is_refused_without_them(project, tmp_path):
    boards = make_boards(tmp_path / "drawn", splits=("train", "test"), templates=False)
    convert(boards, tmp_path / "plain", to="coco")
    file = write_sweep(tmp_path / "s.toml", project, ["tiny", "twin"])
    (fault,) = sweep(file, datasets=[tmp_path / "plain"], plan=True).not_ready
    assert "twin needs each image's template" in fault


def test_overwrite_spares_a_folder_that_is_not_a_sweeps(project, tmp_path):
    file = write_sweep(tmp_path / "s.toml", project, ["rules"])
    (tmp_path / "results/earlier").mkdir(parents=True)
    with pytest.raises(InputError, match="not a sweep's"):
        sweep(file, tmp_path / "results", overwrite=True)
    assert (tmp_path / "results/earlier").is_dir()
    with pytest.raises(InputError, match="not plain UTF-8"):
        sweep(file, tmp_path / "caf\udce9")


@pytest.mark.parametrize("pretrained", ["None", {"tiny": "NONE"}])
def test_none_may_be_in_any_case(project, tmp_path, pretrained):
    file = write_sweep(tmp_path / "s.toml", project, ["tiny"])
    assert states(sweep(file, pretrained=pretrained, plan=True)) == {("tiny", 0): "waiting"}
