"""How a budget turns into steps."""

import math
from dataclasses import dataclass

from pcbbench.recipes.schedules import Budget

# Of a budget in minutes, for starting the program and writing the last files.
_MARGIN = 0.015
# Predicting takes about this share of the time that training takes on as many pixels.
_FORWARD_SHARE = 0.35
_MOST_VALIDATION_SHARE = 0.1


@dataclass
class Pace:
    """steps_per_epoch, samples_per_step: of all processes together.

    val_steps: the steps that hold as many pixels as the val split.
    val_seconds: what the last validation took.
    """

    budget: Budget
    steps_per_epoch: float
    samples_per_step: int
    val_steps: float
    val_seconds: float | None = None

    @property
    def total_steps(self) -> int | None:
        """None for a budget in minutes."""
        if self.budget.unit == "epochs":
            return math.ceil(self.budget.amount * self.steps_per_epoch)
        if self.budget.unit == "samples":
            return math.ceil(self.budget.amount / self.samples_per_step)
        return None

    def done_after(self, steps: int, done: float, seconds: float, step_seconds: float) -> float:
        """The share of the budget that is spent once `steps` are taken, having been `done`.

        By the clock, each step takes its part of what is left, so that the rate comes down in
        time however the speed changes. The last validation is allowed for.
        """
        if self.total_steps:
            return min(steps / self.total_steps, 1)
        allowed = 60 * self.budget.amount * (1 - _MARGIN)
        left = allowed - min(self.validation_seconds(step_seconds), allowed / 2) - seconds
        return 1 if left < step_seconds else done + (1 - done) / (1 + left / step_seconds)

    def validation_seconds(self, step_seconds: float) -> float:
        return self.val_seconds or self.val_steps * step_seconds * _FORWARD_SHARE

    def validations(self, wanted: int, step_seconds: float) -> float:
        """How many to spread over the run: as `wanted`, or for 0 one an epoch.

        Together they take no longer than the training or, by the clock, a tenth of the time.
        """
        if self.total_steps:
            affordable = max(self.total_steps // max(self.val_steps * _FORWARD_SHARE, 1), 1)
            return min(wanted or self.total_steps / self.steps_per_epoch, affordable)
        seconds = 60 * self.budget.amount
        count = wanted or seconds / (self.steps_per_epoch * step_seconds)
        cost = max(self.validation_seconds(step_seconds), 1e-3)
        return max(math.floor(min(count, _MOST_VALIDATION_SHARE * seconds / cost)), 1)

    def seconds_left(self, done: float, seconds: float, step_seconds: float, wanted: int) -> float:
        if not self.total_steps:
            return max(60 * self.budget.amount - seconds, 0)
        validating = self.validations(wanted, step_seconds) * self.validation_seconds(step_seconds)
        return (1 - done) * (self.total_steps * step_seconds + validating)
