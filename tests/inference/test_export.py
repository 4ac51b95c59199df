import json
import subprocess
import sys

import numpy as np
import pytest

import pcbbench
from pcbbench.core.pixels import write_image
from pcbbench.inference.export_check import compare_scores
from pcbbench.inference.exported import open_exported
from pcbbench.inference.pipeline import Card, Pipeline
from pcbbench.inference.predictor import read_inputs
from pcbbench.inference.runtimes import RuntimeOptions
from tests.augmentation.boards import CLASSES, make_boards
from tests.inference.networks import DETECTOR, agreement, lively, pictures, predictions_of
from tests.models.conftest import seeded_on_one_thread  # noqa: F401

onnx = pytest.importorskip("onnx", reason="needs the deploy extra")

from pcbbench import models  # noqa: E402
from pcbbench.inference.network import open_network  # noqa: E402
from pcbbench.models import conversion  # noqa: E402

FREED_OUT_OF_ORDER = """
import gc, signal, sys
import numpy as np
from pcbbench.inference.exported import open_exported

signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0))
opened, pictures = [open_exported(sys.argv[1]) for _ in range(2)], [np.zeros((64, 64, 3), "u1")]
[model(pictures, pictures) for model in opened]
while opened:
    del opened[0]
    gc.collect()
signal.raise_signal(signal.SIGUSR1)
sys.exit("the signal was lost")
"""
WITHOUT_TORCH = """
import sys
import numpy as np
from pcbbench.inference.models import open_model
image = np.zeros((50, 60, 3), np.uint8)
assert len(open_model("onnx:" + sys.argv[1])([image], [image]))
assert "torch" not in sys.modules
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run folder, whose graph is traced once for all the tests."""
    folder, model = tmp_path_factory.mktemp("export") / "mine", lively(DETECTOR, factor=0.8)
    models.save_checkpoint(model, folder / "model.safetensors")
    graph = conversion.to_onnx(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conversion, "to_onnx", lambda _: graph)
        yield folder


@pytest.fixture(scope="module")
def onnx_file(trained):
    return pcbbench.export(trained, trained.with_suffix(".onnx")).out


def test_both_formats_predict_as_their_source(trained, onnx_file, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    done = json.loads(command("export", trained, "--format", "openvino", "--json").stdout)
    assert (done["out"], done["check"]["passed"]) == ("mine-openvino", True)
    source = open_network(trained, RuntimeOptions("eager", "cpu"))
    for format, path in ("onnx", onnx_file), ("openvino", done["out"]):
        exported = open_exported(path, RuntimeOptions("openvino"), format)
        assert (exported.name, exported.classes) == (f"mine-{format}", CLASSES)
        found, wanted = (predictions_of(each, (90, 70)) for each in (exported, source))
        assert agreement(found, wanted) > 0.99
    assert "already exists" in command("export", trained, "--to", "openvino", code=2).stderr
    write_image("a.png", *pictures((40, 30)))
    for name in "mine-openvino", "openvino:mine-openvino":
        over = "--template", "a.png", "--out", "mine-openvino/model.xml", "--overwrite"
        assert "alter the input" in command("predict", name, "a.png", *over, code=2).stderr


def test_plain_images_serve_for_the_check(trained, tmp_path):
    (tmp_path / "scans").mkdir()
    for name, pixels in zip(["a_test", "a_temp"], pictures((40, 30), (40, 30)), strict=True):
        write_image(f"{tmp_path}/scans/{name}.jpg", pixels)
    check = pcbbench.export(trained, tmp_path / "a.onnx", dataset=tmp_path / "scans").check
    assert (check.passed, check.images) == (True, 1)


def test_an_exported_file_runs_without_torch(onnx_file):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, onnx_file], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_signals_still_arrive_after_models_are_freed_out_of_order(onnx_file):
    subprocess.run([sys.executable, "-c", FREED_OUT_OF_ORDER, onnx_file], check=True)


