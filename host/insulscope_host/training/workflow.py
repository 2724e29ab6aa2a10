"""From a dataset's folder to a model: the steps that `train` and `quantize` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from insulscope.arrays import Flags
from insulscope.recordings import ReadOptions
from insulscope.sensors import Sensor
from insulscope_host.architectures import load_architecture
from insulscope_host.architectures.base import Architecture, Examples, TrainingOptions
from insulscope_host.datasets import Target, choose_targets, load_dataset
from insulscope_host.training.features import FeatureSet, compute_features
from insulscope_host.training.holding_out import hold_out
from insulscope_host.training.trainer import Trained, split_examples, train_model


@dataclass(frozen=True)
class Job:
    """A dataset's features, split and ready for training."""

    architecture: Architecture
    features: FeatureSet
    targets: tuple[Target, ...]
    held_out: Flags
    split: str

    def examples(self) -> tuple[Examples, Examples]:
        """Return the training part, with its augmented windows, and the held-out part."""
        return split_examples(self.features, self.targets, ~self.held_out, self.held_out)

    def train(self) -> Trained:
        """Return the model, or raise UserError if it fails the quantization gate."""
        rows = ~self.held_out, self.held_out
        return train_model(self.architecture, self.features, self.targets, *rows, self.split)


def prepare(
    folder: Path | str,
    sensor: Sensor | str,
    architecture: str = "field",
    *,
    targets: Sequence[str] = (),
    normals: Sequence[str] = (),
    reading: ReadOptions | None = None,
    options: TrainingOptions | None = None,
) -> Job:
    """Check a dataset, compute its features, and choose what to hold out."""
    sensor, options = Sensor(sensor), options or TrainingOptions()
    dataset = load_dataset(Path(folder), sensor, reading or ReadOptions())
    chosen = choose_targets(dataset, targets, normals)
    loaded = load_architecture(architecture, sensor, options)
    features = compute_features(dataset, loaded)
    return Job(loaded, features, chosen, *hold_out(features, chosen, options.seed))
