import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from pcbbench import InputError, Instances, LabelMaps, convert, predict, run
from pcbbench.inference.models import open_model
from tests.augmentation.boards import CLASSES, make_boards
from tests.inference.spotter import Spotter, one_board

MODULE = """
from tests.inference.spotter import Spotter
print("loading")
def make(): return Spotter()
def nothing(): pass
def failing(): return 1 / 0
def untasked(): return Spotter("boxes")
def detailed(): return Spotter(details={"device": object()})
def other(): return Spotter(classes=("scratch",))
"""
needs_ultralytics = pytest.mark.skipif(
    not find_spec("ultralytics"), reason="needs Ultralytics, which is never a dependency"
)


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_model.py").write_text(MODULE)
    yield
    sys.modules.pop("my_model", None)


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    root = tmp_path_factory.mktemp("outside")
    convert(make_boards(root / "made", splits=["test"] * 2), root / "boards", to="coco")
    return root / "boards"


@pytest.mark.parametrize("model", ["python:my_model:make", "Python:./my_model.py:make"])
def test_a_factory_is_run_and_what_it_prints_stays_out_of_the_json(boards, command, model):
    shown = command("run", model, "--on", boards, "--json", "--no-report")
    (result,) = json.loads(shown.stdout)["results"]
    assert (result["model"], result["metrics"]["map"]) == ("spotter", pytest.approx(1))
    assert "loading" in shown.stderr


def test_speed_keeps_it_out_too_and_takes_the_threshold_by_both_names(command):
    Path("my_model.py").write_text(MODULE + "class Spotter(Spotter): threshold = 0")
    for flag in "--score-threshold", "--threshold":
        options = ["--size", 128, "--samples", 1, "--batch", 1, flag, 0.5, "--json"]
        shown = command("speed", "python:my_model:make", *options)
        assert json.loads(shown.stdout)["threshold"] == 0.5


@pytest.mark.parametrize(
    ("model", "mention"),
    [
        ("python:my_model", "python:module:factory"),
        ("python:lost:make", "No module named 'lost'"),
        ("python:lost.py:make", "no file lost.py"),
        ("python:json.py:make", "another module is called json"),
        ("python:my_model:lost", "no function or class called lost"),
        ("python:my_model:nothing", "it has no name, task"),
        ("python:my_model:failing", "ZeroDivisionError"),
        ("python:my_model:untasked", "'boxes'"),
        ("python:my_model:detailed", "JSON values"),
        ("python:my_model:other", "scratch"),
        ("ultralytics:yolov8n.pt", "no such file"),
        ("ultralytics:my_model.py", "not a .pt checkpoint"),
        ("best.pt", "write ultralytics:best.pt"),
        ("onnx:", "after the colon"),
        ("tensorrt:best.engine", "onnx:FILE"),
    ],
)
def test_what_is_no_model_is_refused(boards, command, model, mention):
    Path("best.pt").touch()
    Path("json.py").touch()
    assert mention in command("predict", model, boards, "--out", "o.json", code=2).stderr


def test_a_model_that_cannot_move_refuses_another_device(boards):
    with pytest.raises(InputError, match="runs on cpu"):
        predict("python:my_model:make", boards, device="cuda")


@pytest.mark.parametrize(
    ("task", "output", "mention"),
    [
        ("detection", [], "returns Instances"),
        ("detection", Instances([0], [[0, 0, 5, 5]], [0]), "a score"),
        ("detection", Instances([0], [[0, 0, 5, 5]], [3], [1]), "an index into"),
        ("detection", Instances([99], [[0, 0, 5, 5]], [0], [1]), "index of its image"),
        ("detection", Instances([0], [[0, 0, np.nan, 5]], [0], [1]), "NaN"),
        ("segmentation", Instances.empty(), "returns LabelMaps"),
        ("segmentation", LabelMaps.from_arrays([np.zeros((9, 9), int)]), "own size"),
    ],
)
@pytest.mark.parametrize("tile", ["off", 64])
def test_a_slip_in_a_models_output_never_becomes_a_score(boards, task, output, mention, tile):
    class Slipping(Spotter):
        def __call__(self, images, templates):
            return output

    with pytest.raises(InputError, match=mention):
        predict(Slipping(task), boards, tile=tile)


@pytest.mark.skipif(find_spec("ultralytics") is not None, reason="Ultralytics is installed")
def test_without_ultralytics_the_message_says_what_to_do():
    Path("best.pt").touch()
    with pytest.raises(InputError, match="pip install ultralytics"):
        open_model("ultralytics:best.pt")


@pytest.fixture
def checkpoint(monkeypatch, tmp_path):
    """Random weights, with norms that are fitted to a picture so that the output follows it."""
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    import torch
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    network = DetectionModel("yolov8n.yaml", nc=3, verbose=False)
    network.names = dict(enumerate(CLASSES))
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    network.train()(torch.rand(4, 3, 96, 96))
    content = {"model": network.eval(), "train_args": {"imgsz": 160}}
    torch.save(content, "best.pt")
    return content


@needs_ultralytics
def test_the_boxes_are_ultralytics_own(boards, checkpoint):
    from ultralytics import YOLO

    Path("Ana's").mkdir()
    done = predict("ultralytics:" + shutil.copy("best.pt", "Ana's/yolov5n.pt"), boards)
    theirs = YOLO("best.pt")
    results = [theirs(path, conf=0.001, verbose=False)[0] for path in done.dataset.images.path]
    wanted, found = np.concatenate([each.boxes.data for each in results]), done.predictions
    assert len(wanted) > 10
    assert np.allclose(
        np.column_stack([found.xyxy, found.score, found.class_id]), wanted, atol=1e-3
    )


@needs_ultralytics
def test_a_checkpoint_with_foreign_objects_is_not_loaded(checkpoint):
    import torch

    class Planted:
        def __reduce__(self):
            return shutil.copy, ("best.pt", "planted")

    torch.save(checkpoint | {"extra": Planted()}, "foreign.pt")
    with pytest.raises(InputError, match="ULTRALYTICS_SAFE_LOAD=false"):
        open_model("ultralytics:foreign.pt")
    assert not Path("planted").exists()


@pytest.mark.parametrize("place", ["own/spotter/kept_code.py", "own.spotter.kept_code"])
def test_output_never_replaces_a_models_code(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / "own/spotter/kept_code.py"
    file.parent.mkdir(parents=True)
    file.write_text("from tests.inference.spotter import Spotter")
    model = f"python:{place}:Spotter"
    board = one_board(tmp_path / "a.png", np.zeros((9, 9, 3), np.uint8), [[1, 1, 5, 5]])
    with pytest.raises(InputError, match="alter the input"):
        predict(model, board, file, overwrite=True)
    with pytest.raises(InputError, match="alter the input"):
        run(model, board, "own", overwrite=True)
