"""From a dataset to a model: the steps that `train` and `quantize` share."""

from collections.abc import Sequence
from dataclasses import dataclass

from insulscope._util.arrays import Flags
from insulscope_host.architectures import load_architecture
from insulscope_host.architectures.base import Architecture, Examples, TrainingOptions
from insulscope_host.datasets import Dataset, Target, choose_targets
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
    dataset: Dataset,
    targets: Sequence[Target] = (),
    architecture: str = "field",
    options: TrainingOptions | None = None,
) -> Job:
    """Compute the features, and choose what to hold out. With no targets, take the default ones."""
    chosen, options = tuple(targets) or choose_targets(dataset), options or TrainingOptions()
    loaded = load_architecture(architecture, dataset.sensor, options)
    features = compute_features(dataset, loaded)
    return Job(loaded, features, chosen, *hold_out(features, chosen, options.seed))
