"""A model in training: its optimisers, its running average, and one step."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils import clip_grads_with_norm_, get_total_norm
from torch.optim.swa_utils import get_ema_multi_avg_fn

from pcbbench.models import Model
from pcbbench.models.devices import PRECISIONS
from pcbbench.recipes.networks import Loss
from pcbbench.recipes.schedules import Schedule
from pcbbench.training.batches import Batch
from pcbbench.training.hardware import Hardware
from pcbbench.training.losses import compute_loss
from pcbbench.training.optimisers import make_optimisers, set_rates
from pcbbench.training.stitching import stitched
from pcbbench.training.winograd import use_winograd

_FIRST_SCALE, _SMALLEST_SCALE = 2.0**16, 2.0**-8


class Learner:
    """average: the running average of the weights and of batch normalisation's statistics."""

    def __init__(self, model: Model, loss: Loss, schedule: Schedule, hardware: Hardware) -> None:
        self.model = model.to(hardware.device).channels_last().train()
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        if hardware.device.type == "cpu" and hardware.precision == "fp32":
            use_winograd(model)
        self.rate = 0.0
        self._loss, self._schedule, self._hardware = loss, schedule, hardware
        self._network: Callable[..., Any] = model
        if hardware.world_size > 1:
            self._network = DistributedDataParallel(model)
        self._optimisers = make_optimisers(model, schedule)
        self._weights = dict(model.named_parameters())
        self._own, self._averaged = _floats(model), _floats(self.average)
        self._scaler = self._new_scaler()

    def step(self, batches: Sequence[Batch], number: int, done: float) -> dict[str, float]:
        """Update on the batches together, `done` of the way through the run, and give the loss.

        Raises FloatingPointError, in every process, if it or its gradient is not finite.
        """
        self.rate = set_rates(self._optimisers, self._schedule, done)
        terms = self._differentiate(batches)
        for optimiser in self._optimisers:
            self._scaler.unscale_(optimiser)
        weights = self._weights.values()
        norm = get_total_norm([weight.grad for weight in weights if weight.grad is not None])
        if not math.isfinite(sum(terms.values())):
            raise FloatingPointError(f"the loss is {sum(terms.values())}")
        if norm.isfinite():
            if self._schedule.clip:
                clip_grads_with_norm_(weights, self._schedule.clip, norm)
            for optimiser in self._optimisers:
                optimiser.step()
        # fp16 finds its scale by overflowing, but no scale mends a gradient that is really NaN.
        elif not self._scaler.is_enabled() or self._scaler.get_scale() < _SMALLEST_SCALE:
            raise FloatingPointError("the gradient is not finite")
        self._scaler.update()
        for optimiser in self._optimisers:
            optimiser.zero_grad()
        ramp = 1 - math.exp(-(number + 1) / self._schedule.average_ramp)
        follow = get_ema_multi_avg_fn(self._schedule.average_decay * ramp)  # type: ignore[no-untyped-call]
        follow(self._averaged, self._own, None)
        return terms

    def tensors(self) -> dict[str, Tensor]:
        """All that `restore` needs to go on as if never stopped."""
        scale = self._scaler.get_scale() if self._scaler.is_enabled() else _FIRST_SCALE
        found = self._model_tensors() | {"loss_scale": torch.tensor(scale)}
        for name, state in self._optimiser_states().items():
            found |= {f"optimiser.{name}/{key}": tensor for key, tensor in state.items()}
        return found

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Raises KeyError or RuntimeError if the tensors are another model's."""
        for name, own in self._model_tensors().items():
            own.copy_(tensors[name].view(own.shape))
        if self._scaler.is_enabled():
            self._scaler = self._new_scaler(tensors["loss_scale"].item())
        states = self._optimiser_states()
        for path, tensor in tensors.items():
            if path.startswith("optimiser."):
                name, _, key = path.removeprefix("optimiser.").partition("/")
                weight = self._weights[name]
                # Fused optimisers assume that their state is laid out in memory as its weight is.
                place = weight.new_empty(()) if key == "step" else torch.empty_like(weight)
                states[name][key] = place.copy_(tensor.view(place.shape))

    def _differentiate(self, batches: Sequence[Batch]) -> dict[str, float]:
        hardware, network = self._hardware, self._network
        kind, precision = hardware.device.type, PRECISIONS[hardware.precision]
        sums: dict[str, Any] = Counter()
        for left, waiting in zip(reversed(range(len(batches))), batches, strict=True):
            batch = stitched(waiting.to(hardware.device), self._schedule.stitch)
            share = 1 / len(batches)
            if self._loss.task == "detection":
                # This loss is a sum over samples, and DDP takes the mean over processes.
                share = hardware.world_size * len(waiting.images) / len(batch.images)
            deferring = left and isinstance(network, DistributedDataParallel)
            with network.no_sync() if deferring else nullcontext():  # type: ignore[attr-defined]
                with torch.autocast(kind, precision) if precision.itemsize < 4 else nullcontext():
                    output = network(batch.images, batch.templates)
                weights = self._schedule.loss_weights
                total, terms = compute_loss(self._loss, self.model, output, batch, weights)
                torch.autograd.backward(self._scaler.scale(total * share))
            sums.update(terms)
        means = torch.stack(list(sums.values())) / (len(batches) * hardware.world_size)
        if hardware.world_size > 1:
            distributed.all_reduce(means)
        return dict(zip(sums, means.tolist(), strict=True))

    def _model_tensors(self) -> dict[str, Tensor]:
        own = self.model.state_dict(prefix="model.")
        return own | self.average.state_dict(prefix="average.")

    def _optimiser_states(self) -> dict[str, dict[str, Tensor]]:
        names = {weight: name for name, weight in self._weights.items()}
        return {
            names[weight]: optimiser.state[weight]
            for optimiser in self._optimisers
            for group in optimiser.param_groups
            for weight in group["params"]
        }

    def _new_scaler(self, scale: float = _FIRST_SCALE) -> torch.GradScaler:
        needed = self._hardware.precision == "fp16"
        return torch.GradScaler(self._hardware.device.type, scale, enabled=needed)


def _floats(model: Model) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
