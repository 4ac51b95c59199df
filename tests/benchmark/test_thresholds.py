"""From a limit on escapes to a threshold, and from outside predictions to the gate."""

import json
import shutil
from pathlib import Path

import pytest

from pcbbench import convert, evaluate, gate, load, predict, read_result
from pcbbench.datasets.synthetic import generate
from pcbbench.leaderboard.sources import default_name, kind_of


@pytest.fixture(scope="module")
def made(tmp_path_factory, command):
    root = tmp_path_factory.mktemp("thresholds")
    convert(generate(root / "generated", count=15, size=256), root / "boards", to="coco")
    shared = ["--on", root / "boards", "--out", root, "--no-report"]
    shown = command("run", "template-diff", *shared, "--escape-limit", "50%").stdout
    assert "chosen on val for at most 50% escapes" in shown
    command("run", "template-diff-masks", *shared)
    predict("template-diff", root / "boards", root / "val.json", split="val")
    return root


@pytest.fixture(autouse=True)
def working_folder(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "work"))


def test_run_chooses_the_threshold_that_eval_would():
    expected = evaluate("boards", "template-diff", escape_limit=0.5, calibration="val.json")
    assert read_result("template-diff").operating_point == expected.operating_point


@pytest.mark.parametrize(
    ("arguments", "mention"),
    [
        ("template-diff --split val --escape-limit 0.5", "the split that is scored"),
        ("template-diff --calibration-split dev --escape-limit 0.5", "with --calibration-split"),
        ("template-diff --escape-limit 0.5 --score-threshold 0.1", "Leave out --score-threshold"),
        ("template-diff-masks --escape-limit 0.5", "Drop --escape-limit"),
        ("template-diff --score-threshold template-diff-masks", "has no score threshold"),
        ("template-diff --score-threshold 0,5", "neither a number"),
        ("val.json", "`pcbbench eval`"),
    ],
)
def test_run_refuses(command, arguments, mention):
    assert mention in command("run", *arguments.split(), "--on", "boards", code=2).stderr
    assert not Path("runs").exists()


def test_predict_takes_a_results_threshold_and_counts_by_image(command):
    least = read_result("template-diff").operating_point.score_threshold
    arguments = ["template-diff", "boards", "--out", "found.json", "--json"]
    said = json.loads(command("predict", *arguments, "--score-threshold", "template-diff").stdout)
    every = json.loads(Path("template-diff/predictions.json").read_text())
    names = [each["file_name"] for each in every if each["score"] >= least]
    assert 0 < len(names) < len(every)
    assert said["score_threshold"] == least
    assert said["per_image"] == {n: names.count(n) for n in load("boards").split().images.name}


@pytest.mark.parametrize("model", ["template-diff", "template-diff-masks"])
def test_evals_result_is_gated_against_a_runs(command, model):
    threshold = ["--score-threshold", model] * (model == "template-diff")
    command("eval", "boards", model, *threshold, "--result", "same.json")
    verdict = gate("same.json", model)
    assert all(check.value == check.stored for check in verdict.checks)
    assert ("escapes" in [check.name for check in verdict.checks]) == bool(threshold)
    assert "exists" in command("eval", "boards", model, "--result", "same.json", code=2).stderr


def test_worse_predictions_fail_the_gate(command):
    every = json.loads(Path("template-diff/predictions.json").read_text())
    Path("outside").mkdir()
    Path("outside/predictions.json").write_text(json.dumps(every[:2]))
    evaluate("boards", "template-diff", result="stored.json")
    evaluate("boards", "outside/predictions.json", result="outside/result.json")
    verdict = gate("outside", "stored.json")
    assert verdict.score_threshold == 0.25
    assert {"map", "escapes"} <= {check.name for check in verdict.regressions}
    assert (kind_of("outside"), kind_of("template-diff")) == ("predictions", "run")
    assert "eval --result" in command("gate", "val.json", "--against", "outside", code=2).stderr


def test_a_result_replaces_no_input_or_report(command):
    for places in ["val.json"], ["boards/result.json"], ["a.html", "--report", "a.html"]:
        arguments = ["boards", "val.json", "--split", "val", "--overwrite", "--result", *places]
        command("eval", *arguments, code=2)
    assert not Path("a.html").exists()


def test_slips_are_named(command):
    assert "Pass --split val" in command("eval", "boards", "val.json", code=2).stderr
    shutil.rmtree("template-diff")
    assert "`pcbbench run" in command("eval", "boards", "template-diff", code=2).stderr


def test_a_class_offset_leaves_a_runs_named_classes_alone(command):
    every = json.loads(Path("template-diff/predictions.json").read_text())
    keys = "image_id", "bbox", "score"
    bare = [{k: each[k] for k in keys} | {"category_id": each["category_id"] - 1} for each in every]
    Path("from-0.json").write_text(json.dumps(bare))
    arguments = ["boards", "from-0.json", "template-diff", "--class-offset", 1, "--resamples", 100]
    said = json.loads(command("compare", *arguments, "--json").stdout)
    assert said["a"] == said["b"] == read_result("template-diff").metrics["map"]
    assert "A: from-0.json\nB: template-diff\n" in command("compare", *arguments).stdout


def test_compare_cuts_at_a_threshold_as_eval_does(command):
    options = ["--protocol", "semantic", "--score-threshold", "template-diff", "--json"]
    alone = json.loads(command("eval", "boards", "template-diff", *options).stdout)
    models = ["template-diff", "template-diff-masks", "--resamples", 100]
    both = json.loads(command("compare", "boards", *models, *options).stdout)
    unset = evaluate("boards", "template-diff", protocol="semantic")
    assert both["a"] == alone["metrics"]["miou"] != unset.metrics["miou"]


def test_an_export_is_submitted_as_a_model_under_its_own_name():
    Path("line-openvino").mkdir()
    for name in "line-openvino/model.xml", "line.onnx":
        Path(name).touch()
    for source, name in [("line-openvino", "line-openvino"), ("onnx:line.onnx", "line")]:
        assert (kind_of(source), default_name(source, "model")) == ("model", name)
