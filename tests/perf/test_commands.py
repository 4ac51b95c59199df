"""Every command as a whole process, and its Python function once it is imported.

The boards are synthetic, from a seed that nothing was tuned on. Each figure is one run.
"""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import pcbbench
from pcbbench.datasets.synthetic import generate
from tests.perf.conftest import ChildClock
from tests.viewer.conftest import mongod_program  # noqa: F401

pytest.importorskip("torch", reason="needs the train extra")

SIZES = 30, 5000
SEED = 2027

# A command and the same call. Both run in the workload's folder, and write to `out`.
JOBS = {
    "convert": ("convert boards out --to yolo", "convert('boards', 'out', 'yolo')"),
    "check": ("check boards", "check('boards')"),
    "stats": ("stats boards", "stats('boards')"),
    "split": ("split boards out", "split('boards', 'out')"),
    "tile": ("tile boards out --size 320", "tile('boards', 'out', size=320)"),
    "augment": ("augment boards out", "augment('boards', 'out')"),
    "train": (
        "train pcbnet boards --out out --samples 640",
        "train('pcbnet', 'boards', 'out', samples=640)",
    ),
    "predict": (
        "predict model boards --out out/found.json",
        "predict('model', 'boards', 'out/found.json')",
    ),
    "eval": ("eval boards runs/model", "evaluate('boards', 'runs/model')"),
    "eval-report": (
        "eval boards runs/model --report out/found.html",
        "evaluation_report('boards', 'runs/model').save('out/found.html')",
    ),
    "compare": (
        "compare boards runs/model runs/template-diff",
        "compare('boards', 'runs/model', 'runs/template-diff')",
    ),
    "run": ("run template-diff --on boards --out out", "run('template-diff', 'boards', 'out')"),
    "speed": ("speed model --on boards", "speed('model', 'boards')"),
    "export": (
        "export model --out out/model.onnx --on boards",
        "export('model', 'out/model.onnx', dataset='boards')",
    ),
    "sweep": ("sweep sweep.toml --out out", "sweep('sweep.toml', 'out')"),
    "gate": ("gate runs/model --against stored.json", "gate('runs/model', 'stored.json')"),
    "leaderboard-create": ("leaderboard create boards out", "create_leaderboard('boards', 'out')"),
    "submit": (
        "submit runs/model --to line-v1 --author A --overwrite",
        "submit('runs/model', 'line-v1', author='A', overwrite=True)",
    ),
    "leaderboard-verify": ("leaderboard verify line-v1", "verify_leaderboard('line-v1')"),
    "leaderboard-build": ("leaderboard build line-v1", "build_leaderboard('line-v1')"),
    "view": (
        "view boards --predictions runs/model --no-browser --port 0 --json",
        "view('boards', 'runs/model', browser=False, port=0)",
    ),
    "pull": ("pull boards out", "pull('boards', 'out')"),
}
WITHOUT_A_SIZE = {
    "demo": ("demo --out out", "demo('out')"),
    "list": ("list", "catalog()"),
    "prepare": ("prepare deeppcb --source deeppcb", "prepare('deeppcb', 'deeppcb')"),
}
SWEEP = """models = ["template-diff", "pcbnet"]
datasets = ["boards"]
budget = { amount = 640, unit = "samples" }
settings = { validations = 1 }
"""
CALL = """
import time, pcbbench
from pcbbench import {name}
start = time.perf_counter()
done = {call}
print("seconds", time.perf_counter() - start)
getattr(done, "close", int)()
"""

interfaces = pytest.mark.parametrize("interface", ["cli", "python"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    pcbbench.train("pcbnet", generate(folder / "boards", count=50), folder / "model", samples=3200)
    return folder / "model"


@pytest.fixture(scope="module", params=SIZES)
def workload(request, tmp_path_factory, model):
    folder = tmp_path_factory.mktemp(f"{request.param}-images")
    boards = generate(folder / "pictures", count=request.param, seed=SEED)
    pcbbench.convert(boards, folder / "boards", "voc", images="link", shapes="boxes")
    (folder / "sweep.toml").write_text(SWEEP)
    shutil.copytree(model, folder / "model")
    names = "model", "template-diff"
    pcbbench.run([folder / "model", names[1]], folder / "boards", folder / "runs", report=False)
    shutil.copy(folder / "runs/model/result.json", folder / "stored.json")
    pcbbench.create_leaderboard(folder / "boards", folder / "line-v1")
    for name in names:
        pcbbench.submit(folder / "runs" / name, folder / "line-v1", author="A")
    return request.param, folder


def seconds_of(job, interface, folder, cli):
    command, call = job
    shutil.rmtree(folder / "out", ignore_errors=True)
    if "out/" in command:
        (folder / "out").mkdir()
    # FiftyOne's database, too, is then the workload's own.
    own = {name: value for name, value in os.environ.items() if not name.startswith("FIFTYONE")}
    own |= {"HOME": str(folder), "PCBBENCH_DATA": str(folder / f"data-{interface}")}
    options = {"cwd": folder, "env": own, "stdout": subprocess.PIPE, "text": True}
    if interface == "python":
        script = CALL.format(name=call.partition("(")[0], call=call)
        done = subprocess.run([sys.executable, "-c", script], check=True, **options)
        return float(done.stdout.rpartition("seconds")[2].split()[0])
    start = time.perf_counter()
    with subprocess.Popen([cli, *command.split()], **options) as process:
        if command.startswith("view"):  # it serves until it is stopped, so time it until ready
            assert process.stdout.readline()
            seconds = time.perf_counter() - start
            process.send_signal(signal.SIGINT)
            process.communicate()
            return seconds
        process.communicate()
    assert process.returncode == 0
    return time.perf_counter() - start


def record(benchmark, group, seconds):
    clock = ChildClock()

    def replay():
        clock.now += seconds

    benchmark._timer, benchmark.group = clock, group
    benchmark.pedantic(replay, rounds=1)


@interfaces
@pytest.mark.parametrize("name", JOBS)
def test_a_command(request, benchmark, pcbbench_cli, workload, name, interface):
    if name in ("view", "pull"):  # `pull` reads what `view` loaded, so choose both or neither
        request.getfixturevalue("mongod_program")
    count, folder = workload
    record(benchmark, f"{count:,} images", seconds_of(JOBS[name], interface, folder, pcbbench_cli))


@interfaces
@pytest.mark.parametrize("name", WITHOUT_A_SIZE)
def test_a_command_of_one_size(benchmark, pcbbench_cli, real_data, tmp_path, name, interface):
    if name == "prepare":
        (tmp_path / "deeppcb").symlink_to(real_data("deeppcb"))
    record(
        benchmark, "one size", seconds_of(WITHOUT_A_SIZE[name], interface, tmp_path, pcbbench_cli)
    )
