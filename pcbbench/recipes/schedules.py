"""How a network is trained, as plain records. docs/training.md explains each key."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, field

from pcbbench.core.scaling import LONGEST_SIDE
from pcbbench.recipes.parsing import Record

LARGEST_BATCH = 4096
LARGEST_BUDGETS = {"epochs": 10**6, "samples": 10**12, "minutes": 10**6}

_Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
_Decay: TypeAlias = Annotated[float, Meta(ge=0, lt=1)]
_Factor: TypeAlias = Annotated[float, Meta(ge=0, le=1000)]
_Count: TypeAlias = Annotated[int, Meta(ge=0, le=10**6)]
LossTerm: TypeAlias = Literal[
    "box", "objectness", "distribution", "sides", "class", "ce", "focal", "dice"
]


class Budget(Record, frozen=True):
    amount: Annotated[float, Meta(gt=0)]
    unit: Literal["epochs", "samples", "minutes"]

    def __post_init__(self) -> None:
        if self.amount > LARGEST_BUDGETS[self.unit]:
            raise ValueError(f"a budget is at most {LARGEST_BUDGETS[self.unit]:,} {self.unit}")

    def __str__(self) -> str:
        return f"{self.amount:,.13g} {self.unit[:-1] if self.amount == 1 else self.unit}"


class Schedule(Record, frozen=True):
    budget: Budget

    preset: str
    size: Annotated[int, Meta(ge=32, le=LONGEST_SIDE)]
    batch: Annotated[int, Meta(ge=1, le=LARGEST_BATCH)]
    accumulate_to: Annotated[int, Meta(ge=0, le=LARGEST_BATCH)] = 0
    on_defect: _Share = 0.8
    balance: _Share = 0.0
    defect_size: _Count = 0
    uncut: bool = False
    plain_finish: _Share = 0.0
    stitch: Annotated[int, Meta(ge=1, le=16)] = 1
    wide_finish: _Share = 0.0

    optimiser: Literal["sgd", "adamw", "muon"] = "adamw"
    rate: Annotated[float, Meta(gt=0, le=10**6)] = 1e-3
    final_rate: _Share = 0.01
    encoder_rate: _Factor = 1.0
    head_rate: _Factor = 1.0
    momentum: Annotated[float, Meta(gt=0, lt=1)] = 0.9
    weight_decay: _Share = 0.0
    clip: _Factor = 0.0
    loss_weights: dict[LossTerm, _Factor] = field(default_factory=dict)

    warmup: _Decay = 0.02
    warmup_bias_rate: _Share = 0.0
    warmup_momentum: Annotated[float, Meta(gt=0, lt=1)] | None = None

    average_decay: _Decay = 0.9999
    average_ramp: Annotated[int, Meta(ge=1)] = 2000
    validations: _Count = 0
    patience: _Count = 0


class DefaultSchedules(Record, frozen=True):
    cpu: str = "short"
    gpu: str = "paper"
