"""Reading and writing a model's predictions for one split of a dataset."""

from pcbbench.formats.predictions.keys import Keys, Predictions
from pcbbench.formats.predictions.reader import Source, label_of, model_name, read_predictions
from pcbbench.formats.predictions.writer import write_predictions

__all__ = [
    "Keys",
    "Predictions",
    "Source",
    "label_of",
    "model_name",
    "read_predictions",
    "write_predictions",
]
