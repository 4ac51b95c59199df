"""Train and score one cell. As a program, it takes a `Job` as JSON and prints to the cell's log."""

import sys
import traceback

import msgspec
from filelock import FileLock

from pcbbench.benchmark.run import run
from pcbbench.benchmark.sweeps.data import label_hashes
from pcbbench.benchmark.sweeps.job import CELL_FILE, FORMAT_VERSION, Finished, Job, Scores, Training
from pcbbench.benchmark.sweeps.processes import ERROR, FAILED
from pcbbench.core.children import exit_with_parent
from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.records import write_record
from pcbbench.core.staging import staged_file
from pcbbench.datasets.load import load
from pcbbench.evaluation.evaluate import evaluate
from pcbbench.evaluation.scorecard import main_metric_of
from pcbbench.report.text import counted

_HANDOVER_SECONDS = 60  # the loader processes of a killed attempt outlive it by a few seconds


def run_cell(job: Job) -> None:
    """It continues what an earlier attempt left."""
    cell, folder = job.cell, job.folder
    with FileLock(folder.log(cell).with_suffix(".lock"), timeout=_HANDOVER_SECONDS):
        whole = load(job.dataset)
        if label_hashes(whole, job.task) != job.labels:
            raise InputError(
                f"{job.dataset}: its labels or splits are not those that the sweep started with."
                " Put them back, on every machine."
            )
        training = None if cell.seed is None else _train(job, whole)
        model = folder.training(cell) if training else folder.recipe(cell.model)
        scores = folder.scores(cell, job.split)
        (done,) = run(
            model,
            job.dataset,
            scores.parent,
            split=job.split,
            runtime="eager" if training else "auto",  # one runtime and precision for all networks
            device=job.device if training else "cpu",
            report=False,
            overwrite=True,
        )
        result, speed = done.result, done.result.speed
        by_protocol = {result.protocol: Scores(result.metrics, result.per_class)}
        if job.protocol and job.protocol not in by_protocol:
            file = scores / result.predictions
            other = evaluate(job.dataset, file, split=job.split, protocol=job.protocol)
            by_protocol[job.protocol] = Scores(other.metrics, other.per_class)
        machine = speed.device_name or result.environment.processor
        cores = counted(result.environment.cores, "core")
        alone = f"{machine}, with {cores}" if job.cores is None else None
        with staged_file(scores / CELL_FILE) as stage:
            write_record(stage, Finished(FORMAT_VERSION, by_protocol, speed.fps, alone, training))


def _train(job: Job, whole: Dataset) -> Training:
    from pcbbench import models
    from pcbbench.models.checkpoints import WEIGHTS_FILE
    from pcbbench.training.curves import read_curves
    from pcbbench.training.train import train

    out = job.folder.training(job.cell)
    outcome = train(
        job.folder.recipe(job.cell.model),
        whole,
        out,
        seed=job.cell.seed,
        resume=True,
        device=job.device,
        workers=_loader_workers(job),
        report=lambda line: print(line, flush=True),
    ).outcome
    assert outcome
    weights = models.load_checkpoint(out / WEIGHTS_FILE).parameters()
    return Training(
        sum(each.numel() for each in weights),
        outcome.samples,
        outcome.seconds,
        outcome.hardware,
        *read_curves(out, main_metric_of(job.task)),
    )


def _loader_workers(job: Job) -> int | None:
    """As many as `train` would take, within this cell's share of the cores."""
    from pcbbench.models.devices import choose_device
    from pcbbench.training.hardware import Hardware

    if job.cores is None:
        return None
    device = choose_device(job.device)
    share = job.cores // 4 if device.type == "cpu" else job.cores - 1
    return min(Hardware(device, "fp32").workers, share)


def main() -> None:
    exit_with_parent()
    try:
        run_cell(msgspec.json.decode(sys.argv[1], type=Job))
    except Exception as error:
        if not isinstance(error, InputError):
            traceback.print_exc()
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        print(f"\n{ERROR}{' '.join(cause.splitlines())}", flush=True)
        sys.exit(FAILED)


if __name__ == "__main__":
    main()
