"""Train, score and tabulate models by seeds by datasets."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from pcbbench.benchmark.sweeps.data import Data, open_data
from pcbbench.benchmark.sweeps.folder import SweepFolder
from pcbbench.benchmark.sweeps.job import Job
from pcbbench.benchmark.sweeps.ledger import Ledger
from pcbbench.benchmark.sweeps.plan import Plan, dataset_beside, encoder_beside, make_plan
from pcbbench.benchmark.sweeps.processes import run_locally
from pcbbench.benchmark.sweeps.summary import Swept
from pcbbench.benchmark.sweeps.tables import budget_line
from pcbbench.core.checks import check_number
from pcbbench.core.extras import require_extra
from pcbbench.core.problems import InputError
from pcbbench.core.staging import PathLike
from pcbbench.core.text import printable
from pcbbench.recipes.parsing import find_recipe
from pcbbench.recipes.schedules import Budget
from pcbbench.recipes.sweep import LARGEST_SEED, read_sweep

__all__ = ["Swept", "sweep"]

_MOST_JOBS = 1024


def sweep(
    recipe: PathLike,
    out: PathLike | None = None,
    *,
    datasets: Sequence[PathLike] = (),
    seeds: Sequence[int] = (),
    epochs: int | None = None,
    samples: int | None = None,
    minutes: float | None = None,
    split: str | None = None,
    pretrained: Literal["none"] | Mapping[str, PathLike] | None = None,
    device: str = "auto",
    jobs: int | None = None,
    ray: str | None = None,
    plan: bool = False,
    overwrite: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Swept:
    """Run the cells that `out` does not yet hold. One that fails is in the result's `failed`.

    recipe: a sweep's name or its `.toml` file.
    datasets, seeds, epochs, samples, minutes, split: replace the file's.
    pretrained: "none" for a random start, or by model that, a hub name or a folder.
    device: as for `train`, or several with commas between, which the jobs take in turn.
    jobs: cells at once. By default, one for each device, or as many as a cluster has room for.
    ray: the address of a running Ray cluster, or "auto".
    plan: only say where the sweep stands. `out` is then optional, and nothing is written.
    report: hears of each cell's start and end, as lines of text.
    """
    file = find_recipe("sweeps", recipe)
    budget = _budget(epochs=epochs, samples=samples, minutes=minutes)
    settled = _plan(file, datasets, seeds, pretrained or {}, budget=budget, split=split)
    devices = _devices(device)
    check_number("--jobs", jobs, 1, _MOST_JOBS, whole=True)
    folder = None if out is None else SweepFolder(Path(out))
    for path in filter(None, [out, *settled.files, *settled.datasets.values()]):
        if printable(whole := os.path.abspath(path)) != whole:  # the cells get their paths as JSON
            raise InputError(f"{whole}: this path is not plain UTF-8 text. Rename it.")
    data, faults = _open_all(settled, folder)
    if plan:
        if folder:
            folder.check(settled, data, overwrite)
        ledger = Ledger(settled, data, None if overwrite else folder)
        return replace(ledger.swept(), not_ready=faults)
    if faults:
        raise InputError(*faults)
    if folder is None:
        raise InputError("A sweep needs a folder. Pass --out DIR, or --plan to see what it does.")
    require_extra("train", "torch", "filelock", "tomli_w")

    with ExitStack() as stack:
        if ray is not None:
            from pcbbench.benchmark.sweeps import cluster

            share = stack.enter_context(cluster.connected(ray, ",".join(devices), jobs))
        else:
            _check_present(devices)
        stack.enter_context(folder.claimed(settled, data, overwrite))
        ledger = Ledger(settled, data, folder)
        left = _jobs(settled, data, ledger, folder)
        for name, each in data.items():
            for problem in each.problems:
                report(f"{name}: {problem.level} ({problem.count:,}): {problem.message}")
        report(f"{budget_line(ledger.swept())} Cells to run: {len(left)} of {len(settled.cells)}.")
        ledger.write(drawing=list(data))
        if ray is not None:
            endings = cluster.run_on_ray(left, share, jobs, report)
        else:
            endings = run_locally(left, jobs or len(devices), devices, report)
        for job, failure in stack.enter_context(closing(endings)):
            line = ledger.record(job.cell, failure)
            ledger.write(drawing=[job.cell.dataset])
            report(line)
        return ledger.swept()


def _budget(**amounts: float | None) -> Budget | None:
    if all(amount is None for amount in amounts.values()):
        return None
    from pcbbench.training.plan import budget_of  # torch is slow to import

    return budget_of(**amounts)


def _plan(
    file: Path,
    datasets: Sequence[PathLike],
    seeds: Sequence[int],
    pretrained: Literal["none"] | Mapping[str, PathLike],
    **options: Any,
) -> Plan:
    recipe = read_sweep(file)
    for seed in seeds:
        check_number("--seed", seed, 0, LARGEST_SEED, whole=True)
    several = [datasets] if isinstance(datasets, str | os.PathLike) else datasets
    sources = [each if isinstance(each, str) else os.path.abspath(each) for each in several]
    if isinstance(pretrained, str):
        if pretrained.lower() != "none":
            raise InputError(f"--pretrained is none or MODEL=SOURCE, not {pretrained!r}.")
        pretrained = {Path(model).stem: "none" for model in recipe.models}
    encoders = {name: encoder_beside(file, source) for name, source in recipe.pretrained.items()}
    encoders |= {name: os.fspath(source) for name, source in pretrained.items()}
    recipe = msgspec.structs.replace(
        recipe,
        pretrained=encoders
        | {name: "none" for name in encoders if encoders[name].lower() == "none"},
        datasets=tuple(sources or (dataset_beside(file, name) for name in recipe.datasets)),
        seeds=tuple(map(int, seeds)) or recipe.seeds,
        **{key: value for key, value in options.items() if value is not None},
    )
    return make_plan(file, recipe)


def _devices(text: str) -> list[str]:
    devices = [name.strip().lower() for name in str(text).split(",")]
    if not all(re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name) for name in devices):
        raise InputError(
            f"--device is auto, cpu, mps, cuda, cuda:N, or several as cuda:0,cuda:1, not {text!r}."
        )
    return devices


def _check_present(devices: Sequence[str]) -> None:
    for name in sorted(set(devices) - {"auto", "cpu"}):
        from pcbbench.models.devices import choose_device

        choose_device(name)


def _open_all(plan: Plan, folder: SweepFolder | None) -> tuple[dict[str, Data], list[str]]:
    data: dict[str, Data] = {}
    faults: list[str] = []
    for name in plan.datasets:
        try:
            data[name] = open_data(plan, name, folder.path if folder else None)
        except InputError as error:
            faults += error.faults
    return data, faults


def _jobs(plan: Plan, data: dict[str, Data], ledger: Ledger, folder: SweepFolder) -> list[Job]:
    out, protocol = str(folder.path.absolute()), plan.recipe.protocol
    left = ((cell, data[cell.dataset]) for cell in plan.cells if cell not in ledger.finished)
    return [
        Job(cell, out, str(own.path), plan.task, own.labels, own.split, protocol)
        for cell, own in left
    ]
