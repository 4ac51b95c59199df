"""How far a model's scores fall under each corruption."""

from collections.abc import Callable, Sequence

from pcbbench.benchmark.corruptions import CORRUPTIONS, Corrupted
from pcbbench.benchmark.result import Stress
from pcbbench.core.checks import require_choice
from pcbbench.core.dataset import Dataset
from pcbbench.evaluation.results import Evaluation
from pcbbench.evaluation.scorecard import main_metric_of
from pcbbench.inference.predicted import predict_images
from pcbbench.inference.predictor import Predictions, Predictor
from pcbbench.inference.tiled import Tiled


def corruption_names(asked: bool | str | Sequence[str]) -> list[str]:
    """True stands for all of them."""
    if isinstance(asked, bool):
        return list(CORRUPTIONS) * asked
    names = [name.strip().lower() for name in ([asked] if isinstance(asked, str) else asked)]
    for name in names:
        require_choice("--corruption", name, CORRUPTIONS)
    return [name for name in CORRUPTIONS if name in names]


def measure_robustness(
    predictor: Predictor,
    dataset: Dataset,
    names: Sequence[str],
    score: Callable[[Predictions], Evaluation],
    clean: Evaluation,
) -> list[Stress]:
    """One more pass for each severity. A model with no template skips misalignment."""
    stresses, metric = [], main_metric_of(predictor.task)
    for name in names:
        corruption = CORRUPTIONS[name]
        if corruption.of_template and not predictor.uses_template:
            continue
        for severity, strength in enumerate(corruption.strengths, 1):
            stressed: Predictor
            if isinstance(predictor, Tiled):  # tile by tile, since a board has no room for a copy
                inner = Corrupted(predictor.inner, corruption, strength)
                stressed = Tiled(inner, predictor.layout, predictor.batch)
            else:
                stressed = Corrupted(predictor, corruption, strength)
            setting = corruption.setting.format(strength)
            predicted = predict_images(stressed, dataset, f"{predictor.name}, {name} {setting}")
            scores = score(predicted.predictions)
            before, after = clean.metrics[metric], scores.metrics[metric]
            drop = None if before is None or after is None else before - after
            point = scores.operating_point
            escapes, false_calls = (
                int(point.overall[key] or 0) if point else None
                for key in ("escapes", "false_calls")
            )
            stresses.append(
                Stress(name, severity, setting, scores.metrics, drop, escapes, false_calls)
            )
    return stresses
