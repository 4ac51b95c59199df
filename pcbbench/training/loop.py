"""The training loop of both tasks: step, log, validate and save until the budget is spent."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from typing import Any

import msgspec
import numpy as np
import torch

from pcbbench.core.dataset import Dataset
from pcbbench.core.problems import InputError
from pcbbench.core.progress import progress
from pcbbench.models.checkpoints import first_not_finite, save_checkpoint
from pcbbench.report.wording import metric_name
from pcbbench.training.batches import Batch
from pcbbench.training.curves import LOSS, draw_curves
from pcbbench.training.hardware import Hardware
from pcbbench.training.learner import Learner
from pcbbench.training.loader import Loader
from pcbbench.training.pace import Pace
from pcbbench.training.plan import Plan
from pcbbench.training.run_folder import VAL, Outcome, Position, RunFolder
from pcbbench.training.splits import merit, validate

SAVE_SECONDS = 30.0
_SAVING_SHARE = 0.01
_LOG_ROWS = 200
_ESTIMATE_AFTER_SECONDS = 3.0


@dataclass
class Loop:
    """began: the clock's reading when the run began, had it never been stopped."""

    plan: Plan
    learner: Learner
    pace: Pace
    val: Dataset | None
    folder: RunFolder
    hardware: Hardware
    at: Position
    began: float
    report: Callable[[str], None]
    _losses: list[dict[str, float]] = field(default_factory=list)
    _next_save: float = 0.0

    def run(self, loader: Loader[Any]) -> None:
        steps = self._steps(self._batches(loader))
        left = 100 - int(100 * self.at.done)
        try:
            for _ in progress(steps, left, "Training", int) if self.hardware.leads else steps:
                pass
        except FloatingPointError as error:
            saved = self.folder.weights.exists()
            raise InputError(
                f"{self.folder.path}: training stopped at step {self.at.steps + 1:,}, because"
                f" {error}. {f'The last good weights are in {self.folder.weights}. ' * saved}Train"
                " again at a lower `rate` in the recipe's schedule"
                f"{', or with --precision fp32' * (self.hardware.precision != 'fp32')}."
            ) from error
        if self.hardware.leads:
            self._finish()

    def _batches(self, loader: Loader[Any]) -> Iterator[Batch]:
        """Each is asked for only when its step is due, since a finish changes what comes."""
        at, schedule = self.at, self.plan.schedule

        def finishes() -> tuple[bool, bool]:
            return at.done >= 1 - schedule.plain_finish, at.done >= 1 - schedule.wide_finish

        while True:
            plain, wide = finishes()
            first = at.steps * self.plan.batches_per_step
            batches = loader.steps(first, plain=plain, wide=schedule.stitch if wide else 1)
            while finishes() == (plain, wide):
                yield next(batches)

    def _steps(self, batches: Iterator[Batch]) -> Iterator[int]:
        """Takes the steps, and yields the whole percents of the budget that each one spent."""
        at, hardware, wanted = self.at, self.hardware, self.plan.schedule.validations
        self._next_save = time.monotonic() + SAVE_SECONDS
        estimate_at, first_step = time.monotonic() + _ESTIMATE_AFTER_SECONDS, at.steps
        while at.done < 1 and not self._out_of_patience():
            before, step_seconds = at.done, self._step(batches)
            at.done = hardware.agreed(
                self.pace.done_after(at.steps, before, self._seconds(), step_seconds)
            )
            if time.monotonic() > estimate_at and at.steps > first_step + 1:
                estimate_at = math.inf
                left = self.pace.seconds_left(at.done, self._seconds(), step_seconds, wanted)
                speed = self.pace.samples_per_step / step_seconds
                self.report(f"At {speed:,.1f} samples a second, {_duration(left)} to go.")
            due = _crossed(before, at.done, self.pace.validations(wanted, step_seconds))
            if hardware.agreed(due):
                if hardware.leads:
                    self._save(self._validate())
                at.validations_without_gain = int(hardware.agreed(at.validations_without_gain))
            elif _crossed(before, at.done, _LOG_ROWS):
                self._log({})
            if hardware.leads and at.done < 1 and time.monotonic() > self._next_save:
                self._save({})
            yield int(100 * at.done) - int(100 * before)

    def _step(self, batches: Iterator[Batch]) -> float:
        """Gives the seconds that a step usually takes."""
        at, start = self.at, time.monotonic()
        taken = list(islice(batches, self.plan.batches_per_step))
        at.loading_seconds += time.monotonic() - start
        # Dropout then depends on the step alone, and a resumed run needs no random state.
        seeds = np.random.SeedSequence([self.plan.seed, at.steps, self.hardware.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        half_step = 0.5 / (self.pace.total_steps or math.inf)
        self._losses.append(self.learner.step(taken, at.steps, at.done + half_step))
        at.steps += 1
        at.samples += self.pace.samples_per_step
        at.stepping_seconds += time.monotonic() - start
        return at.stepping_seconds / at.steps

    def _validate(self) -> dict[str, float]:
        self._check_weights()
        start = time.monotonic()
        scores = validate(self.learner.average, self.val) if self.val else {}
        self.pace.val_seconds = time.monotonic() - start
        row = self._log(scores)
        loss = sum(value for name, value in row.items() if name.startswith(LOSS))
        shown = "".join(f", val {metric_name(name)} {score:.4f}" for name, score in scores.items())
        self.report(
            f"{self.at.done:4.0%}, {self.at.samples:,} samples, {_duration(self._seconds())}:"
            f" loss {loss:.4f}{shown}"
        )
        return scores

    def _save(self, scores: dict[str, float]) -> None:
        """Keep the averaged weights unless better ones are kept, and then the state."""
        self._check_weights()
        at, folder, average, start = self.at, self.folder, self.learner.average, time.monotonic()
        best, best_at = folder.kept()
        if merit(scores) >= merit(best):
            notes = self._notes() | {VAL + name: score for name, score in scores.items()}
            average.description = msgspec.structs.replace(average.description, notes=notes)
            save_checkpoint(average, folder.weights, overwrite=True)
        if scores:
            # A run that was killed between the two files meets its own weights again.
            gained = merit(scores) > merit(best) or best_at == at.samples
            at.validations_without_gain = 0 if gained else at.validations_without_gain + 1
        at.seconds = self._seconds()
        if at.done < 1:
            named = msgspec.structs.replace(self.learner.model.description, notes=self._notes())
            folder.write_state(named, at, self.learner.tensors())
        if at.log:
            folder.write_log(at.log)
        now = time.monotonic()
        self._next_save = now + max(SAVE_SECONDS, (now - start) / _SAVING_SHARE)
        if scores and at.done < 1:
            draw_curves(at.log, folder.curves)

    def _finish(self) -> None:
        at = self.at
        draw_curves(at.log, self.folder.curves)
        scores, kept_at = self.folder.kept()
        outcome = Outcome(
            hardware=str(self.hardware),
            steps=at.steps,
            samples=at.samples,
            seconds=round(self._seconds(), 1),
            samples_per_second=round(at.samples / at.stepping_seconds, 2),
            loading_share=round(at.loading_seconds / at.stepping_seconds, 4),
            stopped_early=at.done < 1,
            kept_at=kept_at,
            validation=scores,
        )
        self.folder.finish(self.plan, outcome)

    def _log(self, scores: dict[str, float]) -> dict[str, float]:
        at, losses, self._losses = self.at, self._losses, []
        row = {"rate": self.learner.rate}
        row |= {LOSS + name: fmean(each[name] for each in losses) for name in losses[0]}
        row = {name: float(f"{value:.5g}") for name, value in row.items()}
        row |= {VAL + name: score for name, score in scores.items()}
        at.log.append(
            {"step": at.steps, "samples": at.samples, "seconds": round(self._seconds(), 1), **row}
        )
        return row

    def _notes(self) -> dict[str, str | int | float]:
        return self.learner.model.description.notes | {
            **self.plan.notes,
            "dataset": self.plan.data.name,
            "budget_spent": round(self.at.done, 4),
            "samples": self.at.samples,
            "hardware": str(self.hardware),
        }

    def _check_weights(self) -> None:
        if broken := first_not_finite(self.learner.average.state_dict()):
            raise FloatingPointError(f"{broken} is not finite")

    def _out_of_patience(self) -> bool:
        return 0 < self.plan.schedule.patience <= self.at.validations_without_gain

    def _seconds(self) -> float:
        return time.monotonic() - self.began


def _crossed(before: float, after: float, parts: float) -> bool:
    """Whether the run has just ended, or ended one of `parts` equal parts."""
    return after >= 1 or int(after * parts + 1e-9) > int(before * parts + 1e-9)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