def test_an_export_that_differs_from_its_source_is_not_written(trained, command, tmp_path):
    other = lively(DETECTOR)
    other.head[0].bias.data[4] += 0.1
    models.save_checkpoint(other, tmp_path / "other.safetensors")  # and `trained` is traced
    command("export", tmp_path / "other.safetensors", "--out", tmp_path / "a.onnx", code=1)
    assert [path.name for path in tmp_path.iterdir()] == ["other.safetensors"]


def test_int8_is_near_its_source_and_leaves_stdout_to_json(trained, command, tmp_path):
    boards = make_boards(tmp_path / "pictures", splits=["train", "train", "val"])
    for seed, path in enumerate([*boards.images.path, *boards.images.template]):
        write_image(path, *pictures((150, 100), seed=seed))  # what this network's norms expect
    pcbbench.convert(boards, tmp_path / "boards", to="coco")
    arguments = "--int8", "--on", tmp_path / "boards", "--out", tmp_path / "small", "--max-drop", 1
    done = json.loads(command("export", trained, *arguments, "--json").stdout)
    assert (done["precision"], done["check"]["split"]) == ("int8", "val")
    assert (tmp_path / "small/model.bin").stat().st_size < 0.4 * (
        trained / "model.safetensors"
    ).stat().st_size
    source = open_network(trained, RuntimeOptions("eager", "cpu"))
    small = open_exported(tmp_path / "small", format="openvino")
    batches = [source.prepare(each, (120, 80)) for each in next(read_inputs(boards, True))]
    found, wanted = (each.engine(*batches)[1].ravel() for each in (small, source))
    assert np.corrcoef(found, wanted)[0, 1] > 0.95


def test_the_score_that_int8_loses_is_measured_on_val(tmp_path):
    boards = make_boards(tmp_path, splits=["test", "val", "train"])
    truth = boards.split("val").instances.xyxy[None]

    def finding(scores):
        def engine(images):
            return truth, np.diag(scores)[None]

        engine.runtime, engine.device, engine.threads = "fused", "cpu", 1
        return Pipeline("mine", Card("detection", CLASSES), engine, None)

    check = compare_scores(finding([1.0, 1, 1]), finding([1.0, 1, 0]), boards, 0.01)
    assert (check.difference, check.passed) == (pytest.approx(1 / 3), False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--int8", "--on"),
        ("--int8 --format onnx", "OpenVINO only"),
        ("--out a.xml", "is a folder"),
        ("--out {} --overwrite", "alter the input"),
    ],
)
def test_what_cannot_be_exported_is_refused(trained, command, arguments, message):
    assert message in command("export", trained, *arguments.format(trained).split(), code=2).stderr


def test_what_cannot_be_run_is_refused(onnx_file, tmp_path):
    model = onnx.load(onnx_file)
    whole, header = model.SerializeToString(), model.metadata_props[0].value

    def stating(**metadata):
        onnx.helper.set_model_props(model, metadata)
        return model.SerializeToString()

    for content, message in [
        (whole[:5000], "damaged"),
        (b"", "does not say"),
        (stating(), "does not say"),
        (stating(pcbbench=header[:-9]), "damaged"),
        (stating(pcbbench='{"format_version": 99}'), "Upgrade"),
        (stating(author="Ultralytics", task="segment"), "only detect"),
        (stating(author="Ultralytics", task="detect", names="print(1)"), "metadata is damaged"),
    ]:
        (tmp_path / "a.onnx").write_bytes(content)
        with pytest.raises(pcbbench.InputError, match=message):
            open_exported(tmp_path / "a.onnx")
    for options, message in [
        (("eager",), "cannot run this file"),
        (("auto", "cuda"), "on the CPU"),
    ]:
        with pytest.raises(pcbbench.InputError, match=message):
            open_exported(onnx_file, RuntimeOptions(*options))
