"""Dataset toolkit and benchmark suite for PCB defect inspection.

Names load on first use, so that a program pays only for the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from pcbbench import models as models
    from pcbbench.benchmark.demo import demo as demo
    from pcbbench.benchmark.gate import gate as gate
    from pcbbench.benchmark.result import read_result as read_result
    from pcbbench.benchmark.run import run as run
    from pcbbench.benchmark.sweep import sweep as sweep
    from pcbbench.core.dataset import Dataset as Dataset
    from pcbbench.core.images import Images as Images
    from pcbbench.core.instances import Instances as Instances
    from pcbbench.core.label_maps import LabelMaps as LabelMaps
    from pcbbench.core.problems import InputError as InputError
    from pcbbench.curation.augment import augment as augment
    from pcbbench.curation.check import check as check
    from pcbbench.curation.split import split as split
    from pcbbench.curation.stats import stats as stats
    from pcbbench.curation.tile import tile as tile
    from pcbbench.datasets.convert import convert as convert
    from pcbbench.datasets.listing import catalog as catalog
    from pcbbench.datasets.load import load as load
    from pcbbench.datasets.prepare import prepare as prepare
    from pcbbench.evaluation.compare import compare as compare
    from pcbbench.evaluation.evaluate import evaluate as evaluate
    from pcbbench.evaluation.results import Comparison as Comparison
    from pcbbench.evaluation.results import Evaluation as Evaluation
    from pcbbench.inference.export import export as export
    from pcbbench.inference.predict import predict as predict
    from pcbbench.inference.speed import speed as speed
    from pcbbench.leaderboard.build import build_leaderboard as build_leaderboard
    from pcbbench.leaderboard.create import create_leaderboard as create_leaderboard
    from pcbbench.leaderboard.submit import submit as submit
    from pcbbench.leaderboard.verify import verify_leaderboard as verify_leaderboard
    from pcbbench.report.check_page import check_report as check_report
    from pcbbench.report.comparison_page import comparison_report as comparison_report
    from pcbbench.report.document import Report as Report
    from pcbbench.report.evaluation_page import evaluation_report as evaluation_report
    from pcbbench.report.stats_page import stats_report as stats_report
    from pcbbench.training.train import train as train
    from pcbbench.viewer.app import view as view
    from pcbbench.viewer.loading import to_fiftyone as to_fiftyone
    from pcbbench.viewer.pulling import pull as pull
    from pcbbench.viewer.reading import from_fiftyone as from_fiftyone

_HOMES = {
    "Comparison": "evaluation.results",
    "Dataset": "core.dataset",
    "Evaluation": "evaluation.results",
    "Images": "core.images",
    "InputError": "core.problems",
    "Instances": "core.instances",
    "LabelMaps": "core.label_maps",
    "Report": "report.document",
    "augment": "curation.augment",
    "build_leaderboard": "leaderboard.build",
    "catalog": "datasets.listing",
    "check": "curation.check",
    "check_report": "report.check_page",
    "compare": "evaluation.compare",
    "comparison_report": "report.comparison_page",
    "convert": "datasets.convert",
    "create_leaderboard": "leaderboard.create",
    "demo": "benchmark.demo",
    "evaluate": "evaluation.evaluate",
    "evaluation_report": "report.evaluation_page",
    "export": "inference.export",
    "from_fiftyone": "viewer.reading",
    "gate": "benchmark.gate",
    "load": "datasets.load",
    "predict": "inference.predict",
    "prepare": "datasets.prepare",
    "pull": "viewer.pulling",
    "read_result": "benchmark.result",
    "run": "benchmark.run",
    "speed": "inference.speed",
    "split": "curation.split",
    "stats": "curation.stats",
    "stats_report": "report.stats_page",
    "submit": "leaderboard.submit",
    "sweep": "benchmark.sweep",
    "tile": "curation.tile",
    "to_fiftyone": "viewer.loading",
    "train": "training.train",
    "verify_leaderboard": "leaderboard.verify",
    "view": "viewer.app",
}

if not TYPE_CHECKING:
    __all__ = [name for name in _HOMES if name != "train"]  # that one needs the train extra

    def __getattr__(name: str) -> object:
        if name == "models":
            return import_module("pcbbench.models")
        if name not in _HOMES:
            raise AttributeError(f"module 'pcbbench' has no attribute {name!r}")
        return getattr(import_module(f"pcbbench.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
